"""The command that builds the best system."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import mtfarm
from mtfarm.cli.options import (
    Command,
    Encoding,
    Home,
    Priority,
    Project,
    output_option,
)
from mtfarm.cli.summary import (
    printer_beside,
)
from mtfarm.cli.systems import place_options, system_named
from mtfarm.core.auto.budget import AutoSettings

app = Typer()


@app.command(cls=Command)
def train(
    source: Annotated[
        Path, Argument(help="A text file, or TMX, XLIFF, PO, TSV or CSV, or a folder.")
    ],
    langs: Annotated[tuple[str, str], Option(metavar="SOURCE TARGET", help="Such as: de en.")],
    target: Annotated[Path | None, Argument(help="The source's translation.")] = None,
    dev: Annotated[list[Path] | None, Option(help="A table, or give it for each side.")] = None,
    test: Annotated[list[Path] | None, Option(help="As --dev. Default: held out.")] = None,
    minutes: Annotated[
        float | None,
        Option(help="An aim. A first run adds its compiling. Default: until dev stops improving."),
    ] = None,
    engine: Annotated[
        list[str] | None,
        Option(help="phrase, hiero or neural. Repeat it for several. Default: all."),
    ] = None,
    init: Annotated[str | None, Option(help="A neural system to fine-tune.")] = None,
    tokenized: Annotated[bool, Option("--tokenized", help="Spaces separate the tokens.")] = False,
    lowercase: Annotated[bool, Option("--lowercase", help="Drop capitals.")] = False,
    plan: Annotated[bool, Option("--plan", help="Only show what would be done.")] = False,
    report: Annotated[str | None, output_option(help="Write an HTML report there.")] = None,
    seed: Annotated[int, Option(help="Of every random choice.")] = AutoSettings.seed,
    encoding: Encoding = None,
    name: Annotated[str, Option(help="A name for the system.")] = "best",
    priority: Priority = 0,
    home: Home = None,
    project: Project = None,
) -> None:
    """Build the best system that the time allows."""
    from mtfarm.core.select.dropped_data import by_reason
    from mtfarm.files.destinations import destination
    from mtfarm.report.page import check_page

    say = printer_beside(page := check_page(destination(report)) if report else None)
    with mtfarm.connect(home, project=project) as farm:

        def add(files: list[Path]) -> mtfarm.Corpus:
            form: Any = {"tokenized": tokenized, "lowercase": lowercase, "encoding": encoding}
            return farm.add_corpus(files[0], files[1:] or None, langs=langs, **form)

        corpus = add([source, target] if target else [source])
        choices: Any = {
            "minutes": minutes,
            "engines": engine or None,
            "init": init and system_named(farm, init),
        }
        parts: Any = {part: add(files) for part, files in (("dev", dev), ("test", test)) if files}
        say(shown := farm.plan(corpus, **parts, **choices, seed=seed))
        if plan:
            return
        system = farm.train(corpus, **parts, **choices, seed=seed, name=name, priority=priority)
        say(f"\nThe system's id is {system.id}.")
        if not shown.endswith(followed := "\n".join(system.stats["plan"])):
            say(f"\nThe farm had changed when it began, so this was its plan:\n{followed}")
        say(f"\nPairs that cleaning dropped: {by_reason(system.stats['dropped']) or 'none'}.")
        scores = farm.get(system.stats["evaluation"])
        say("\n".join(["", *system.stats["why"], "", "On test:", str(scores)]))
        if page:
            system.save_report(page)
        say(f"\nTo use it: mtfarm translate {shlex.quote(name)} FILE{place_options(home, project)}")
