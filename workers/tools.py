"""Users' own jobs: functions and commands that a worker's owner installs as entry points.

A client sends only a tool's name, its version and settings of the kinds that the tool declares.
"""

import string
import subprocess
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import KW_ONLY, dataclass, field
from functools import cache
from importlib.metadata import entry_points
from itertools import islice
from pathlib import Path
from typing import IO, Any

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice, check_flag, check_integer, check_number
from mtfarm.core.text.line_files import check_lines, read_lines
from mtfarm.workers.job import Json
from mtfarm.workers.runtime.environment import hiding_store, without_store
from mtfarm.workers.runtime.settings import QUEUES
from mtfarm.workers.tool_code import code_digest

GROUP = "mtfarm.tools"

#: How many lines a function makes before they are stored.
_BATCH = 10_000

#: The parameters of `run_tool` and `tool_system`, which would take a setting of the same name.
_RESERVED = ("tool", "texts", "lang", "langs", "tokenized", "name", "priority")


@dataclass(frozen=True)
class Tool:
    """A function or a command that turns lines into lines. Install it in the group mtfarm.tools.

    A function gets an iterator of lines for each text, and the settings as keywords. A command is
    a list of arguments, in which `{name}` stands for a setting; it reads standard input and writes
    standard output. `settings` has each one's default, or a tuple of choices that starts with it.
    An edit to its command, its scripts or its function's module is noticed. Raise `version` when
    anything else, such as a model file, makes the same input give other output.
    """

    action: Callable[..., Iterable[str]] | Sequence[str]
    _: KW_ONLY
    version: int = 1
    queue: str = "cpu"
    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        check_integer("version", self.version, 1, 10**9)
        check_choice("queue", self.queue, QUEUES)
        for name, default in self.settings.items():
            if name in _RESERVED:
                raise InputError(
                    f"No client could set {name}=, which run_tool or tool_system takes for itself. "
                    "Give the setting another name."
                )
            choices = default if isinstance(default, tuple | list) and default else [default]
            if not all(isinstance(choice, bool | int | float | str) for choice in choices):
                raise InputError(f"{name} must be a number, a flag, a text or a tuple of those.")
        if not callable(self.action):
            self._check_command(self.action)

    def _check_command(self, command: Sequence[str]) -> None:
        if isinstance(command, str) or not command or not all(isinstance(a, str) for a in command):
            raise InputError('A command is a list of arguments, such as ["sort", "--unique"].')
        for name in {part[1] for word in command for part in string.Formatter().parse(word)}:
            if name is not None and name not in self.settings:
                raise InputError(
                    f"The command has {{{name}}}, which is no setting. Write {{{{ }}}}."
                )
        for name in (name for name, default in self.settings.items() if isinstance(default, str)):
            raise InputError(
                f"Any text for {name} could make the command do anything. "
                "Give a tuple of the choices that clients have."
            )


@cache
def installed() -> dict[str, Tool]:
    found = {}
    for entry in entry_points(group=GROUP):
        try:
            found[entry.name] = entry.load()
        except Exception as error:
            raise InputError(f"The tool {entry.name} ({entry.value}) fails: {error}") from error
        if not isinstance(found[entry.name], Tool):
            raise InputError(f"The tool {entry.name} ({entry.value}) is not an mtfarm.Tool.")
    return found


def descriptions() -> dict[str, Json]:
    """What a client needs to know of each installed tool."""
    return {
        name: {"version": tool.version, "queue": tool.queue, "settings": dict(tool.settings)}
        | {"command": not callable(tool.action), "digest": digests()[name]}
        for name, tool in installed().items()
    }


@cache
def digests() -> dict[str, str]:
    """The digest of each tool's code, as it was when this process loaded it."""
    return {name: _current_digest(name) for name in installed()}


def check_unchanged(name: str, digest: str) -> None:
    """Refuse a tool unless that is the digest of its code, both as loaded and as it is on disk."""
    if not digest == digests()[name] == _current_digest(name):
        raise InputError(
            f"The code of the tool {name} has changed. Restart the workers that have it, or on a "
            "local farm this program, and call run_tool or tool_system again."
        )


def _current_digest(name: str) -> str:
    return code_digest(installed()[name].action, entry_points(group=GROUP)[name].module)


def resolve(declared: Mapping[str, Any], given: Mapping[str, Any]) -> Json:
    """Every setting's value. The client checks them, and so does the worker, which trusts none."""
    for name in given.keys() - declared.keys():
        raise InputError(
            f"The tool has no setting {name}=. It has: {', '.join(declared) or 'none'}."
        )
    values = {}
    for name, default in declared.items():
        choices = default if isinstance(default, tuple | list) else None
        values[name] = value = given.get(name, choices[0] if choices else default)
        if choices:
            if not any(value == choice and type(value) is type(choice) for choice in choices):
                raise InputError(f"{name} must be one of {list(choices)}, not {value!r:.80}.")
        elif isinstance(default, bool):
            check_flag(name, value)
        elif isinstance(default, int):
            check_integer(name, value, -(2**53), 2**53)
        elif isinstance(default, float):
            values[name] = check_number(name, value, -1e15, 1e15)
        elif not isinstance(value, str) or not value.isprintable():
            raise InputError(f"{name} must be a line of text, not {value!r:.80}.")
    return values


def apply(name: str, texts: Sequence[Iterable[str]], settings: Json) -> Iterator[str]:
    """The lines that an installed tool makes of these texts.

    The texts are first copied from the store into files, since a tool runs without its keys.
    """
    with hiding_store():
        tool = installed()[name]
    settings = resolve(tool.settings, settings)
    with ExitStack() as stack:
        files = [stack.enter_context(tempfile.TemporaryFile()) for _ in texts]
        for file, text in zip(files, texts, strict=True):
            file.writelines(f"{line}\n".encode() for line in text)
            file.seek(0)
        if callable(tool.action):
            yield from _call(tool.action, files, settings)
        else:
            yield from _run(name, [word.format(**settings) for word in tool.action], files[0])


def _call(
    function: Callable[..., Iterable[str]], files: Sequence[IO[bytes]], settings: Json
) -> Iterator[str]:
    """Run a function in this process, which has the store's keys only between batches of lines."""
    texts = [(line[:-1].decode() for line in file) for file in files]
    with hiding_store():
        lines = check_lines(function(*texts, **settings))
    while True:
        with hiding_store():
            batch = list(islice(lines, _BATCH))
        if not batch:
            return
        yield from batch


def _run(name: str, command: list[str], given: IO[bytes]) -> Iterator[str]:
    with tempfile.TemporaryDirectory() as folder:
        with (output := Path(folder, f"output of {name}")).open("wb") as made:
            code = subprocess.run(command, stdin=given, stdout=made, env=without_store()).returncode
        if code:  # The arguments are the owner's, and may hold a key.
            raise RuntimeError(f"The command of the tool {name} exited with {code}.")
        yield from read_lines(output)
