"""`mtfarm status`: the workers, the queues, what is running and what was asked for."""

from datetime import timedelta
from typing import Any

from mtfarm.db import roster, views
from mtfarm.db.database import Database
from mtfarm.db.tables import UNFINISHED
from mtfarm.workers.settings import QUEUES

Report = dict[str, list[dict[str, Any]]]

EMPTY: Report = {"workers": [], "queues": [], "running": [], "requests": []}

_COLUMNS = {
    "workers": ("name", "queues", "slots", "busy", "devices"),
    "queues": ("queue", "slots", "running", "ready", "waiting"),
    "running": ("id", "kind", "subject", "progress", "seconds", "note"),
    "requests": ("id", "kind", "name", "subject", "status", "seconds", "error"),
}
_STYLES = {"done": "green", "failed": "red", "running": "cyan", "cancelled": "yellow"}


def gather(database: Database, limit: int | None) -> Report:
    counts = {(row.queue, row.status): row.jobs for row in views.queues(database)}
    slots = roster.slots_by_queue(database)
    return {
        "workers": [row._asdict() for row in roster.alive(database)],
        "queues": [
            {"queue": queue, "slots": slots[queue]}
            | {status: counts.get((queue, status), 0) for status in UNFINISHED}
            for queue in QUEUES
        ],
        "running": [row._asdict() for row in views.running(database)],
        "requests": [row._asdict() for row in views.recent_requests(database, limit)],
    }


def show(report: Report, *, shared: bool) -> None:
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    console = Console(width=None if Console().is_terminal else 200)
    for section, rows in report.items():
        if not rows:
            continue
        columns = [column for column in _COLUMNS[section] if any(_cell(r, column) for r in rows)]
        table = Table(title=section.capitalize(), title_justify="left", box=None, pad_edge=False)
        for column in columns:
            heading = "time" if column == "seconds" else column
            table.add_column(heading, no_wrap=column not in ("subject", "note", "error"))
        for row in rows:
            styles = {"status": _STYLES.get(row.get("status", ""), "")}
            table.add_row(*(Text(_cell(row, c), styles.get(c, "")) for c in columns))
        console.print(table, "")
    for queue in report["queues"]:
        if queue["ready"] + queue["running"] and not queue["slots"]:
            remedy = f"mtfarm worker --queue {queue['queue']}" if shared else "mtfarm retry NAME"
            console.print(Text(f"Nothing serves the {queue['queue']} queue. Run: {remedy}"))
    if not report["requests"]:
        console.print("Nothing has been asked for yet.")


def _cell(row: dict[str, Any], column: str) -> str:
    value = row[column]
    if value is None or (column == "subject" and value == row.get("name")):
        return ""
    match column:
        case "id":
            return str(value[:8])
        case "progress":
            return f"{value:.0%}"
        case "seconds":
            return str(timedelta(seconds=round(value)))
        case "queues":
            return " ".join(value)
        case "devices":
            return ", ".join(device["name"] for device in value)
        case _:
            return "".join(c if c.isprintable() else " " for c in str(value)[:100])
