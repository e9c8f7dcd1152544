"""Telling a lost file from a wrong store, and finding the results that it spoils.

No change to the graph looks at the store while it has the lock. A loss is found by whoever reads
the file, and then `Graph.lose` marks the jobs, which run again when they are next needed.
"""

import uuid
from collections.abc import Collection

import sqlalchemy as sa

from mtfarm.db.database import Database, outwait
from mtfarm.db.storage import WrongStore
from mtfarm.db.store import Store, blobs_in
from mtfarm.db.tables import farm, jobs

#: With more lost files than this, reading every result is quicker than searching for each.
_FEW = 20

#: For how long a claim outwaits the database, since giving up may leave a marker of no database.
_CLAIM_SECONDS = 600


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
    """Refuse a store that is not this database's, in which every file would seem to be lost."""
    if not store.exists(marker := _marker(database) or _claim(database, store)):
        raise WrongStore(
            f"{store.url} is not the store of the database {database}: it lacks the file {marker}. "
            "Check MTFARM_STORE, and that it is mounted. If the old store is gone for good, "
            "create that file in the new one."
        )


def check_sole_owner(database: Database, store: Store) -> None:
    """Refuse a store that also has another database's marker."""
    if others := _markers(store) - {_marker(database)}:
        raise WrongStore(
            f"A database other than {database} has used the store {store.url}, and may need its "
            f"files. If that database is gone for good, remove {_listed(store, others)}."
        )


def _claim(database: Database, store: Store) -> str:
    """Leave a new database's marker in a store that has none.

    Under the lock, so that processes which start together do not refuse each other's marker.
    """
    _markers(store)  # A first look can be slow, and the lock is not held for long.
    new_id = uuid.uuid4().hex

    def claim() -> str:
        with database.transaction() as connection:
            if farm_id := connection.scalar(sa.select(farm.c.id)):
                return f"farms/{farm_id}"
            # Ours is there already if the server went away before the last try's commit.
            if others := _markers(store) - {marker := f"farms/{new_id}"}:
                raise WrongStore(
                    f"The store {store.url} belongs to another database, and {database} is new. "
                    "Check MTFARM_DB, or give this one a store of its own. If the other database "
                    f"is gone for good, remove {_listed(store, others)}."
                )
            connection.execute(farm.insert().values(id=new_id))
            store.write(marker, b"")
        return marker

    return outwait(claim, lambda waited: waited < _CLAIM_SECONDS)


def _marker(database: Database) -> str | None:
    return next((f"farms/{row.id}" for row in database.execute(sa.select(farm))), None)


def _markers(store: Store) -> set[str]:
    return {path for path in store.listing("farms") if not path.startswith("farms/.")}


def _listed(store: Store, paths: Collection[str]) -> str:
    return " and ".join(f"{store.url.rstrip('/')}/{path}" for path in sorted(paths))
