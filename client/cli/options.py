"""What the commands share."""

import json
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option
from typer.core import TyperCommand, TyperOption

from mtfarm.core.errors import InputError
from mtfarm.workers.runtime.settings import Settings

if TYPE_CHECKING:
    from mtfarm.session import Session

#: An option that names an output. It is text, because a `Path` takes `./-` for `-`.
output_option = partial(Option, metavar="PATH")

Home = Annotated[
    Path | None,
    Option(help="A local farm's folder. Default: the shared farm, MTFARM_HOME, ./.mtfarm"),
]
Project = Annotated[
    str | None, Option(help="Whose names these are. Default: MTFARM_PROJECT, your login.")
]
Job = Annotated[str, Argument(help="A name, an id or the start of an id.")]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Encoding = Annotated[str | None, Option(help="The input's encoding, if it is not UTF-8.")]
Name = Annotated[str | None, Option(help="A name for the result.")]
Priority = Annotated[int, Option(help="Higher numbers run first.")]


class Command(TyperCommand):
    """Drops no value in silence, and shows no Python types in its help."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        given = [] if ctx.resilient_parsing else self.make_parser(ctx).parse_args(list(args))[2]
        for option in given:
            single = isinstance(option, TyperOption) and not (option.multiple or option.is_flag)
            if single and given.count(option) > 1:
                ctx.fail(f"{option.opts[0]} takes one value, and was given twice. Drop one.")
        return super().parse_args(ctx, args)

    def format_help(self, ctx: Any, formatter: Any) -> None:
        for option in self.get_params(ctx):
            if isinstance(option, TyperOption) and option.metavar is None:
                option.metavar = "" if option.is_flag else option.opts[0].rpartition("-")[2].upper()
        super().format_help(ctx, formatter)


def open_session(home: Path | None, project: str | None = None) -> "Session":
    from mtfarm.session import Session

    if not (settings := Settings.load(home, project)).exists:
        remedy = "Check --home." if home else "Give --home, or set MTFARM_HOME."
        raise InputError(f"There is no farm in {settings.home}. {remedy}")
    return Session(settings)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2), flush=True)
