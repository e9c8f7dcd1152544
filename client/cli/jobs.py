"""The commands that show and steer jobs."""

import math
from contextlib import suppress
from functools import partial
from typing import TYPE_CHECKING, Annotated

from typer import Argument, Option, Typer

import mtfarm
from mtfarm.cli.options import AsJson, Command, Home, open_exactly, open_session, print_json
from mtfarm.cli.summary import tell
from mtfarm.core.errors import InputError
from mtfarm.workers.settings import Settings

if TYPE_CHECKING:
    from mtfarm.session import Session

app = Typer()

Jobs = Annotated[list[str], Argument(metavar="JOB...", help="Names, ids or starts of ids.")]


@app.command(cls=Command)
def status(
    watch: Annotated[bool, Option("--watch", help="Refresh it until Ctrl-C.")] = False,
    everything: Annotated[bool, Option("--all", help="All requests, not the last 20.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Show the workers, the queues, the jobs and their time left."""
    from mtfarm import status
    from mtfarm.db.database import Database

    if watch and as_json:
        raise InputError("Give --watch or --json, not both.")
    settings, database = Settings.load(home), None

    def current() -> status.Report:
        nonlocal database
        if not settings.exists:
            return status.empty(settings)
        database = database or Database(settings.database)
        database.patience = math.inf if watch else 0
        return status.gather(settings, database, None if everything else 20)

    if watch:
        with suppress(KeyboardInterrupt):
            status.watch(current, everything=everything)
    elif as_json:
        print_json(current())
    else:
        status.show(current(), everything=everything)


@app.command(cls=Command)
def names(as_json: AsJson = False, home: Home = None) -> None:
    """List the names, and the result that each stands for."""
    from mtfarm import status
    from mtfarm.db import requests

    database = (session := open_session(home)).database
    rows = [status.as_it_stands(session.settings, database, r) for r in requests.names(database)]
    if as_json:
        print_json(rows)
    elif rows:
        status.show_names(rows)
    else:
        tell(f"Nothing has a name in {database}.")


@app.command(cls=Command)
def logs(
    job: Annotated[str, Argument(help="A name, an id or the start of an id.")], home: Home = None
) -> None:
    """Print the log of a job, and of the jobs that it came from."""
    from mtfarm.db import views

    session = open_session(home)
    steps = views.lineage(session.database, *_resolve(session, [job]))
    found = views.logs(session.database, [step["id"] for step in steps])
    for step in steps:
        if step["id"] in found:
            print(f"=== {step['kind']} {step['id']}: {step['status']}\n{found[step['id']]}")
    if not found:
        tell(f"{job} has printed nothing. Its status is {steps[-1]['status']}.")


@app.command(cls=Command)
def cancel(jobs: Jobs, home: Home = None) -> None:
    """Stop jobs for everyone, and all that waits for them. Checkpoints are kept."""
    from mtfarm.db import views
    from mtfarm.db.graph import Graph
    from mtfarm.db.tables import CANCELLED

    session = open_exactly(home)
    for job, job_id in zip(jobs, _resolve(session, jobs), strict=True):
        session.change(partial(Graph.abort, job_id=job_id, status=CANCELLED))
        print(f"{job}: {views.status(session.database, job_id)}")


@app.command(cls=Command)
def retry(jobs: Jobs, home: Home = None) -> None:
    """Resume failed, cancelled or interrupted jobs. A local farm runs them now."""
    with mtfarm.Farm(session := open_session(home)):
        ids = _resolve(session, jobs)
        revived = [asked for job_id in ids for asked in session.retry(job_id)]
        for job_id in revived if session.settings.home else []:
            session.wait(job_id)
        for job, job_id in zip(jobs, ids, strict=True):
            print(f"{job}: {session.status(job_id)}")


def _resolve(session: "Session", jobs: list[str]) -> list[str]:
    from mtfarm.db.requests import resolve

    return [resolve(session.database, job, newest=True)[0] for job in jobs]
