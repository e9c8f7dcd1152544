"""What the commands share."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Option

from mtfarm.core.errors import InputError
from mtfarm.workers.settings import Settings

if TYPE_CHECKING:
    from mtfarm.session import Session

Home = Annotated[
    Path | None, Option(help="The local farm's folder. Default: MTFARM_HOME, ./.mtfarm")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Encoding = Annotated[str | None, Option(help="The input's encoding, if it is not UTF-8.")]
Name = Annotated[str | None, Option(help="A name for the result.")]
Priority = Annotated[int, Option(help="Higher numbers run first.")]


def open_session(home: Path | None) -> "Session":
    from mtfarm.session import Session

    if not (settings := Settings.load(home)).exists:
        raise InputError(f"There is no farm in {settings.home}. Give --home, or set MTFARM_HOME.")
    return Session(settings)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2), flush=True)
