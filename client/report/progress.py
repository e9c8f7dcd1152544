"""Progress bars for a job that is being waited for, on a terminal or in a notebook."""

import logging
import sys
import time
from functools import cache
from typing import TYPE_CHECKING, Any, Self

from mtfarm.db import gangs, roster, views
from mtfarm.db.database import Database
from mtfarm.db.offers import obstacle
from mtfarm.workers.context import COMPILING
from mtfarm.workers.job import Job
from mtfarm.workers.kinds import KINDS

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

log = logging.getLogger("mtfarm")

_REFRESH_SECONDS = 0.5
_UNSERVED_SECONDS = 5.0


class Display:
    """A bar for each stage that is ready or running. A stage's shards share one."""

    def __init__(self, database: Database, job_id: str, *, shared: bool) -> None:
        self._database = database
        self._job_id = job_id
        self._shared = shared
        self._started = self._refreshed = time.monotonic()
        self._bars: Progress | None = None
        self._tasks: dict[tuple[str, str], TaskID] = {}
        self._cell: Any = None
        self._explained: set[str] = set()
        self._blocked: set[tuple[str, str]] = set()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._cell:
            self._cell.update({"text/plain": ""}, raw=True)
        elif self._bars:
            self._bars.stop()

    def update(self) -> None:
        now, visible = time.monotonic(), _in_notebook() or _on_terminal()
        unseen = min(_REFRESH_SECONDS + (now - self._started) / 10, _UNSERVED_SECONDS)
        if now - self._refreshed < (_REFRESH_SECONDS if visible else unseen):
            return
        self._refreshed = now
        stages = views.stages(self._database, [self._job_id])
        if any(stage.running and stage.note == COMPILING for stage in stages):
            explain_compiling()
        if now - self._started >= _UNSERVED_SECONDS:
            self._explain([stage for stage in stages if not stage.running])
        if visible:
            self._draw(stages)

    def _explain(self, queued: list[Any]) -> None:
        """Say, once, why no live worker can run a stage. A local pool may still be starting."""
        crews, self._blocked = roster.crews(self._database) if queued else {}, set()
        for stage in queued if crews or self._shared else ():
            offers = crews.get(stage.queue, roster.Crew()).offers
            if why := obstacle(stage, offers) or gangs.obstacle(self._database, stage):
                self._blocked.add((stage.kind, stage.subject))
                if why not in self._explained:
                    log.warning("%s (%s) is waiting. %s", stage.kind, stage.subject, why)
                    self._explained.add(why)

    def _draw(self, stages: list[Any]) -> None:
        bars = self._bars = self._bars or _make_bars()
        current = {(stage.kind, stage.subject): stage for stage in stages}
        for key in self._tasks.keys() - current.keys():
            bars.remove_task(self._tasks.pop(key))
        for key, stage in current.items():
            note = f"{stage.done}/{stage.jobs} jobs" if stage.jobs > 1 else stage.note
            note = note if stage.running else f"queued for a {stage.queue} slot"
            note = "no live worker can run it" if key in self._blocked else note
            if key not in self._tasks:
                title = f"{KINDS.get(stage.kind, Job).title or stage.kind} {stage.subject:.30}"
                self._tasks[key] = bars.add_task(title, total=1, completed=stage.progress, note="")
            bars.update(self._tasks[key], completed=stage.progress, note=note)
        if not _in_notebook():
            bars.start()
            bars.refresh()
        elif self._cell:
            self._cell.update(bars.make_tasks_table(bars.tasks))
        else:  # IPython's own display, since Rich's would need ipywidgets.
            display = sys.modules["IPython.display"].display
            self._cell = display(bars.make_tasks_table(bars.tasks), display_id=True)


@cache
def explain_compiling() -> None:
    """Once for each process."""
    log.warning(
        "Compiling mtfarm's kernels, which takes up to a minute. "
        "They are kept, so later runs on the same machine start at once."
    )


def _make_bars() -> "Progress":
    from rich import progress
    from rich.console import Console

    return progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(bar_width=20),
        progress.TaskProgressColumn(),
        progress.TimeRemainingColumn(compact=True),
        progress.TextColumn("left  {task.fields[note]}", style="dim", markup=False),
        console=Console(stderr=True),
        auto_refresh=False,
        transient=True,
        redirect_stdout=False,
        speed_estimate_period=120,
    )


def _on_terminal() -> bool:
    return bool(sys.stderr and sys.stderr.isatty())


def _in_notebook() -> bool:
    return "IPython" in sys.modules and hasattr(sys.modules["IPython"].get_ipython(), "kernel")
