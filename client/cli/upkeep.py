"""The commands of whoever runs a farm."""

import socket
import time
from dataclasses import asdict
from pathlib import Path
from textwrap import shorten
from typing import Annotated

from typer import Argument, Exit, Option, Typer

from mtfarm.cli.options import AsJson, Command, Home, Project, open_session, print_json
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice, check_number
from mtfarm.core.io.locks import Busy, locked
from mtfarm.core.io.plurals import counted
from mtfarm.workers.runtime.settings import QUEUES, Settings

app = Typer()


@app.command(cls=Command)
def worker(
    queue: Annotated[list[str], Option(help="cpu or gpu. Repeat it for both.")],
    slots: Annotated[
        int | None, Option(min=1, max=1024, help="Jobs at once. Default: one a GPU, or one a core.")
    ] = None,
    idle_exit: Annotated[
        int | None, Option(min=1, metavar="SECONDS", help="End after so long without a job.")
    ] = None,
    address: Annotated[
        str,
        Option(
            envvar="MTFARM_ADDRESS",
            help="Where it listens for the other workers of a training, with no password.",
        ),
    ] = "127.0.0.1",
) -> None:
    """Run a shared farm's jobs on this machine. SIGTERM or Ctrl-C checkpoints them first."""
    from mtfarm.workers.runtime.celery_worker import CeleryWorker

    for name in queue:
        check_choice("--queue", name, QUEUES)
    CeleryWorker(Settings.load(), sorted(set(queue)), slots, address).serve(idle_exit)


@app.command(cls=Command)
def flower(
    address: Annotated[str, Option(help="Other than loopback needs --basic-auth.")] = "127.0.0.1",
    port: Annotated[int, Option(min=1, max=65535, help="Where it listens.")] = 5555,
    basic_auth: Annotated[
        str | None, Option(envvar="FLOWER_BASIC_AUTH", help="USER:PASSWORD")
    ] = None,
) -> None:
    """Serve Flower, a web page of a shared farm's workers and jobs."""
    from mtfarm.workers.runtime.flower import serve

    serve(Settings.load(), address, port, basic_auth)


@app.command(cls=Command)
def doctor(as_json: AsJson = False, home: Home = None) -> None:
    """Check this machine, the database, the store, the broker and the workers."""
    from mtfarm.report.doctor import examine

    findings = []
    for finding in examine(Settings.load(home)):
        findings.append(finding)
        if not as_json:
            print(f"{'ok' if finding.ok else 'FAILED':8}{finding.check:11}{finding.detail}")
    if as_json:
        print_json([asdict(finding) for finding in findings])
    raise Exit(0 if all(finding.ok for finding in findings) else 1)


@app.command(cls=Command)
def drain(
    workers: Annotated[
        list[str] | None, Argument(help="Workers' or hosts' names. Default: this host.")
    ] = None,
    wait: Annotated[bool, Option("--wait", help="Return once their jobs have ended.")] = False,
    undo: Annotated[bool, Option("--undo", help="Have them take jobs again.")] = False,
) -> None:
    """Have workers finish their jobs and take no more."""
    from mtfarm.db import roster
    from mtfarm.workers.runtime.worker import HEARTBEAT

    if Settings.load().home:
        raise InputError("Only a shared farm has workers to drain. Set MTFARM_DB and the rest.")
    database, names = open_session(None).database, list[str]()
    alive = [worker.name for worker in roster.alive(database)]
    for given in workers or [socket.gethostname()]:
        if not (found := [name for name in alive if given in (name, *name.split("@"))]):
            raise InputError(
                f"{given!r} is neither a live worker's name nor its host's. "
                + (
                    f"The workers are {shorten(', '.join(alive), 300)}"
                    if alive
                    else "None is alive."
                )
            )
        names += found
    roster.drain(database, names, not undo)
    for name in dict.fromkeys(names):
        print(f"{name}: {'taking jobs' if undo else 'draining'}", flush=True)
    if wait and not undo:
        time.sleep(2 * HEARTBEAT)  # Until its next heartbeat, a worker may take one more.
        while any(worker.busy for worker in roster.alive(database) if worker.name in names):
            time.sleep(1)
        print("No job is running there.")


@app.command(cls=Command)
def gc(
    dry_run: Annotated[bool, Option("--dry-run", help="Only show what would go.")] = False,
    days: Annotated[float, Option(help="Spare all that was used so recently.")] = 7,
    added_files: Annotated[
        bool,
        Option("--added-files", help="Also remove what clients added. It cannot be made again."),
    ] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Remove the files that no name and no unfinished job needs."""
    from rich.filesize import decimal

    from mtfarm.db import garbage, losses
    from mtfarm.workers.kinds import KINDS

    grace, session = 86_400 * check_number("--days", days, 0, 10**5), open_session(home)
    losses.check_sole_owner(session.database, session.store)
    versions = {name: kind.version for name, kind in KINDS.items()}
    found = garbage.survey(session.database, session.store, grace, versions, added=added_files)
    if not dry_run:
        garbage.remove(session.database, session.store, found)
    freed = sum(found.sizes.values())
    if as_json:
        totals = {"bytes": freed, "kept_bytes": found.kept_bytes}
        print_json({"kinds": found.rows(), **totals, "refused": found.refused})
    else:
        for row in found.rows():
            print(f"{row['kind']:20}{counted(row['files'], 'file'):>16}{decimal(row['bytes']):>12}")
        verb = "Would remove" if dry_run else "Removed"
        print(f"{verb} {decimal(freed)}, leaving {decimal(found.kept_bytes)}.")
    if found.refused:
        path, cause = min(found.refused.items())
        files = counted(len(found.refused), "file")
        raise OSError(f"The store refused to remove {files}, such as {path}: {cause}")


@app.command(cls=Command)
def forget(
    names: Annotated[
        list[str], Argument(metavar="NAME...", help="A name, or the id of a result that had one.")
    ],
    home: Home = None,
    project: Project = None,
) -> None:
    """Drop names, so that gc may remove all the results that they have pointed to."""
    from mtfarm.db.names import forget

    session = open_session(home, project)
    for name, results in forget(session.database, names, session.settings.project).items():
        earlier = f", with {counted(results - 1, 'earlier result')}" if results > 1 else ""
        print(f"{name}: forgotten{earlier}")


@app.command(cls=Command)
def move(
    home: Annotated[Path, Argument(help="A local farm's folder, such as .mtfarm.")],
    project: Project = None,
) -> None:
    """Copy a local home's results, names and checkpoints into the shared farm."""
    from rich.filesize import decimal
    from rich.progress import Progress

    from mtfarm.db.moving import Move
    from mtfarm.session import Session

    if Settings.load().home:
        raise InputError("Set MTFARM_DB, MTFARM_BROKER and MTFARM_STORE to the farm to move into.")
    if not (settings := Settings.local(home)).exists:
        raise InputError(f"There is no farm in {home}.")
    try:
        with locked(settings.pool_lock, seconds=0) as note, Progress(transient=True) as bar:
            note.truncate(0)  # The last pool's note is not about this holder.
            ours, theirs = Session(settings), open_session(None, project)
            ends = (ours.database, ours.store), (theirs.database, theirs.store)
            task, project = bar.add_task("Copying"), theirs.settings.project
            moved = Move(*ends, project).run(
                lambda done, total: bar.update(task, completed=done, total=total)
            )
    except Busy:
        raise InputError(f"A script is running jobs in {home}. Let it end first.") from None
    jobs, names = counted(moved.jobs, "job"), counted(len(moved.names), "name")
    print(f"Copied {jobs}, {decimal(moved.bytes)} and {names}, for the project {project}.")
    print(*moved.notes, f"{home} is unchanged.", sep="\n")
