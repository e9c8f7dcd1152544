"""The commands that align sentences, evaluate, report, import and save."""

import shlex
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import mtfarm
from mtfarm.cli.options import (
    AsJson,
    Command,
    Encoding,
    Home,
    Name,
    Priority,
    Project,
    open_session,
    output_option,
    print_json,
)
from mtfarm.cli.summary import (
    printer_beside,
    tell,
)
from mtfarm.cli.systems import farm_with, import_command, place_options, system_named
from mtfarm.core.documents.formats import format_of
from mtfarm.core.errors import InputError
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.core.sentence_align.settings import PairingSettings

app = Typer()


@app.command(cls=Command)
def align(
    source: Annotated[Path, Argument(help="A document or a text, or a folder of them.")],
    target: Annotated[Path, Argument(help="Its translation.")],
    langs: Annotated[tuple[str, str], Option(metavar="SOURCE TARGET", help="Such as: de en.")],
    output: Annotated[
        list[str],
        output_option("--output", "-o", help="A TMX file, or give it for each side's text."),
    ],
    review: Annotated[str | None, output_option(help="Write every match here, as CSV.")] = None,
    split: Annotated[bool, Option(help="With --no-split, each line is a sentence.")] = True,
    min_confidence: Annotated[
        float, Option(help="Leave out pairs that are less likely to be right.")
    ] = PairingSettings.min_confidence,
    encoding: Encoding = None,
    name: Name = None,
    priority: Priority = 0,
    home: Home = None,
    project: Project = None,
) -> None:
    """Make a corpus from documents that translate each other."""
    from mtfarm.files.destinations import destination, is_stream, place_of

    files, sheet = list(map(destination, output)), destination(review) if review else None
    if len(files) > 2 or not (files[1:] or format_of(files[0]) == "tmx" or is_stream(files[0])):
        raise InputError("Give --output a file that ends in .tmx, or a text file for each side.")
    taken = {source.resolve(), target.resolve()}
    for path in filter(None, [*files, sheet]):
        if (place := place_of(path)) in taken or (path.exists() and taken & set(place.parents)):
            raise InputError(f"{path} is also an input or another output. Choose another file.")
        taken.add(place)
    with mtfarm.connect(home, project=project) as farm:
        corpus = farm.align_sentences(
            source,
            target,
            langs=langs,
            split=split,
            min_confidence=min_confidence,
            encoding=encoding,
            name=name,
            priority=priority,
        )
        corpus.save(*files)
        if sheet:
            corpus.save_matches(sheet)
        stats = corpus.stats
    alone = [stats["kinds"].get(kind, 0) for kind in ("1-0", "0-1")]
    printer_beside(*files, sheet)(
        f"Wrote {stats['lines']:,} pairs. Left out: {stats['doubtful']:,} doubtful pairs, and "
        f"{alone[0]:,} source and {alone[1]:,} target sentences without a partner."
    )


@app.command(cls=Command)
def report(
    job: Annotated[str, Argument(help="An evaluation, or a system from train: its name or id.")],
    output: Annotated[
        str,
        output_option("--output", "-o", help="The page. Scores also give tex, md, csv."),
    ] = "report.html",
    home: Home = None,
    project: Project = None,
) -> None:
    """Write an experiment's scores, curves, jobs and sentences as one HTML page."""
    from mtfarm.files.destinations import destination

    page = destination(output)
    with mtfarm.Farm(open_session(home, project)) as farm:
        if isinstance(found := farm.get(job), mtfarm.Evaluation):
            found.save(page)
        elif isinstance(found, mtfarm.System) and found._from_train:
            found.save_report(page)
        else:
            raise InputError(
                f"{job} is neither an evaluation nor a system from train. "
                "Make one with: mtfarm evaluate SYSTEM… --name NAME"
            )
    printer_beside(page)(f"Wrote {output}")


@app.command("import", cls=Command)
def import_model(
    model: Annotated[str, Argument(help="A Hugging Face name or folder, or a saved system.")],
    langs: Annotated[
        tuple[str, str] | None,
        Option(metavar="SOURCE TARGET", help="Such as: en de. A saved system knows its own."),
    ] = None,
    prefix: Annotated[str, Option(help="What the model needs before each source.")] = "",
    name: Name = None,
    priority: Priority = 0,
    home: Home = None,
    project: Project = None,
) -> None:
    """Add a pretrained model or a saved system, and print its id."""
    with mtfarm.connect(home, project=project) as farm:
        system = farm.import_model(model, langs=langs, prefix=prefix, name=name, priority=priority)
        print(system.wait().id)
    command = f"mtfarm translate {shlex.quote(name or system.id)} FILE"
    tell(f"To use it: {command}{place_options(home, project)}")


@app.command(cls=Command)
def save(
    system: Annotated[str, Argument(help="A system's name or id.")],
    folder: Annotated[Path, Argument(help="A new folder.")],
    home: Home = None,
    project: Project = None,
) -> None:
    """Write a system as one folder, which `import` loads elsewhere."""
    with farm_with([system], home, project) as farm:
        system_named(farm, system).save(folder)
    tell(f"Wrote {folder}. To use it elsewhere: {import_command(str(folder))}")


@app.command(cls=Command)
def evaluate(
    systems: Annotated[list[str], Argument(help="Names or ids. The first is the baseline.")],
    source: Annotated[Path | None, Option("--source", "-s", help="A text file or a TSV.")] = None,
    reference: Annotated[
        list[Path] | None, Option("--reference", "-r", help="Repeat it for several.")
    ] = None,
    corpus: Annotated[str | None, Option(help="A corpus's name or id, in place of files.")] = None,
    metric: Annotated[list[str], Option(help="Repeat it for several.")] = [*ScoreSettings.metrics],  # noqa: B006
    lowercase: Annotated[bool, Option("--lowercase", help="Ignore capitals.")] = False,
    significance: Annotated[str, Option(help="Or randomization.")] = ScoreSettings.test,
    encoding: Encoding = None,
    name: Name = None,
    priority: Priority = 0,
    as_json: AsJson = False,
    home: Home = None,
    project: Project = None,
) -> None:
    """Score systems on a test set."""
    if bool(corpus) == bool(source) or (corpus and reference):
        raise InputError("Give either --source with --reference, or --corpus.")
    with farm_with(systems, home, project) as farm:
        first, *others = (system_named(farm, system) for system in systems)
        form: Any = {"tokenized": first._traits.tokenized, "encoding": encoding}
        if source:
            langs = min([first, *others], key=lambda system: len(system.pairs)).langs
            test = farm.add_corpus(source, reference, langs=langs, **form)
        else:
            test = farm.get(corpus or "")
        scores = farm.evaluate(
            [first, *others],
            test,
            metrics=metric,
            lowercase=lowercase,
            significance=significance,
            name=name,
            priority=priority,
        )
        print_json(scores.rows()) if as_json else print(scores)
