"""Finding the systems that a command names, and the commands to suggest for them."""

import shlex
from contextlib import ExitStack
from pathlib import Path

import mtfarm
from mtfarm.cli.options import (
    open_session,
)
from mtfarm.core.errors import InputError


def system_named(farm: "mtfarm.Farm", name: str) -> "mtfarm.System":
    if not isinstance(found := farm.get(name), mtfarm.System):
        raise InputError(f"{name} is not a system. `mtfarm list` lists what there is.")
    return found


def farm_with(systems: list[str], home: Path | None, project: str | None) -> "mtfarm.Farm":
    """The farm, unless one of these is a folder that has yet to be imported into it."""
    from mtfarm.core.systems.saved.folder import FILE

    saved = [name for name in systems if Path(name, FILE).is_file()]
    with ExitStack() as stack:
        try:
            farm = stack.enter_context(mtfarm.Farm(open_session(home, project)))
            for name in saved:
                farm.get(name)
        except InputError:
            if not saved:
                raise
            command = import_command(saved[0]) + place_options(home, project)
            raise InputError(
                f"{saved[0]} is a saved system. Add it with `{command}`, and then use that name."
            ) from None
        stack.pop_all()
    return farm


def import_command(folder: str) -> str:
    return shlex.join(["mtfarm", "import", folder, "--name", Path(folder).resolve().name])


def place_options(home: Path | None, project: str | None) -> str:
    given = {"--home": home, "--project": project}
    return "".join(f" {flag} {shlex.quote(str(value))}" for flag, value in given.items() if value)
