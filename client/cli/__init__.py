"""The command line. Each command imports what it needs, so that the short ones start quickly."""

import atexit
import gc
import re
import sys
import warnings
from typing import Annotated

import typer
from typer import Option

import mtfarm
from mtfarm.cli import catalogue, jobs, serve, train, translate, upkeep, work
from mtfarm.cli.summary import tell
from mtfarm.core.errors import InputError

app = typer.Typer(
    help="Train machine-translation systems and translate in bulk.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)
for commands in (train, translate, serve, work, catalogue, jobs, upkeep):
    app.add_typer(commands.app)


def _print_version(asked: bool) -> None:
    if asked:
        print("mtfarm", mtfarm.__version__)
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def _with_options(message: object) -> str:
    """Spell the Python arguments that a message advises as the command's options."""
    text = str(message).replace("encoding=", "--encoding=").replace("overwrite=True", "--overwrite")
    return re.sub(r'\bformat="(\w+)"', r"--format \1", text)


def main() -> None:
    """Exits with 2 for bad input, and with 1 when a job, a disk or the database fails."""
    gc.set_threshold(50_000)  # A short command would spend a fifth of its time collecting.
    atexit.register(gc.freeze)
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {_with_options(message)}\n"
    try:
        app(prog_name="mtfarm")
    except InputError as error:
        tell(f"Error: {_with_options(error)}")
        sys.exit(2)
    except Exception as error:
        from sqlalchemy.exc import OperationalError

        if isinstance(error, OSError | mtfarm.JobFailed):
            tell(f"Error: {error}")
        elif isinstance(error, OperationalError):
            reason = str(error.orig).partition("\n")[0]
            tell(f"Error: The database failed: {reason}")
        else:
            raise
        sys.exit(1)
