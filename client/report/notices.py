"""What a client is told of its jobs: their failures and their warnings."""

import logging
import sys
import warnings
from pathlib import Path
from typing import Any

from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language
from mtfarm.db import views
from mtfarm.db.database import Database
from mtfarm.db.tables import CANCELLED
from mtfarm.workers.job import Json

log = logging.getLogger("mtfarm")

_LOG_LINES = 20


class JobFailed(RuntimeError):
    """A job failed or was cancelled.

    `job_id` is the job where that began, `cause` is its error, and `log` is its output.
    """

    def __init__(self, message: str, *, job_id: str = "", cause: str = "", log: str = "") -> None:
        super().__init__(message)
        self.job_id = job_id
        self.cause = cause
        self.log = log


class JobRefusedError(JobFailed, InputError):
    """A job failed on bad input that only it could see."""


def failure_of(database: Database, job: Any) -> JobFailed:
    """The exception for the row of a job that has failed or was cancelled."""
    cause = views.job(database, job.cause_id) if job.cause_id else job
    title = f"{cause.kind} {cause.id} ({cause.subject})"
    if job.status == CANCELLED:
        message = f"{title} was cancelled. Ask for it again to resume it."
        return JobFailed(message, job_id=cause.id, cause="cancelled", log=cause.log)
    error = cause.error or "It has been asked for again since."
    tail = "\n".join(cause.log.splitlines()[-_LOG_LINES:])
    more = f"\n\nThe end of its log, which `mtfarm logs {cause.id}` prints:\n{tail}"
    message = f"{title} failed: {error}" + (more if tail and not cause.bad_input else "")
    kind = JobRefusedError if cause.bad_input else JobFailed
    return kind(message, job_id=cause.id, cause=error, log=cause.log)


def warn_of_sides(
    source: Path | str, target: Path | str, langs: tuple[str, str], same: bool
) -> None:
    """Of two files that hold the `same` text, or whose suffixes say `langs` the other way round."""

    def named(path: Path | str) -> list[str]:
        codes = (suffix[1:] for suffix in Path(path).suffixes)
        return [lang for code in codes for lang in langs if is_language(code, lang)][-1:]

    if same:
        doubt = f"{source} and {target} are the same text. A target should translate its source."
    elif langs[0] != langs[1] and (named(target), named(source)) == ([langs[0]], [langs[1]]):
        doubt = (
            f"The source is {source} and the target is {target}, but the languages are "
            f"{'→'.join(langs)}. Swap the files or the languages, unless the names mislead."
        )
    else:
        return
    warnings.warn(doubt, stacklevel=_caller())


def tell_of_move(name: str, former: Any, *, done: bool) -> None:
    """Say what a name pointed to, given that job's `id` and `subject`."""
    what = former.id[:8] + f" ({former.subject})" * (former.subject != name)
    moves = "pointed to %s, and has moved" if done else "points to %s, and moves once this is done"
    log.warning(f"The name %s {moves}. That result stays under its id.", name, what)


def warn_of(subject: str, stats: Json) -> None:
    for message in dict.fromkeys([*stats.get("warnings", ()), *stats.get("fallbacks", ())]):
        warnings.warn(f"{subject}: {message}", stacklevel=_caller())


def _caller() -> int:
    """The `stacklevel` at which a warning points to the user's own line."""
    frame, level = sys._getframe(1), 1
    while frame.f_back and frame.f_globals.get("__name__", "").startswith("mtfarm."):
        frame, level = frame.f_back, level + 1
    return level
