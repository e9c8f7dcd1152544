"""The commands that train, translate and evaluate."""

import shlex
import sys
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option, Typer

import mtfarm
from mtfarm.cli.options import AsJson, Encoding, Home, Name, Priority, open_session, print_json
from mtfarm.core.errors import InputError
from mtfarm.core.metrics.settings import ScoreSettings

app = Typer()


@app.command()
def train(
    source: Annotated[Path, Argument(help="A text file, or a TSV or CSV table of pairs.")],
    langs: Annotated[tuple[str, str], Option(metavar="SOURCE TARGET", help="Such as: de en.")],
    target: Annotated[Path | None, Argument(help="The source's translation.")] = None,
    dev: Annotated[list[Path] | None, Option(help="A table, or give it for each side.")] = None,
    test: Annotated[list[Path] | None, Option(help="As --dev. Default: held out.")] = None,
    minutes: Annotated[float | None, Option(help="Default: until dev stops improving.")] = None,
    engine: Annotated[list[str] | None, Option(help="phrase or neural. Default: both.")] = None,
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


@app.command()
def translate(
    system: Annotated[str, Argument(help="A system's name or id.")],
    source: Annotated[str, Argument(help="A text file, or - for standard input.")] = "-",
    output: Annotated[Path | None, Option("--output", "-o", help="Default: print.")] = None,
    beam: Annotated[int | None, Option(help="The beam size, if not the system's.")] = None,
    nbest: Annotated[int, Option(help="Above 1, write lists in Moses's format.")] = 1,
    encoding: Encoding = None,
    name: Name = None,
    priority: Priority = 0,
    home: Home = None,
) -> None:
    """Translate a file, one line for each line."""
    from mtfarm.core.text.reading import decode_lines

    if output and output.resolve() == Path(source).resolve():
        raise InputError(f"{output} is the input. Choose another file for the output.")
    with mtfarm.Farm(open_session(home)) as farm:
        chosen = farm.get(system)
        if beam is not None and isinstance(chosen, mtfarm.System):
            chosen = chosen.with_options(beam=beam)
        text = Path(source)
        lines = (
            decode_lines(sys.stdin.buffer, "standard input", encoding) if source == "-" else text
        )
        translation = farm.translate(
            chosen, lines, nbest=nbest, encoding=encoding, name=name, priority=priority
        )
        if output:
            (translation.save_nbest if nbest > 1 else translation.save)(output)
        else:
            for line in translation._nbest_lines() if nbest > 1 else translation:
                sys.stdout.buffer.write(f"{line}\n".encode())
        for failure in translation.failures:
            print(f"Line {failure.line} was copied: {failure.cause}", file=sys.stderr)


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
