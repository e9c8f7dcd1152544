"""What a release promises: every line of `surface.txt` stays true.

After adding to the public surface, run this file as a program to write `surface.txt` again. A line
that then goes missing is a broken promise.
"""

import inspect
import re
from dataclasses import MISSING, fields, is_dataclass
from pathlib import Path

import typer.main

import mtfarm
from mtfarm.cli import app
from mtfarm.core.align.settings import AlignSettings
from mtfarm.core.hiero.settings import GrammarSettings
from mtfarm.core.joint.settings import JointSettings
from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.neural.settings import NeuralLmSettings, TrainSettings
from mtfarm.core.phrase.table_settings import TableSettings
from mtfarm.core.select.settings import METHODS, CleanSettings
from mtfarm.core.sentence_align.settings import PairingSettings
from mtfarm.core.systems import ENGINES
from mtfarm.core.tune.settings import TuneSettings

PINNED = Path(__file__).with_name("surface.txt")
ROOT = Path(__file__).parents[1]

#: The classes whose constructors are public. A farm makes the others.
CONSTRUCTED = ("Tool", "JobFailed")

#: What the calls take as further keywords.
SETTINGS = {
    "align": AlignSettings,
    "align_sentences": PairingSettings,
    "clean": CleanSettings,
    "train_hiero": GrammarSettings,
    "train_joint_lm": JointSettings,
    "train_lm": LmSettings,
    "train_neural_lm": NeuralLmSettings,
    "train_nmt": TrainSettings,
    "train_phrase": TableSettings,
    "tune": TuneSettings,
    **{f"select {method}": settings for method, settings in METHODS.items()},
    **{f"with_options {engine}": kind.settings for engine, kind in ENGINES.items()},
}


def call(name, function):
    """A line for the positional parameters, and one for each keyword, since more may come."""
    given = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    plain = [p.replace(annotation=p.empty) for p in given if p.kind != p.VAR_KEYWORD]
    yield f"{name}({', '.join(str(p) for p in plain if p.kind != p.KEYWORD_ONLY)})"
    yield from (f"{name}: {p}" for p in plain if p.kind == p.KEYWORD_ONLY)


def members(name, kind):
    public = {field.name for field in fields(kind)} if is_dataclass(kind) else set()
    own = (base for base in kind.__mro__ if base.__module__.startswith("mtfarm"))
    public.update(member for base in own for member in vars(base))
    for member in sorted(public):
        if not member.startswith("_") or member in ("__add__", "__iter__", "__enter__"):
            found = getattr(kind, member, None)
            title = f"{name}.{member}"
            yield from call(title, found) if inspect.isfunction(found) else [title]


def flags(command):
    return [flag for p in command.params for flag in (*p.opts, *p.secondary_opts)]


def variables():
    """The environment variables that the code reads: the strings that are just such a name."""
    files = (f for top in ("client", "workers", "db", "core") for f in (ROOT / top).rglob("*.py"))
    return {name for file in files for name in re.findall(r'"(MTFARM_\w+)"', file.read_text())}


def surface():
    for name in mtfarm.__all__:
        if inspect.isclass(found := getattr(mtfarm, name)):
            yield f"class {name}"
            yield from call(name, found) if name in CONSTRUCTED else ()
            yield from members(name, found)
        else:
            yield from call(name, found)
    for name, settings in SETTINGS.items():
        for field in fields(settings):
            yield f"{name}: {field.name}" + (
                "" if field.default is MISSING else f"={field.default!r}"
            )
    top = typer.main.get_command(app)
    yield from (f"mtfarm {flag}" for flag in flags(top))
    for name, command in sorted(top.commands.items()):
        yield from (f"mtfarm {name} {flag}" for flag in flags(command))
    yield from sorted(variables())


def test_the_public_surface_is_the_pinned_one():
    assert list(surface()) == PINNED.read_text().splitlines()


def test_the_manual_names_every_call_and_setting():
    manual = "".join(page.read_text() for page in (ROOT / "docs").glob("*.md"))
    names = {re.search(r"([\w-]+)(?:\(.*|=.*)?$", line)[1] for line in surface()}
    names = {name for name in names if not name.startswith(("--", "__"))}  # --help has the flags.
    assert {name for name in names if name not in manual} == set()


def test_the_manual_lists_exactly_the_variables_that_are_read():
    assert set(re.findall(r"MTFARM_\w+", (ROOT / "docs/cli.md").read_text())) == variables()


if __name__ == "__main__":
    PINNED.write_text("".join(f"{line}\n" for line in surface()))
