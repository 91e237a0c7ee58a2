"""The commands that take a scenario file: `run` and `profile`."""

from pathlib import Path
from typing import Any

import click

from ibnumba.cli.output import PICTURE_FORMATS, Destination, json_option, protect, save_plot, show

SCENARIO = click.Path(exists=True, dir_okay=False, path_type=Path)


@click.command()
@click.argument("file", type=SCENARIO)
@json_option
@click.option("--save", type=Destination(".json", ".csv"), help="Save the result as .json, or a sweep as .csv.")
@click.option("--plot", type=Destination(*PICTURE_FORMATS), help="Draw the result as .png, .pdf or .svg.")
@click.option("--workers", type=click.IntRange(min=1), help="Processes for a sweep.  [default: one a core]")
@click.option("--store", type=click.Path(file_okay=False), help="A folder that keeps a sweep's points for later runs.")
def run(file: Path, as_json: bool, save: Path | None, plot: Path | None, **sweep_options: Any) -> None:
    """Solve the scenario in a TOML file, or sweep it.

    \b
    For example:
      method = "greedy"
      [source]
      ask = 4
      [[sensors]]
      count = 5
      snr_db = 8
      levels = 4
      capacity = 0.5
    """
    from ibnumba.scenario_files.reading import inputs_of, read
    from ibnumba.scenarios.core.checks import located

    settings = read(file)
    for output in filter(None, (save, plot)):
        protect(output, *inputs_of(file))
    with located(file):
        if "sweep" not in settings and (any(sweep_options.values()) or (save and save.suffix.lower() == ".csv")):
            raise ValueError("--workers, --store and saving as .csv need a [sweep] table; save a design as .json")
        result = _result(settings, **sweep_options)
    try:
        if save:
            result.save(save)
    finally:
        show(result, as_json)
    if plot:
        save_plot(result, plot)
    if getattr(result, "failures", None):
        click.get_current_context().exit(1)


@click.command()
@click.argument("file", type=SCENARIO, required=False)
@click.option("--warm", is_flag=True, help="Run FILE once first, to leave out imports and other one-off costs.")
@click.option("--kernels", is_flag=True, help="Time each kernel alone, in place of a file.")
@click.option("--match", default="", help="Only the kernels whose names contain this.")
@click.option("--size", "sizes", multiple=True, metavar="SIZE", help="small, medium or large; may repeat.")
@click.option("--threads", multiple=True, type=int, help="A number of threads to try; may repeat.")
@click.option("--plot", type=Destination(*PICTURE_FORMATS), help="Draw the kernels' throughput.")
@json_option
def profile(file: Path | None, warm: bool, kernels: bool, plot: Path | None, as_json: bool, **selection: Any) -> None:
    """Show where a scenario's time goes, or time each kernel alone."""
    if kernels == (file is not None):
        raise click.UsageError("Give either FILE or --kernels.")
    if warm if kernels else plot or any(selection.values()):
        raise click.UsageError("--warm goes with FILE; --match, --size, --threads and --plot go with --kernels.")
    if file is not None:
        show(_profile(file, warm), as_json)
        return
    from ibnumba.profiling.alone import time_kernels

    timings = time_kernels(**selection)
    show(timings, as_json)
    if plot:
        save_plot(timings, plot, (9, 1.5 + 0.28 * len({each.kernel for each in timings.timings})))


def _result(settings: dict[str, Any], **sweep_options: Any) -> Any:
    if "sweep" in settings:
        from ibnumba.sweeps.running import sweep

        return sweep(settings, **sweep_options)
    from ibnumba.scenario_files.scenario import solve

    return solve(settings)


def _profile(file: Path, warm: bool) -> Any:
    import tempfile

    from ibnumba.profiling import runs
    from ibnumba.scenario_files.reading import read
    from ibnumba.scenario_files.scenario import Plan
    from ibnumba.scenarios.core.checks import located

    settings = read(file)
    with located(file):
        if "method" in settings:
            Plan.of(settings)  # Imports the driver, which is no part of the run.
        for _ in range(1 + warm):
            # A sweep stays in this process, where its kernels are seen, and reuses no points.
            with tempfile.TemporaryDirectory() as empty, runs.profile() as times:
                _result(settings, workers=1, store=empty)
    return times
