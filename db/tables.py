"""The schema. A change here needs a revision in `migrations/versions`, and a test checks that.

Times are seconds since 1970 on the database's clock.
"""

from typing import Any

import sqlalchemy as sa
from sqlalchemy import Column

from mtfarm.db.sql import Now, Prose

WAITING = "waiting"  # for its inputs, or for its follower
READY = "ready"
RUNNING = "running"
DONE = "done"
FAILED = "failed"
CANCELLED = "cancelled"
STALE = "stale"  # has no valid result, and nobody has asked for one since

UNFINISHED = (WAITING, READY, RUNNING)
DORMANT = (FAILED, CANCELLED, STALE)

LIVE = "live"  # a request whose job is unfinished; it ends done, failed, cancelled or withdrawn
WITHDRAWN = "withdrawn"
KEPT = "kept"  # a request from a moved home, which keeps its result from `gc` and moves no name

# What running a job a second time does. Otherwise it "varies", and may give another result.
REPEATS = "repeats"  # gives the same result
RETRAINS = "retrains"  # trains another network, which happens only when someone asks for just that

#: The project whose names everyone may change.
SHARED = "shared"

metadata = sa.MetaData(
    naming_convention={
        "pk": "pk_%(table_name)s",
        "fk": "fk_%(table_name)s_%(column_0_name)s",
        "ix": "ix_%(table_name)s_%(column_0_name)s",
    }
)

_JSON = sa.JSON(none_as_null=True)
_SERIAL = sa.BigInteger().with_variant(sa.Integer, "sqlite")


def _job(name: str = "job_id", **options: Any) -> Column[str]:
    return Column(name, sa.Text, sa.ForeignKey("jobs.id"), nullable=False, **options)


def _required(name: str, type_: Any, **options: Any) -> Column[Any]:
    return Column(name, type_, nullable=False, **options)


jobs = sa.Table(
    "jobs",
    metadata,
    # What it computes. The id is a hash of the kind, the version and the parameters.
    Column("id", sa.Text, primary_key=True),
    _required("kind", sa.Text),
    _required("version", sa.Integer),
    _required("params", _JSON),
    _required("queue", sa.Text),
    _required("subject", Prose),
    Column("product", sa.Text),  # "corpus", "system" and so on; null for an inner step
    _required("traits", _JSON),  # what is known of the product before it exists
    # Whether its result stays valid when an input is made again and comes out differently.
    _required("self_contained", sa.Boolean, default=False),
    _required("rerun", sa.Text, default=REPEATS),
    # What it needs of a worker. See `offers.py`.
    _required("code", sa.Text),
    _required("edition", sa.Integer),
    _required("devices", sa.Integer),
    _required("memory", sa.Integer),
    _required("nodes", sa.Integer, default=1),  # workers at once, each with those devices
    Column("loads", sa.Text),  # a model, which a worker may have loaded already
    # Where it stands.
    _required("status", sa.Text),
    _required("priority", sa.Integer, default=0),
    _required("blockers", sa.Integer, default=0),  # unfinished jobs that it waits for
    Column("follower_id", sa.Text),
    Column("ready_at", sa.Double),
    Column("published_at", sa.Double),
    # Its latest attempt.
    _required("attempt", sa.Integer, default=0),
    _required("failures", sa.Integer, default=0),
    _required("losses", sa.Integer, default=0),
    Column("worker", Prose),
    Column("lease_until", sa.Double),
    _required("progress", sa.Double, default=0),
    Column("seconds_left", sa.Double),
    _required("note", Prose, default=""),
    _required("log", Prose, default=""),
    Column("checkpoint", _JSON),
    # How it ended.
    Column("result", _JSON),
    Column("digest", sa.Text),
    _required("lost", sa.Boolean, default=False),  # done, but a file of its result is gone
    Column("stats", _JSON),
    Column("error", Prose),
    Column("bad_input", sa.Boolean),  # whether the error is one that no other try would cure
    Column("cause_id", sa.Text),  # the job whose failure or cancelling ended this one
    _required("created_at", sa.Double, default=Now()),
    Column("started_at", sa.Double),
    Column("finished_at", sa.Double),
    _required("seconds", sa.Double, default=0),  # for which all its attempts have run
)
sa.Index(
    "ix_jobs_backlog",
    *(jobs.c.status, jobs.c.queue, jobs.c.priority.desc(), jobs.c.ready_at, jobs.c.id),
)
_runs = sa.text(f"status = '{RUNNING}'")
sa.Index("ix_jobs_worker", jobs.c.worker, postgresql_where=_runs, sqlite_where=_runs)

#: A job for several workers. With the number as a parameter, a plan could not use the index.
GANG = jobs.c.nodes > sa.literal_column("1")
_gang = sa.text("nodes > 1")
sa.Index("ix_jobs_gangs", jobs.c.status, jobs.c.queue, postgresql_where=_gang, sqlite_where=_gang)

#: A worker that has volunteered for such a job or, once it has an attempt, is a node of it.
gang_members = sa.Table(
    "gang_members",
    metadata,
    Column("job_id", sa.Text, primary_key=True),
    Column("worker", Prose, primary_key=True),
    _required("network", Prose),
    Column("lease_until", sa.Double),  # null for node 0, and for a node that has done its part
    Column("attempt", sa.Integer),
    Column("node", sa.Integer),
    Column("rendezvous", sa.Text),  # the address and port at which node 0 waits for the others
    _required("leaving", sa.Boolean, default=False),  # its worker is stopping
)

#: Joins a member to its job, while the attempt that it belongs to runs.
OF_RUNNING_ATTEMPT = (
    (gang_members.c.job_id == jobs.c.id)
    & (gang_members.c.attempt == jobs.c.attempt)
    & (jobs.c.status == RUNNING)
)

#: One row for each input of a job, and one for its follower.
edges = sa.Table(
    "edges", metadata, _job(primary_key=True), _job("input_id", primary_key=True, index=True)
)

#: Joins a job to the edges that it waits on: its follower's once it has one, else its inputs'.
WAITS_ON = (edges.c.job_id == jobs.c.id) & (
    jobs.c.follower_id.is_(None) | (jobs.c.follower_id == edges.c.input_id)
)

#: One row for each call. A project's name points to the job of its last request that is done.
requests = sa.Table(
    "requests",
    metadata,
    Column("id", _SERIAL, primary_key=True),
    _job(index=True),
    Column("name", Prose, index=True),
    _required("priority", sa.Integer),
    _required("status", sa.Text),
    _required("project", Prose, default=SHARED),
    Column("owner", Prose),  # the login of whoever asked
    _required("client", Prose),
    Column("files", _JSON),  # the names of the files that the call read, without their folders
    Column("recipe", _JSON),  # what a saved system that the call imported says of its making
    _required("created_at", sa.Double, default=Now()),
)

workers = sa.Table(
    "workers",
    metadata,
    Column("name", Prose, primary_key=True),
    _required("machine", Prose, index=True),  # workers with the same value share their cores
    _required("queues", _JSON),
    _required("slots", sa.Integer),
    _required("devices", _JSON),
    _required("memory", sa.BigInteger),
    _required("versions", _JSON),
    Column("offer", _JSON),
    Column("tools", _JSON),
    Column("network", Prose),  # workers with the same value can train together
    _required("heartbeat_at", sa.Double, default=Now()),
    # With either of these, it takes no new job.
    _required("draining", sa.Boolean, default=False),
    Column("trouble", Prose),
)

#: One row, for a shared farm. Its store has a file of that name.
farm = sa.Table("farm", metadata, Column("id", sa.Text, primary_key=True))

corpora = sa.Table(
    "corpora",
    metadata,
    _job(primary_key=True),
    _required("source_lang", sa.Text),
    Column("target_lang", sa.Text),  # null for a text in one language
    _required("tokenized", sa.Boolean),
    _required("lowercase", sa.Boolean),
    _required("lines", sa.BigInteger),
    _required("source_words", sa.BigInteger),
    Column("target_words", sa.BigInteger),
)

selections = sa.Table(
    "selections",
    metadata,
    _job(primary_key=True),
    _job("pool_id"),
    _required("method", sa.Text),
    _required("lines", sa.BigInteger),
    _required("line_numbers", sa.Text),  # where the store keeps them, as a NumPy array
)

models = sa.Table(
    "models",
    metadata,
    _job(primary_key=True),
    _required("engine", sa.Text),
    _required("source_lang", sa.Text),
    Column("target_lang", sa.Text),
    _required("bytes", sa.BigInteger),
    Column("dev_bleu", sa.Double),
)

translations = sa.Table(
    "translations",
    metadata,
    _job(primary_key=True),
    _job("system_id"),
    _job("source_id"),
    _required("lines", sa.BigInteger),
    _required("failures", sa.BigInteger),
)

nbest_lists = sa.Table(
    "nbest_lists",
    metadata,
    _job(primary_key=True),
    _job("system_id"),
    _job("source_id"),
    _required("size", sa.Integer),
    _required("hypotheses", sa.BigInteger),
)

evaluations = sa.Table(
    "evaluations",
    metadata,
    _job(primary_key=True),
    Column("position", sa.Integer, primary_key=True),
    Column("metric", sa.Text, primary_key=True),
    _job("system_id"),
    _job("corpus_id"),
    _required("score", sa.Double),
    Column("p_value", sa.Double),
    _required("signature", sa.Text),
)
