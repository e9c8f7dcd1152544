"""The commands that align, train, translate and evaluate."""

import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import Annotated, Any, cast

from typer import Argument, Option, Typer

import mtfarm
from mtfarm.cli.options import AsJson, Encoding, Home, Name, Priority, open_session, print_json
from mtfarm.core.documents.formats import format_of
from mtfarm.core.errors import InputError
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.core.pairing.settings import PairingSettings

app = Typer()


@app.command()
def train(
    source: Annotated[
        Path, Argument(help="A text file, or TMX, XLIFF, PO, TSV or CSV, or a folder.")
    ],
    langs: Annotated[tuple[str, str], Option(metavar="SOURCE TARGET", help="Such as: de en.")],
    target: Annotated[Path | None, Argument(help="The source's translation.")] = None,
    dev: Annotated[list[Path] | None, Option(help="A table, or give it for each side.")] = None,
    test: Annotated[list[Path] | None, Option(help="As --dev. Default: held out.")] = None,
    minutes: Annotated[float | None, Option(help="Default: until dev stops improving.")] = None,
    engine: Annotated[list[str] | None, Option(help="phrase, hiero, neural. Default: all.")] = None,
    init: Annotated[str | None, Option(help="A neural system to fine-tune.")] = None,
    tokenized: Annotated[bool, Option("--tokenized", help="Spaces separate the tokens.")] = False,
    lowercase: Annotated[bool, Option("--lowercase", help="Drop capitals.")] = False,
    plan: Annotated[bool, Option("--plan", help="Only show what would be done.")] = False,
    report: Annotated[Path | None, Option(help="Write an HTML report there.")] = None,
    seed: int = 1,
    encoding: Encoding = None,
    name: Annotated[str, Option(help="A name for the system.")] = "best",
    priority: Priority = 0,
    home: Home = None,
) -> None:
    """Build the best system that the time allows."""
    with mtfarm.connect(home) as farm:

        def add(files: list[Path]) -> mtfarm.Corpus:
            form: Any = {"tokenized": tokenized, "lowercase": lowercase, "encoding": encoding}
            return farm.add_corpus(files[0], files[1:] or None, langs=langs, **form)

        corpus = add([source, target] if target else [source])
        choices: Any = {
            "minutes": minutes,
            "engines": engine or None,
            "init": init and farm.get(init),
        }
        parts: Any = {part: add(files) for part, files in (("dev", dev), ("test", test)) if files}
        print(farm.plan(corpus, **choices), flush=True)
        if plan:
            return
        system = farm.train(corpus, **parts, **choices, seed=seed, name=name, priority=priority)
        print(
            "", *system.stats["why"], "", "On test:", farm.get(system.stats["evaluation"]), sep="\n"
        )
        if report:
            system.save_report(report)
        print(f"\nTo use it: mtfarm translate {shlex.quote(name)} FILE")


@app.command()
def align(
    source: Annotated[Path, Argument(help="A text, HTML or SRT file, or a folder of them.")],
    target: Annotated[Path, Argument(help="Its translation.")],
    langs: Annotated[tuple[str, str], Option(metavar="SOURCE TARGET", help="Such as: de en.")],
    output: Annotated[
        list[Path], Option("--output", "-o", help="A TMX file, or give it for each side's text.")
    ],
    review: Annotated[Path | None, Option(help="Write every match here, as CSV.")] = None,
    split: Annotated[bool, Option(help="With --no-split, each line is a sentence.")] = True,
    min_confidence: float = PairingSettings.min_confidence,
    encoding: Encoding = None,
    name: Name = None,
    home: Home = None,
) -> None:
    """Make a corpus from documents that translate each other."""
    if len(output) > 2 or (len(output) == 1 and format_of(output[0]) != "tmx"):
        raise InputError("Give --output a file that ends in .tmx, or a text file for each side.")
    taken = {source.resolve(), target.resolve()}
    for path in filter(None, [*output, review]):
        if path.resolve() in taken or (path.exists() and taken & set(path.resolve().parents)):
            raise InputError(f"{path} is also an input or another output. Choose another file.")
        taken.add(path.resolve())
    with mtfarm.connect(home) as farm:
        options: Any = {"split": split, "min_confidence": min_confidence, "encoding": encoding}
        corpus = farm.align_sentences(source, target, langs=langs, name=name, **options)
        corpus.save(*output)
        if review:
            corpus.save_matches(review)
        stats = corpus.stats
    alone = [stats["kinds"].get(kind, 0) for kind in ("1-0", "0-1")]
    print(
        f"Wrote {stats['lines']:,} pairs. Left out: {stats['doubtful']:,} doubtful pairs, and "
        f"{alone[0]:,} source and {alone[1]:,} target sentences without a partner."
    )


@app.command()
def report(
    job: Annotated[str, Argument(help="An evaluation, or a system from train: its name or id.")],
    output: Annotated[Path, Option("--output", "-o")] = Path("report.html"),
    home: Home = None,
) -> None:
    """Write an experiment's scores, curves, jobs and sentences as one HTML page."""
    with mtfarm.Farm(open_session(home)) as farm:
        if isinstance(found := farm.get(job), mtfarm.Evaluation):
            found.save(output)
        elif isinstance(found, mtfarm.System) and not found._traits.engine:
            found.save_report(output)
        else:
            raise InputError(
                f"{job} is neither an evaluation nor a system from train. "
                "Make one with: mtfarm evaluate SYSTEM… --name NAME"
            )
    print(f"Wrote {output}")


@app.command("import")
def import_model(
    model: Annotated[str, Argument(help="A Hugging Face name or folder, or a saved system.")],
    langs: Annotated[tuple[str, str], Option(metavar="SOURCE TARGET", help="Such as: en de.")],
    prefix: Annotated[str, Option(help="What the model needs before each source.")] = "",
    name: Name = None,
    home: Home = None,
) -> None:
    """Add a pretrained model or a saved system, and print its id."""
    with mtfarm.connect(home) as farm:
        print(farm.import_model(model, langs=langs, prefix=prefix, name=name).wait().id)


@app.command()
def save(
    system: Annotated[str, Argument(help="A system's name or id.")],
    folder: Annotated[Path, Argument(help="A new folder.")],
    home: Home = None,
) -> None:
    """Write a system as one folder, which `import` loads elsewhere."""
    with mtfarm.Farm(open_session(home)) as farm:
        if not isinstance(chosen := farm.get(system), mtfarm.System):
            raise InputError(f"{system} is not a system.")
        chosen.save(folder)


@app.command()
def translate(
    system: Annotated[str, Argument(help="A system's name or id.")],
    source: Annotated[str, Argument(help="A file, a folder, or - for standard input.")] = "-",
    to: Annotated[str | None, Option("--output", "-o", help="Default: print.")] = None,
    format: Annotated[
        str | None, Option(help="po, xliff, srt, html or text. Default: by suffix.")
    ] = None,
    glossary: Annotated[Path | None, Option(help="Terms, as CSV, TSV or TBX.")] = None,
    memory: Annotated[list[Path] | None, Option(help="TMX, XLIFF, PO or a folder.")] = None,
    glossary_encoding: Annotated[str | None, Option(help="If it is not UTF-8.")] = None,
    review: Annotated[Path | None, Option(help="Write what to check here, as CSV.")] = None,
    overwrite: Annotated[bool, Option("--overwrite", help="Let it replace the input.")] = False,
    beam: Annotated[int | None, Option(help="The beam size, if not the system's.")] = None,
    nbest: Annotated[int, Option(help="Above 1, write lists in Moses's format.")] = 1,
    encoding: Encoding = None,
    name: Name = None,
    priority: Priority = 0,
    home: Home = None,
) -> None:
    """Translate a text, a document or a folder of them."""
    from mtfarm.core.text.reading import decode_lines
    from mtfarm.documents import overwriting

    path, output = Path(source), Path(to) if to else None
    if to and path.is_file() and (to.endswith("/") or Path(to).is_dir()):
        output = Path(to, path.name)
    inputs = [given.resolve() for given in (path, glossary, *(memory or ())) if given]
    if output and (nbest > 1 or not overwrite):
        if output.resolve() in inputs:
            raise overwriting(output)
        if set(output.resolve().parents) & set(inputs):
            raise InputError(f"{output} is inside an input folder. Choose a place outside it.")
    if review and review.resolve() in [*inputs, output and output.resolve()]:
        raise InputError(f"{review} is also an input or the output. Choose another for --review.")
    if path.is_dir() and not output:
        raise InputError(f"{source} is a folder, so give --output a folder for its translations.")
    with mtfarm.Farm(open_session(home)) as farm, tempfile.TemporaryDirectory() as scratch:
        chosen, given = farm.get(system), cast(Any, path)
        if beam is not None and isinstance(chosen, mtfarm.System):
            chosen = chosen.with_options(beam=beam)
        if glossary and isinstance(chosen, mtfarm.System):
            try:
                chosen = chosen.with_options(glossary=glossary, encoding=glossary_encoding)
            except InputError as error:
                raise InputError(str(error).replace("encoding=", "--glossary-encoding ")) from None
        if source == "-" and format in (None, "text"):
            given, format = decode_lines(sys.stdin.buffer, "standard input", encoding), None
        elif source == "-":
            with (given := Path(scratch, "standard input")).open("wb") as file:
                shutil.copyfileobj(sys.stdin.buffer, file)
        options: Any = {"format": format, "encoding": encoding, "name": name, "priority": priority}
        translation = farm.translate(chosen, given, nbest=nbest, memory=memory or None, **options)
        saved = output or Path(scratch, "output")
        if nbest > 1:
            translation.save_nbest(saved)
        else:
            translation.save(saved, overwrite=overwrite)
        if review:
            translation.review.save(review)
        if not output:
            with saved.open("rb") as printed:
                shutil.copyfileobj(printed, sys.stdout.buffer)
        for failure in (failures := translation.failures):
            place = f"{failure.file}: segment" if failure.file else "Line"
            if failure.line:
                print(f"{place} {failure.line} was copied: {failure.cause}", file=sys.stderr)
        if output:
            counts = dict.fromkeys(("translated", "from_memory"), 0) | translation.stats
            summary = (
                "Wrote {}: {lines:,} segments, {translated:,} new, {from_memory:,} from the memory."
            )
            print(summary.format(output, **counts), file=sys.stderr)
    if refused := sum(not failure.line for failure in failures):
        raise InputError(f"{refused} of the files were left out. The others are in {output}.")


@app.command()
def evaluate(
    systems: Annotated[list[str], Argument(help="Names or ids. The first is the baseline.")],
    source: Annotated[Path | None, Option("--source", "-s", help="A text file or a TSV.")] = None,
    reference: Annotated[
        list[Path] | None, Option("--reference", "-r", help="Repeat it for several.")
    ] = None,
    corpus: Annotated[str | None, Option(help="A corpus's name or id, in place of files.")] = None,
    metric: Annotated[list[str], Option(help="Repeat it for several.")] = [*ScoreSettings.metrics],  # noqa: B006
    lowercase: Annotated[bool, Option("--lowercase", help="Ignore capitals.")] = False,
    significance: Annotated[str, Option("--test", help="Or randomization.")] = ScoreSettings.test,
    encoding: Encoding = None,
    name: Name = None,
    priority: Priority = 0,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Score systems on a test set."""
    from mtfarm.arguments import check_handle

    if bool(corpus) == bool(source) or (corpus and reference):
        raise InputError("Give either --source with --reference, or --corpus.")
    with mtfarm.Farm(session := open_session(home)) as farm:
        first, *others = map(farm.get, systems)
        check_handle(session, systems[0], first, mtfarm.System)
        form = {"langs": first.langs, "tokenized": first._traits.tokenized, "encoding": encoding}
        test = farm.add_corpus(source, reference, **form) if source else farm.get(corpus or "")
        scores = farm.evaluate(
            [first, *others],
            test,
            metrics=metric,
            lowercase=lowercase,
            test=significance,
            name=name,
            priority=priority,
        )
        print_json(scores.rows()) if as_json else print(scores)
