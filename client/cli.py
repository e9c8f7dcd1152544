"""The command line. Each command imports what it needs, so that the short ones start quickly."""

import json
import shlex
import sys
import warnings
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

import mtfarm
from mtfarm.core.checks import check_choice
from mtfarm.core.errors import InputError
from mtfarm.core.metrics.settings import ScoreSettings
from mtfarm.workers.settings import QUEUES, Settings

if TYPE_CHECKING:
    from mtfarm.session import Session

app = typer.Typer(
    help="Train machine-translation systems and translate in bulk.",
    no_args_is_help=True,
    pretty_exceptions_enable=False,
)

Home = Annotated[
    Path | None, Option(help="The local farm's folder. Default: MTFARM_HOME, ./.mtfarm")
]
AsJson = Annotated[bool, Option("--json", help="Print JSON.")]
Encoding = Annotated[str | None, Option(help="The input's encoding, if it is not UTF-8.")]
Name = Annotated[str | None, Option(help="A name for the result.")]
Priority = Annotated[int, Option(help="Higher numbers run first.")]
Jobs = Annotated[list[str], Argument(metavar="JOB...", help="Names, ids or starts of ids.")]


def _print_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print("mtfarm", version("mtfarm"))
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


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
    with mtfarm.Farm(_open(home)) as farm:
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
    with mtfarm.Farm(_open(home)) as farm:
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
    with mtfarm.Farm(session := _open(home)) as farm:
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
        print(_json(scores.rows()) if as_json else scores)


@app.command()
def status(
    everything: Annotated[bool, Option("--all", help="All requests, not the last 20.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Show the workers, the queues and the jobs."""
    from mtfarm.db.database import Database
    from mtfarm.status import EMPTY, gather, show

    settings, report = Settings.load(home), EMPTY
    if settings.exists:
        report = gather(Database(settings.database), None if everything else 20)
    if as_json:
        print(_json(report))
    else:
        show(report, shared=not settings.home)


@app.command()
def logs(
    job: Annotated[str, Argument(help="A name, an id or the start of an id.")], home: Home = None
) -> None:
    """Print the log of a job, and of the jobs that it came from."""
    from mtfarm.db import views

    session = _open(home)
    steps = views.lineage(session.database, *_resolve(session, [job]))
    found = views.logs(session.database, [step["id"] for step in steps])
    for step in steps:
        if step["id"] in found:
            print(f"=== {step['kind']} {step['id']}: {step['status']}\n{found[step['id']]}")
    if not found:
        print(f"{job} has printed nothing. Its status is {steps[-1]['status']}.", file=sys.stderr)


@app.command()
def cancel(jobs: Jobs, home: Home = None) -> None:
    """Stop jobs for everyone, and all that waits for them. Checkpoints are kept."""
    from mtfarm.db import views
    from mtfarm.db.graph import changing
    from mtfarm.db.tables import CANCELLED

    session = _open(home)
    for job, job_id in zip(jobs, _resolve(session, jobs), strict=True):
        with changing(session.database, session.store) as graph:
            graph.abort(job_id, CANCELLED)
        print(f"{job}: {views.status(session.database, job_id)}")


@app.command()
def retry(jobs: Jobs, home: Home = None) -> None:
    """Resume failed, cancelled or interrupted jobs. A local farm runs them now."""
    from mtfarm.db import views

    with mtfarm.Farm(session := _open(home)):
        ids = _resolve(session, jobs)
        revived = [asked for job_id in ids for asked in session.retry(job_id)]
        for job_id in revived if session.settings.home else []:
            session.wait(job_id)
        for job, job_id in zip(jobs, ids, strict=True):
            print(f"{job}: {views.status(session.database, job_id)}")


@app.command()
def worker(
    queue: Annotated[list[str], Option(help="cpu or gpu. Repeat it for both.")],
    slots: Annotated[
        int | None, Option(min=1, max=1024, help="Jobs at once. Default: one a GPU, or one a core.")
    ] = None,
) -> None:
    """Run a shared farm's jobs on this machine. SIGTERM or Ctrl-C checkpoints them first."""
    from mtfarm.workers.celery_worker import CeleryWorker

    for name in queue:
        check_choice("--queue", name, QUEUES)
    CeleryWorker(Settings.load(), sorted(set(queue)), slots).serve()


@app.command()
def flower(
    address: Annotated[str, Option(help="Other than loopback needs --basic-auth.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535)] = 5555,
    basic_auth: Annotated[
        str | None, Option(envvar="FLOWER_BASIC_AUTH", help="USER:PASSWORD")
    ] = None,
) -> None:
    """Serve Flower, a web page of a shared farm's workers and jobs."""
    from mtfarm.workers.flower import serve

    serve(Settings.load(), address, port, basic_auth)


@app.command()
def doctor(as_json: AsJson = False, home: Home = None) -> None:
    """Check this machine, the database, the store, the broker and the workers."""
    from mtfarm.doctor import examine

    findings = []
    for finding in examine(Settings.load(home)):
        findings.append(finding)
        if not as_json:
            print(f"{'ok' if finding.ok else 'FAILED':8}{finding.check:11}{finding.detail}")
    if as_json:
        print(_json([asdict(finding) for finding in findings]))
    raise typer.Exit(0 if all(finding.ok for finding in findings) else 1)


def _open(home: Path | None) -> "Session":
    from mtfarm.session import Session

    if not (settings := Settings.load(home)).exists:
        raise InputError(f"There is no farm in {settings.home}. Give --home, or set MTFARM_HOME.")
    return Session(settings)


def _resolve(session: "Session", jobs: list[str]) -> list[str]:
    from mtfarm.db.requests import resolve

    return [resolve(session.database, job, newest=True)[0] for job in jobs]


def _json(value: Any) -> str:
    return json.dumps(value, indent=2)


def main() -> None:
    """Exits with 2 for bad input, and with 1 when a job fails."""
    warnings.formatwarning = lambda message, *_, **__: f"Warning: {message}\n"
    try:
        app(prog_name="mtfarm")
    except InputError as error:
        print(f"Error: {str(error).replace('encoding=', '--encoding=')}", file=sys.stderr)
        sys.exit(2)
    except (OSError, RuntimeError) as error:
        if not isinstance(error, OSError | mtfarm.JobFailed):
            raise
        print(f"Error: {error}", file=sys.stderr)
        sys.exit(1)
