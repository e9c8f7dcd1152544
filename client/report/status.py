"""`mtfarm status`: the workers, the queues, what is running and what was asked for."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from mtfarm.db import gangs, roster, views
from mtfarm.db.database import Database
from mtfarm.db.offers import obstacle
from mtfarm.db.tables import READY, RUNNING, SHARED, UNFINISHED
from mtfarm.workers.kinds.probe import Probe
from mtfarm.workers.runtime.settings import QUEUES, Settings

if TYPE_CHECKING:
    from rich.console import RenderableType

#: The `farm`, any `warning`, the rows of each section, and a count of `unlisted_requests`.
Report = dict[str, Any]

_COLUMNS = {
    "workers": ("name", "queues", "slots", "busy", "devices", "state"),
    "queues": ("queue", "slots", "running", "ready", "waiting"),
    "running": ("id", "kind", "subject", "progress", "seconds", "seconds_left", "note"),
    "stages": ("kind", "subject", "jobs", "done", "progress", "seconds_left"),
    "blocked": ("kind", "subject", "jobs", "why"),
    "requests": ("id", "kind", "project", "name", "subject", "status", "seconds", "error"),
}
_HEADINGS = {"seconds": "time", "seconds_left": "left"}
_PROSE = ("subject", "note", "error", "why", "state")
_STYLES = {
    "done": "green",
    "failed": "red",
    "running": "cyan",
    "cancelled": "yellow",
    "lost": "red",
}

#: The workers and the running jobs that are shown, unless all are asked for.
_ROWS = 40

#: A worker that has missed two heartbeats is shown as silent.
_SILENT_SECONDS = 5


def empty(settings: Settings) -> Report:
    sections: Report = {section: [] for section in _COLUMNS}
    return {"farm": str(settings.home), "warning": None, **sections, "unlisted_requests": 0}


def gather(settings: Settings, database: Database, limit: int | None) -> Report:
    """`stages` are the sharded steps of the listed requests, and `blocked` what nobody can run."""
    from mtfarm.workers.runtime.delivery import broker_fault

    counts = {(row.queue, row.status): row.jobs for row in views.queues(database)}
    found = roster.crews(database)
    crews = {queue: found.get(queue, roster.Crew()) for queue in QUEUES}
    requests = views.recent_requests(database, limit, omit=[Probe.kind])
    stages = views.stages(database, [row.id for row in requests if row.status in UNFINISHED])
    obstacles = [
        (job, obstacle(job, crews[job.queue].offers) or gangs.obstacle(database, job))
        for job in views.needs(database)
    ]
    attended = settings.broker or found
    paused = None if attended else "No client is running. To resume: mtfarm retry NAME"
    fault = broker_fault(settings.broker) if settings.broker else None
    return {
        "farm": str(settings.home or database),
        "warning": fault and f"Cannot use the broker, so jobs may not start: {fault}",
        "workers": [row._asdict() | {"state": _state(row)} for row in roster.alive(database)],
        "queues": [
            {"queue": queue, "slots": crew.slots}
            | {status: counts.get((queue, status), 0) for status in UNFINISHED}
            for queue, crew in crews.items()
        ],
        "running": [row._asdict() | {"note": _note(row)} for row in views.running(database)],
        "stages": [row._asdict() for row in stages if row.jobs > 1],
        "blocked": [job._asdict() | {"why": paused or why} for job, why in obstacles if why],
        "requests": [as_it_stands(settings, database, row._asdict()) for row in requests],
        "unlisted_requests": views.count_requests(database, omit=[Probe.kind]) - limit
        if len(requests) == limit
        else 0,
    }


def as_it_stands(settings: Settings, database: Database, job: dict[str, Any]) -> dict[str, Any]:
    """A job that has begun is `ready` again for as long as nothing works on any part of it."""
    if job["status"] != RUNNING:
        return job
    stages = views.stages(database, [job["id"]])
    idle = stages and not any(stage.running for stage in stages)
    abandoned = settings.home and not roster.alive(database)
    return job | {"status": READY} if idle or abandoned else job


def show(report: Report, *, everything: bool) -> None:
    from rich.console import Console, Group

    Console(width=None if Console().is_terminal else 200).print(Group(*_tables(report, everything)))


def watch(current: Callable[[], Report], *, everything: bool) -> None:
    """Redraw the screen each second, or print again where the output is no terminal."""
    from rich.console import Console, Group
    from rich.live import Live

    console = Console()
    with Live(console=console, screen=console.is_terminal, auto_refresh=False) as screen:
        while True:
            if console.is_terminal:
                screen.update(Group(*_tables(current(), everything)), refresh=True)
            else:
                show(current(), everything=everything)
            time.sleep(1)


def _tables(report: Report, everything: bool) -> Iterator["RenderableType"]:
    from rich.padding import Padding
    from rich.table import Table
    from rich.text import Text

    yield Text(f"Farm: {report['farm']}")
    if report["warning"]:
        yield Text(f"Warning: {report['warning']}", "red")
    yield Text()
    for section in _COLUMNS:
        if not (rows := report[section]):
            continue
        shown = rows if everything else rows[:_ROWS]
        title = section.capitalize() + f": {_ROWS} of {len(rows):,}" * (len(shown) < len(rows))
        columns = [column for column in _COLUMNS[section] if any(_cell(r, column) for r in shown)]
        table = Table(title=title, title_justify="left", box=None, pad_edge=False)
        for column in columns:
            table.add_column(_HEADINGS.get(column, column), no_wrap=column not in _PROSE)
        for row in shown:
            styles = {"status": _STYLES.get(row.get("status", ""), "")}
            table.add_row(*(Text(_cell(row, c), styles.get(c, "")) for c in columns))
        yield Padding(table, (0, 0, 1, 0), expand=False)
    if not report["requests"]:
        yield "Nothing has been asked for yet."
    if unlisted := report["unlisted_requests"]:
        yield Text(f"And {unlisted:,} more. See `mtfarm status --all`, or `mtfarm names`.")


def _state(worker: Any) -> str | None:
    draining = ("draining" if worker.busy else "drained") if worker.draining else None
    reserve = "leaves the gpu queue to GPUs" if worker.in_reserve else None
    return _silence(worker) or worker.trouble or draining or reserve


def _note(job: Any) -> str:
    return f"its worker has been {silence}" if (silence := _silence(job)) else job.note


def _silence(row: Any) -> str | None:
    seconds = row.silent_seconds or 0
    return f"silent for {seconds:.0f} s" if seconds > _SILENT_SECONDS else None


def _cell(row: dict[str, Any], column: str) -> str:
    value = row[column]
    if value is None or (column == "subject" and value == row.get("name")):
        return ""
    if column == "project" and value == SHARED:
        return ""
    match column:
        case "id":
            return str(value[:8])
        case "progress":
            return f"{value:.0%}"
        case "seconds" | "seconds_left":
            return str(timedelta(seconds=round(value)))
        case "queues":
            return " ".join(value)
        case "devices":
            return ", ".join(device["name"] for device in value)
        case _:
            shown = str(value)[: None if column == "why" else 100]
            return "".join(c if c.isprintable() else " " for c in shown)
