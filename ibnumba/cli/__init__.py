"""The `ibnumba` command. Each subcommand imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import sys
import warnings
from typing import Any

import click

from ibnumba import __version__
from ibnumba.cli.examples import examples
from ibnumba.cli.figures import figures
from ibnumba.cli.measured import apply, export, fit
from ibnumba.cli.scenarios import profile, run


class Commands(click.Group):
    """Shows a user's mistake, which the package raises as a ValueError or an OSError, without a traceback."""

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:  # Click ends quietly on this one.
            raise
        except OSError as error:
            message = f"{error.filename}: {error.strerror}" if error.filename else str(error)
            raise click.ClickException(message) from error
        except ValueError as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("out of memory; use fewer states, bins, levels or sensors") from error


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="ibnumba")
def main() -> None:
    """Design the quantizers of sensor networks and cooperating agents."""
    if isinstance(sys.stdout, io.TextIOWrapper):  # A name that its encoding lacks must not cost the whole report.
        sys.stdout.reconfigure(errors="backslashreplace")
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    atexit.register(gc.freeze)  # Spares the exit a last walk through all of Numba's objects.


main.add_command(run)
main.add_command(fit)
main.add_command(apply)
main.add_command(export)
main.add_command(profile)
main.add_command(figures)
main.add_command(examples)
