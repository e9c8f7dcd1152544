"""`mtfarm status`: the workers, the queues, what is running and what was asked for."""

import time
from collections.abc import Callable, Iterator
from datetime import timedelta
from typing import TYPE_CHECKING, Any

from mtfarm.db import roster, views
from mtfarm.db.database import Database
from mtfarm.db.offers import obstacle
from mtfarm.db.tables import UNFINISHED
from mtfarm.workers.settings import QUEUES

if TYPE_CHECKING:
    from rich.console import RenderableType

Report = dict[str, list[dict[str, Any]]]

_COLUMNS = {
    "workers": ("name", "queues", "slots", "busy", "devices", "state"),
    "queues": ("queue", "slots", "running", "ready", "waiting"),
    "running": ("id", "kind", "subject", "progress", "seconds", "seconds_left", "note"),
    "stages": ("kind", "subject", "jobs", "done", "progress", "seconds_left"),
    "blocked": ("kind", "subject", "jobs", "why"),
    "requests": ("id", "kind", "name", "subject", "status", "seconds", "error"),
}
_HEADINGS = {"seconds": "time", "seconds_left": "left"}
_PROSE = ("subject", "note", "error", "why", "state")
_STYLES = {"done": "green", "failed": "red", "running": "cyan", "cancelled": "yellow"}

#: The workers and the running jobs that are shown, unless all are asked for.
_ROWS = 40

EMPTY: Report = {section: [] for section in _COLUMNS}


def gather(database: Database, limit: int | None, *, shared: bool) -> Report:
    """`stages` are the sharded steps of the listed requests, and `blocked` what nobody can run."""
    counts = {(row.queue, row.status): row.jobs for row in views.queues(database)}
    found = roster.crews(database)
    crews = {queue: found.get(queue, roster.Crew()) for queue in QUEUES}
    requests = views.recent_requests(database, limit)
    stages = views.stages(database, [row.id for row in requests if row.status in UNFINISHED])
    obstacles = [(job, obstacle(job, crews[job.queue].offers)) for job in views.needs(database)]
    paused = None if shared or found else "No client is running. To resume: mtfarm retry NAME"
    return {
        "workers": [row._asdict() | {"state": _state(row)} for row in roster.alive(database)],
        "queues": [
            {"queue": queue, "slots": crew.slots}
            | {status: counts.get((queue, status), 0) for status in UNFINISHED}
            for queue, crew in crews.items()
        ],
        "running": [row._asdict() for row in views.running(database)],
        "stages": [row._asdict() for row in stages if row.jobs > 1],
        "blocked": [job._asdict() | {"why": paused or why} for job, why in obstacles if why],
        "requests": [row._asdict() for row in requests],
    }


def show(report: Report, *, everything: bool) -> None:
    from rich.console import Console

    Console(width=None if Console().is_terminal else 200).print(*_tables(report, everything))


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

    for section, rows in report.items():
        if not rows:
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


def _state(worker: Any) -> str | None:
    return worker.trouble or (
        ("draining" if worker.busy else "drained") if worker.draining else None
    )


def _cell(row: dict[str, Any], column: str) -> str:
    value = row[column]
    if value is None or (column == "subject" and value == row.get("name")):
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
