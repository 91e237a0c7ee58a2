"""The command that draws the papers' figures."""

import importlib
import shutil
from pathlib import Path

import click

from ibnumba.figures import FIGURES

LISTING = "\b\nNames:\n" + "\n".join(f"  {name:11} {subject}" for name, subject in FIGURES.items())


@click.command(epilog=LISTING)
@click.argument("names", nargs=-1, type=click.Choice(list(FIGURES)), metavar="[NAME]...")
@click.option("--out", type=click.Path(file_okay=False, writable=True, path_type=Path), default="figures",
              show_default=True, help="The folder for each figure's PNG, PDF and CSV.")  # fmt: skip
@click.option("--scripts", is_flag=True, help="Also copy each figure's script there, unless it is there already.")
def figures(names: tuple[str, ...], out: Path, scripts: bool) -> None:
    """Compute and draw the papers' figures: all, or those named."""
    from ibnumba.figures.common import write
    from ibnumba.sweeps.workers import Workers

    out.mkdir(parents=True, exist_ok=True)
    with Workers() as workers:
        for name in dict.fromkeys(names or FIGURES):
            script = importlib.import_module(f"ibnumba.figures.{name}")
            table = script.compute(workers)
            if "error" in table:
                raise ValueError(f"{name} is incomplete, so it was not drawn")
            write(table, script.draw, out / name)
            if scripts and not (out / f"{name}.py").exists():
                shutil.copyfile(str(script.__file__), out / f"{name}.py")
            click.echo(f"{out / name}.png: {FIGURES[name]}")
