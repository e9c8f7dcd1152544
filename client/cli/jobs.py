"""The commands that show and steer jobs."""

import math
from contextlib import suppress
from functools import partial
from typing import Annotated

from typer import Argument, Option, Typer

import mtfarm
from mtfarm.cli.options import AsJson, Command, Home, Job, Project, open_session, print_json
from mtfarm.cli.summary import tell
from mtfarm.core.errors import InputError
from mtfarm.workers.runtime.settings import Settings

app = Typer()

Jobs = Annotated[list[str], Argument(metavar="JOB...", help="Names, ids or starts of ids.")]


@app.command(cls=Command)
def status(
    watch: Annotated[bool, Option("--watch", help="Refresh it until Ctrl-C.")] = False,
    everything: Annotated[bool, Option("--all", help="All requests, not the last 20.")] = False,
    as_json: AsJson = False,
    home: Home = None,
    project: Project = None,
) -> None:
    """Show the workers, the queues, the jobs and their time left."""
    from mtfarm.db.database import Database
    from mtfarm.report import status

    if watch and as_json:
        raise InputError("Give --watch or --json, not both.")
    settings, database = Settings.load(home, project), None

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
def logs(job: Job, home: Home = None, project: Project = None) -> None:
    """Print the log of a job, and of the jobs that it came from."""
    from mtfarm.db import views
    from mtfarm.db.names import newest

    session = open_session(home, project)
    job_id = newest(session.database, job, session.settings.project).job_id
    steps = views.lineage(session.database, job_id)
    found = views.logs(session.database, [step["id"] for step in steps])
    for step in steps:
        if step["id"] in found:
            print(f"=== {step['kind']} {step['id']}: {step['status']}\n{found[step['id']]}")
    if not found:
        tell(f"{job} has printed nothing. Its status is {steps[-1]['status']}.")


@app.command(cls=Command)
def cancel(jobs: Jobs, home: Home = None, project: Project = None) -> None:
    """Stop jobs, and all that waits for them: a name's for its project, and an id's for everyone.

    Checkpoints are kept.
    """
    from mtfarm.db import requests, views
    from mtfarm.db.names import newest

    session = open_session(home, project)
    project = session.settings.project
    for job, found in [(job, newest(session.database, job, project, "cancel")) for job in jobs]:
        scope = found.request.project if found.by_name else None
        asking = session.change(partial(requests.cancel, job_id=found.job_id, project=scope))
        others = ", ".join(sorted(asking - {scope or project}))
        if others and found.by_name:
            print(f"{job}: withdrawn. Its job goes on, for {others}.")
        else:
            also = f", also for {others}" if others else ""
            also = also if asking else ", so there was nothing to stop"
            print(f"{job}: {views.status(session.database, found.job_id)}{also}")


@app.command(cls=Command)
def retry(jobs: Jobs, home: Home = None, project: Project = None) -> None:
    """Resume failed, cancelled or interrupted jobs, or remake lost ones.

    A local farm runs them now.
    """
    from mtfarm.db.names import newest

    with mtfarm.Farm(session := open_session(home, project)) as farm:
        found = {job: newest(session.database, job, farm.project, "retry") for job in jobs}
        revived = [i for each in found.values() for i in session.retry(each.job_id, each.request)]
        for job_id in revived if session.settings.home else []:
            session.wait(job_id)
        for job, each in found.items():
            print(f"{job}: {session.status(each.job_id)}")
