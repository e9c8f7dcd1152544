"""Suspending a process as Ctrl-Z does, and seeing whether one has ended."""

import sqlite3
from contextlib import closing, suppress

import psutil
from cluster import until


def has_ended(process):
    with suppress(psutil.NoSuchProcess):
        return not process.is_running() or process.status() == psutil.STATUS_ZOMBIE
    return True


def suspend(pid):
    (process := psutil.Process(pid)).suspend()
    threads = (psutil.Process(thread.id) for thread in process.threads())
    for thread in threads:
        until(lambda thread=thread: thread.status() == psutil.STATUS_STOPPED, "the suspension")
    return process


def suspend_outside_the_database(pid, home):
    """Suspend a client at a moment when it holds no lock of SQLite's, as if a minute ago."""
    with closing(sqlite3.connect(f"{home}/mtfarm.db", timeout=90)) as link, link:
        link.execute("BEGIN EXCLUSIVE")
        process = suspend(pid)
        link.execute("UPDATE workers SET heartbeat_at = heartbeat_at - 60")
    return process
