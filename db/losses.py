"""Telling a lost file from a wrong store, and finding the results that it spoils.

Nothing looks at the store while it holds the graph's lock. A loss is found by whoever reads the
file, and then `Graph.lose` marks the jobs, which run again when they are next needed.
"""

import uuid
from collections.abc import Collection

import sqlalchemy as sa

from mtfarm.core.errors import InputError
from mtfarm.db.database import Database
from mtfarm.db.store import Store, blobs_in
from mtfarm.db.tables import farm, jobs

#: With more lost files than this, reading every result is quicker than searching for each.
_FEW = 20


def holders(database: Database, paths: Collection[str]) -> list[str]:
    """The jobs whose last results have any of these files, the first to finish first."""
    if not (wanted := set(paths)):
        return []
    query = sa.select(jobs.c.id, jobs.c.result).where(jobs.c.result.is_not(None))
    if len(wanted) <= _FEW:
        # A path's first two parts are plain ASCII, so JSON spells them as they are.
        starts = {"/".join(path.split("/")[:2]) for path in wanted}
        query = query.where(sa.or_(*map(sa.cast(jobs.c.result, sa.Text).contains, starts)))
    rows = database.execute(query.order_by(jobs.c.finished_at.nulls_first(), jobs.c.id))
    return [row.id for row in rows if any(b["path"] in wanted for b in blobs_in(row.result))]


def check_store(database: Database, store: Store) -> None:
    """Refuse a store that is not this database's, in which every file would seem to be lost.

    The first to connect leaves a marker there.
    """
    if not (found := database.execute(sa.select(farm))):
        store.write(f"farms/{(proposed := uuid.uuid4().hex)}", b"")
        with database.transaction() as connection:
            if not (found := list(connection.execute(sa.select(farm)))):
                connection.execute(farm.insert().values(id=proposed))
                return
        store.remove(f"farms/{proposed}")
    if not store.exists(marker := f"farms/{found[0].id}"):
        raise InputError(
            f"{store.url} is not the store of the database {database}: it lacks the file {marker}. "
            "Check MTFARM_STORE, and that it is mounted. If the old store is gone for good, "
            "create that file in the new one."
        )
