"""The command that hands out the manual's files."""

import shutil
from pathlib import Path

import click

import ibnumba.examples


@click.command()
@click.argument("folder", type=click.Path(file_okay=False, path_type=Path), default="examples")
def examples(folder: Path) -> None:
    """Copy the manual's example files to FOLDER, by default ./examples. Files that are there already stay."""
    folder.mkdir(parents=True, exist_ok=True)
    for source in sorted(Path(ibnumba.examples.__file__).parent.glob("[!_.]*.*")):
        target = folder / source.name
        if target.exists():
            click.echo(f"Kept {target}")
        else:
            shutil.copyfile(source, target)
            click.echo(f"Wrote {target}")
