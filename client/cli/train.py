"""The command that builds the best system, for one target language or several."""

import shlex
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Exit, Option, Typer

import mtfarm
from mtfarm.cli.options import Command, Encoding, Home, Priority, Project, output_option
from mtfarm.cli.summary import printer_beside, tell
from mtfarm.cli.systems import place_options, system_named
from mtfarm.core.auto.budget import AutoSettings
from mtfarm.core.auto.choice import SCORED_BEFORE
from mtfarm.core.documents.formats import FORMATS, format_of
from mtfarm.core.errors import InputError, NoPairs

app = Typer()

Pair = tuple[str, str]


@app.command(cls=Command)
def train(
    files: Annotated[
        list[Path],
        Argument(
            metavar="FILE...",
            help="Folders, catalogues, memories and tables, or else a text and its translation.",
        ),
    ],
    langs: Annotated[
        tuple[str, str], Option(metavar="SOURCE TARGETS", help="Such as: de en, or en pl,ru,ja.")
    ],
    dev: Annotated[
        list[Path] | None, Option(help="As FILE. Repeat it for several, or for each side.")
    ] = None,
    test: Annotated[list[Path] | None, Option(help="As --dev. Default: held out.")] = None,
    minutes: Annotated[
        float | None,
        Option(
            help="An aim for the whole command. A first run adds its compiling. "
            "Default: until dev stops improving."
        ),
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
    """Build the best system that the time allows, for each target language."""
    from mtfarm.files.destinations import destination
    from mtfarm.report.index_page import page_of_pair
    from mtfarm.report.page import check_page

    pairs = _pairs(*langs)
    say = printer_beside(page := check_page(destination(report)) if report else None)
    for pair in pairs if page and pairs[1:] else ():
        destination(page_of_pair(page or Path(), pair))
    with mtfarm.connect(home, project=project) as farm:
        form = {"tokenized": tokenized, "lowercase": lowercase, "encoding": encoding}
        corpora = _add(farm, files, pairs, form, sides=len(files) == 2)
        _refuse_missing([pair for pair in pairs if pair not in corpora], files)
        choices: Any = {
            "minutes": minutes,
            "engines": engine or None,
            "init": init and system_named(farm, init),
            "seed": seed,
        }
        for part, given in ("dev", dev), ("test", test):
            if given:
                choices[part] = [*_add(farm, given, pairs, form, sides=len(given) > 1).values()]
        say(shown := farm.plan([*corpora.values()], **choices))
        if plan:
            return
        if pairs[1:]:
            farm._check_cleaned([*corpora.values()], choices.get("dev"), choices.get("test"))
        system = farm.train([*corpora.values()], **choices, name=name, priority=priority)
        say(f"\nThe system's id is {system.id}.")
        if pairs[1:]:
            system = _wait_for_each(system, priority)
            _say_scores(system, shown, say)
        else:
            _say_choice(system, shown, say)
        if page:
            system.save_report(page)
        folder = next(filter(Path.is_dir, files), None)
        use = f"{shlex.quote(str(folder))} --in-place" if folder else "FILE"
        chosen = name if folder or not pairs[1:] else f"{name}:{system.pairs[0][1]}"
        place = place_options(home, project)
        say(f"\nTo use it: mtfarm translate {shlex.quote(chosen)} {use}{place}")
        if failed := [target for source, target in pairs if (source, target) not in system.pairs]:
            tell(
                f"Error: {name} lacks {', '.join(failed)}, whose training failed. The others are "
                "kept, and the same command tries again only what failed."
            )
            raise Exit(1)


def _pairs(source: str, targets: str) -> list[Pair]:
    from mtfarm.core.text.language_pairs import language_pair

    if "" in (codes := [code.strip() for code in targets.split(",")]) and codes[1:]:
        raise InputError("Join the targets with commas and no spaces, as in --langs en pl,ru.")
    return list(dict.fromkeys(language_pair((source, code)) for code in codes))


def _add(
    farm: "mtfarm.Farm", files: list[Path], pairs: list[Pair], form: Any, *, sides: bool
) -> dict[Pair, "mtfarm.Corpus"]:
    """Add a corpus for each pair that the files have.

    With `sides`, files that have one language each are a source and its translations.
    """
    from mtfarm.files.languages_of_files import files_by_pair

    formats = [FORMATS[format_of(file) or "text"] for file in files]
    if sides and not any(map(Path.is_dir, files)) and not any(f.is_bilingual for f in formats):
        if not pairs[1:]:
            return {pairs[0]: farm.add_corpus(files[0], files[1:], langs=pairs[0], **form)}
        if not any(format.pairs for format in formats):
            raise InputError(
                f"{files[0]} and {files[1]} are a text and its translation, which have one target. "
                "For several, give folders, catalogues, memories or tables."
            )
    if not pairs[1:] and not files[1:]:
        return {pairs[0]: farm.add_corpus(files[0], langs=pairs[0], **form)}
    corpora = {}
    for pair, own in files_by_pair(files, pairs, form["encoding"]).items():
        with suppress(NoPairs):
            corpora[pair] = farm.add_corpus(own, langs=pair, **form)
    if not corpora:
        _refuse_missing(pairs, files)
    return corpora


def _refuse_missing(pairs: list[Pair], files: list[Path]) -> None:
    if pairs:
        raise InputError(
            f"Nothing was trained, since there is no finished translation from {pairs[0][0]} into "
            f"{' or '.join(target for _, target in pairs)} in {', '.join(map(str, files))}. Add a "
            "folder or a memory that has some, or leave that out of --langs."
        )


def _wait_for_each(system: "mtfarm.System", priority: int) -> "mtfarm.System":
    """Return the system or, if some pairs fail, one of the others that has taken its name."""
    from mtfarm.workers.kinds.systems.bundle import Bundle

    try:
        return system.wait()
    except mtfarm.JobFailed:
        if system.status == "cancelled":
            raise
    trained = []
    for pair, member in sorted(system._directions.items(), key=lambda p: p[1].status != "failed"):
        try:
            trained.append(member.wait()._ref)
        except mtfarm.JobFailed as failure:
            tell(f"{'→'.join(pair)}: {failure}")
    if not trained:
        raise Exit(1)
    job = Bundle(tuple(trained))
    return mtfarm.System._ask(system._session, job, system._subject, system.name, priority)


def _say_choice(system: "mtfarm.System", plan: str, say: Callable[[str], None]) -> None:
    from mtfarm.core.select.dropped_data import by_reason

    _say_other_plan(system, plan, say)
    say(f"\nPairs that cleaning dropped: {by_reason(system.stats['dropped']) or 'none'}.")
    scores = mtfarm.Evaluation._recorded(system._session, system.stats["evaluation"])
    say("\n".join(["", *system.stats["why"], "", "On test:", str(scores)]))


def _say_scores(system: "mtfarm.System", plan: str, say: Callable[[str], None]) -> None:
    """Print a line for each pair."""
    lines, width = [""], max(len("→".join(pair)) for pair in system.pairs)
    for pair, member in system._directions.items():
        _say_other_plan(member, plan, say)
        stats, session = member.stats, system._session
        rows = mtfarm.Evaluation._recorded(session, stats["evaluation"]).rows()
        row = rows[[own["name"] for own in stats["candidates"]].index(stats["chosen"])]
        lines.append(
            f"{'→'.join(pair):{width}}  BLEU {row['bleu']:5.1f}  chrF {row['chrf']:5.1f}  on "
            f"{session.wait(stats['test']).stats['lines']:,} test pairs, by the {stats['chosen']} "
            f"system. Cleaning dropped {sum(stats['dropped'].values()):,}."
        )
    if any(row.get("taken_back") for row in system.stats["pairs"]):
        lines.append(SCORED_BEFORE)
    say("\n".join(lines))


def _say_other_plan(system: "mtfarm.System", shown: str, say: Callable[[str], None]) -> None:
    if (followed := "\n".join(system.stats["plan"])) not in shown:
        pair = "→".join(system.langs)
        say(f"\nThe farm had changed when {pair} began, so this was its plan:\n{followed}")
