"""The commands that align, train, translate and evaluate."""

import shlex
import shutil
import sys
import tempfile
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Exit, Option, Typer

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
    print_json,
)
from mtfarm.cli.summary import (
    describe,
    glossary_use,
    printer_beside,
    recorded_warnings,
    summarize,
    tell,
)
from mtfarm.core.auto.budget import AutoSettings
from mtfarm.core.documents.formats import format_of, output_name
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_number
from mtfarm.core.io.plurals import counted
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.core.sentence_align.settings import PairingSettings
from mtfarm.core.translate.settings import REVIEW_SHARE

app = Typer()

#: An option that names an output. It is text, because a `Path` takes `./-` for `-`.
_output = partial(Option, metavar="PATH")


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
    report: Annotated[str | None, _output(help="Write an HTML report there.")] = None,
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
            "init": init and _system(farm, init),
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
        say(f"\nTo use it: mtfarm translate {shlex.quote(name)} FILE{_at(home, project)}")


@app.command(cls=Command)
def align(
    source: Annotated[Path, Argument(help="A text, HTML or SRT file, or a folder of them.")],
    target: Annotated[Path, Argument(help="Its translation.")],
    langs: Annotated[tuple[str, str], Option(metavar="SOURCE TARGET", help="Such as: de en.")],
    output: Annotated[
        list[str], _output("--output", "-o", help="A TMX file, or give it for each side's text.")
    ],
    review: Annotated[str | None, _output(help="Write every match here, as CSV.")] = None,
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
        _output("--output", "-o", help="The page. An evaluation also gives tex, md, csv or tsv."),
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
        elif isinstance(found, mtfarm.System) and not found._traits.engine:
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
    tell(f"To use it: mtfarm translate {shlex.quote(name or system.id)} FILE{_at(home, project)}")


@app.command(cls=Command)
def save(
    system: Annotated[str, Argument(help="A system's name or id.")],
    folder: Annotated[Path, Argument(help="A new folder.")],
    home: Home = None,
    project: Project = None,
) -> None:
    """Write a system as one folder, which `import` loads elsewhere."""
    with _farm_with([system], home, project) as farm:
        _system(farm, system).save(folder)
    tell(f"Wrote {folder}. To use it elsewhere: {_importing(str(folder))}")


@app.command(cls=Command)
def translate(
    system: Annotated[str, Argument(help="A system's name or id.")],
    source: Annotated[str, Argument(help="A file, a folder, or - for standard input.")] = "-",
    to: Annotated[str, _output("--output", "-o", help="A file, a folder, or - to print.")] = "-",
    format: Annotated[
        str | None,
        Option(
            help="po, xliff, srt, html or text. Of a folder, only those files. Default: by suffix."
        ),
    ] = None,
    glossary: Annotated[
        list[Path] | None, Option(help="Terms, as CSV, TSV or TBX. Repeat it for several.")
    ] = None,
    memory: Annotated[
        list[Path] | None,
        Option(help="TMX, XLIFF, PO or a folder. Repeat it for several: the last one wins."),
    ] = None,
    glossary_encoding: Annotated[str | None, Option(help="If it is not UTF-8.")] = None,
    protect: Annotated[
        list[str] | None, Option(metavar="REGEX", help="More text to copy. Repeat it for several.")
    ] = None,
    bare: Annotated[
        bool, Option("--bare", help="Protect nothing, and leave the model's answers as they are.")
    ] = False,
    review: Annotated[str | None, _output(help="Write what to check here, as CSV.")] = None,
    review_share: Annotated[
        float, Option(help="The share of the drafts to review as doubtful, beside all faults.")
    ] = REVIEW_SHARE,
    fail_on_fault: Annotated[
        bool, Option("--fail-on-fault", help="Exit with 3 if any segment has a fault.")
    ] = False,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace the input, keeping a backup.")
    ] = False,
    beam: Annotated[int | None, Option(help="The beam size, if not the system's.")] = None,
    nbest: Annotated[int, Option(help="Above 1, write lists in Moses's format.")] = 1,
    encoding: Encoding = None,
    name: Name = None,
    priority: Priority = 0,
    as_json: AsJson = False,
    home: Home = None,
    project: Project = None,
) -> None:
    """Translate a text, a document or a folder of them."""
    from mtfarm.core.text.line_files import decode_lines
    from mtfarm.files.destinations import STANDARD_OUTPUT, destination, place_of
    from mtfarm.files.edits import note_inputs
    from mtfarm.files.origins import check_output

    path, output = Path(source), destination(to or "-", folder=None)
    if output == STANDARD_OUTPUT:
        if path.is_dir():
            raise InputError(
                f"{source} is a folder, so give --output a folder for its translations."
            )
    elif path.is_file() and (to.endswith("/") or output.is_dir()):
        output /= output_name(path.name)
    if path.exists():
        destination(output, folder=path.is_dir() and nbest == 1)
    inputs = [given.resolve() for given in (path, *(glossary or ()), *(memory or ()))]
    if nbest > 1 or not overwrite:
        check_output(output, inputs, overridable=nbest == 1)
    sheet = destination(review) if review else None
    if sheet and place_of(sheet) in [*inputs, place_of(output)]:
        raise InputError(f"{review} is also an input or the output. Choose another for --review.")
    if as_json and place_of(STANDARD_OUTPUT) in map(place_of, filter(None, [output, sheet])):
        raise InputError(
            "--json takes standard output, so give --output, and any --review, a file."
        )
    if protect and bare:
        raise InputError("--bare protects nothing, so leave out either it or --protect.")
    check_number("--review-share", review_share, 0, 1)
    if not format and path.is_file() and format_of(path) == "tmx":
        raise InputError(
            f"{source} is a memory, not a document. Give it as --memory, or to mtfarm train."
        )
    with (
        recorded_warnings() as warned,
        _farm_with([system], home, project) as farm,
        tempfile.TemporaryDirectory() as scratch,
    ):
        chosen, given = _system(farm, system), cast(Any, path)
        if beam is not None:
            chosen = chosen.with_options(beam=beam)
        if protect or bare:
            chosen = chosen.with_options(protect=protect or False)
        if glossary:
            try:
                chosen = chosen.with_options(glossary=glossary, encoding=glossary_encoding)
            except InputError as error:
                raise InputError(str(error).replace("encoding=", "--glossary-encoding ")) from None
        if source == "-":  # It may be a file, as in `< file`.
            note_inputs(farm._session.store, ["/dev/stdin"])
        if source == "-" and format in (None, "text"):
            given, format = decode_lines(sys.stdin.buffer, "standard input", encoding), None
        elif source == "-":
            with (given := Path(scratch, "standard input")).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
        options: Any = {"format": format, "encoding": encoding, "name": name, "priority": priority}
        translation = farm.translate(chosen, given, nbest=nbest, memory=memory or None, **options)
        faults, doubts = translation.stats.get("faults"), mtfarm.Review()
        listed = (as_json or fail_on_fault) and faults != 0
        if sheet or listed or (faults is None and not chosen._traits.tokenized):
            # This waits for the review before any file changes.
            doubts = translation.review_with(share=review_share if sheet else 0)
            faults = sum(doubt.fault for doubt in doubts)
        if nbest > 1:
            translation.save_nbest(output)
        else:
            translation.save(output, overwrite=overwrite)
        if sheet:
            doubts.save(sheet)
        summarize(translation, output, faults or 0)
        if glossary:
            tell(glossary_use(translation, chosen.stats["glossary"]))
        if review:
            tell(f"Wrote {review}: {counted(len(doubts), 'segment')} to check.")
        elif fail_on_fault and faults:
            tell(str(doubts))
        elif output != STANDARD_OUTPUT and "files" in translation.stats:
            tell("For a sheet of the segments to check first, add --review check.csv.")
        if as_json:
            print_json(describe(translation, output, doubts, warned))
        if refused := sum(not failure.line for failure in translation.failures):
            raise InputError(f"{refused} of the files were left out. The others are in {output}.")
        if fail_on_fault and faults:
            raise Exit(3)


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
    with _farm_with(systems, home, project) as farm:
        first, *others = (_system(farm, system) for system in systems)
        form: Any = {"tokenized": first._traits.tokenized, "encoding": encoding}
        if source:
            test = farm.add_corpus(source, reference, langs=first.langs, **form)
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


def _system(farm: "mtfarm.Farm", name: str) -> "mtfarm.System":
    if not isinstance(found := farm.get(name), mtfarm.System):
        raise InputError(f"{name} is not a system. `mtfarm list` lists what there is.")
    return found


def _farm_with(systems: list[str], home: Path | None, project: str | None) -> "mtfarm.Farm":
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
            command = _importing(saved[0]) + _at(home, project)
            raise InputError(
                f"{saved[0]} is a saved system. Add it with `{command}`, and then use that name."
            ) from None
        stack.pop_all()
    return farm


def _importing(folder: str) -> str:
    return shlex.join(["mtfarm", "import", folder, "--name", Path(folder).resolve().name])


def _at(home: Path | None, project: str | None) -> str:
    given = {"--home": home, "--project": project}
    return "".join(f" {flag} {shlex.quote(str(value))}" for flag, value in given.items() if value)
