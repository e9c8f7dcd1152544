"""Names, which belong to projects: what one stands for, who may change it, and forgetting it.

A name has no row of its own. Its history is the requests that carry it, and it stands for the last
of them that succeeded.
"""

import re
from collections import defaultdict
from collections.abc import Collection
from difflib import get_close_matches
from typing import Any, NamedTuple

import sqlalchemy as sa

from mtfarm.core.errors import InputError
from mtfarm.db.database import Database
from mtfarm.db.tables import DONE, KEPT, LIVE, SHARED, jobs, requests
from mtfarm.db.views import STATUS

_START_OF_ID = re.compile("[0-9a-f]{8,}")

_NAMED = requests.c.name.is_not(None)
_COUNTS = requests.c.status != KEPT
_SUCCESS = sa.func.max(requests.c.id).filter(requests.c.status == DONE)
_STANDS_FOR = sa.select(sa.func.coalesce(_SUCCESS, sa.func.max(requests.c.id))).correlate(None)


class UnknownName(InputError):
    """Nothing has this name or id."""


class Found(NamedTuple):
    job_id: str
    #: The name's request or, for an id, the one that is most the caller's. A job may have none.
    request: Any
    by_name: bool


def current(*conditions: sa.ColumnElement[bool]) -> sa.ColumnElement[bool]:
    """Whether a request is the one that its name stands for: the last success, or else the last."""
    each = _STANDS_FOR.where(_NAMED, _COUNTS, *conditions).group_by(
        requests.c.project, requests.c.name
    )
    return requests.c.id.in_(each)


def may_change(project: str, holder: str) -> bool:
    """Whether a client of `project` may cancel, move or forget what `holder` asked for."""
    return holder in (project, SHARED)


def address(request: Any, project: str) -> str:
    """A request's name in the form that tells a client of `project` whose it is."""
    return str(request.name if request.project == project else f"{request.project}/{request.name}")


def refusal(given: str, holder: str, project: str, verb: str) -> InputError:
    return InputError(
        f"{given!r} belongs to the project {holder}, so {project} can read it but not {verb} it. "
        f"If that project is yours too, choose it with --project or MTFARM_PROJECT."
    )


def resolve(database: Database, given: str, project: str = SHARED) -> Found:
    """What a name, `project/name` or the start of an id stands for, to a client of `project`.

    The client's own names and the shared ones win, whatever they look like. A bare name of another
    project comes last, so that nobody can take the place of an id or of `project/name`.
    """
    holders = _holders(database, given)
    if project in holders:
        return _named(holders[project])
    if SHARED not in holders:
        holder, _, name = given.partition("/")
        if name and (request := _holders(database, name).get(holder)):
            return _named(request)
        if ids := _ids_starting(database, given):
            if len(ids) > 1:
                raise InputError(f"Several ids start with {given!r}. Give more of the id.")
            return Found(ids[0], _request_for(database, ids[0], project), by_name=False)
    if not holders:
        raise _unknown(database, given, project)
    if len({request.job_id for request in holders.values()}) > 1:
        choices = " or ".join(f"{holder}/{given}" for holder in sorted(holders))
        raise InputError(
            f"The project {project} has no name {given!r}, and several others do. Say {choices}."
        )
    return _named(holders.get(SHARED) or holders[min(holders)])


def newest(database: Database, given: str, project: str, verb: str | None = None) -> Found:
    """As `resolve`, but a name stands for its last request, however that ended.

    With a `verb`, which says what is to be done, another project's name is refused.
    """
    if not (found := resolve(database, given, project)).by_name:
        return found
    if verb and not may_change(project, found.request.project):
        raise refusal(given, found.request.project, project, verb)
    return _named(database.execute(last_request(found.request))[0])


def last_request(request: Any) -> sa.Select[*tuple[Any, ...]]:
    """The query for the last request under this one's name."""
    query = sa.select(requests).where(_history(request), _COUNTS)
    return query.order_by(requests.c.id.desc()).limit(1)


def destination(database: Database, given: str, project: str) -> tuple[str, str]:
    """The project and the name that a call's `name=` moves. `shared/name` moves a shared one."""
    holder, _, name = given.partition("/")
    if holder == SHARED != project and name.strip():
        whole = _holders(database, given).keys() & {project, SHARED}
        return (project, given) if whole else (SHARED, name)
    return project, given


def last_success(connection: sa.Connection, project: str, name: str) -> Any:
    """The `id` and `subject` of the result that a name points to, if it points to one."""
    query = sa.select(*jobs.c["id", "subject"]).join_from(requests, jobs)
    query = query.where(requests.c.project == project, requests.c.name == name)
    query = query.where(requests.c.status == DONE).order_by(requests.c.id.desc())
    return connection.execute(query.limit(1)).first()


def listing(database: Database, project: str = SHARED) -> list[dict[str, Any]]:
    """Each `name` as a client of `project` would give it, in order, with other projects' last.

    A row also has the `project` that holds it, and the `product`, `id` and `status` of its job.
    """
    query = sa.select(requests.c.name, *jobs.c["product", "id"], STATUS, requests.c.project)
    rows = database.execute(query.join_from(requests, jobs).where(current()))
    own = {row.name for row in rows if row.project == project}
    meanings = defaultdict(set)
    for row in rows:
        meanings[row.name].add(row.id)

    def spelled(row: Any) -> str:
        clear = row.project == SHARED and row.name not in own and len(meanings[row.name]) == 1
        return row.name if clear else address(row, project)

    found = [row._asdict() | {"name": spelled(row)} for row in rows]
    return sorted(found, key=lambda row: (not may_change(project, row["project"]), row["name"]))


def forget(database: Database, unwanted: Collection[str], project: str = SHARED) -> dict[str, int]:
    """Release results for `gc`, all or none. Returns how many each name's `address` releases.

    A name goes with its whole history. An id leaves the history of the names that it once had.
    """
    doomed = dict(_to_forget(database, given, project) for given in unwanted)
    with database.transaction() as connection:
        released = {
            given: len(set(connection.scalars(sa.select(requests.c.job_id).where(rows))))
            for given, rows in doomed.items()
        }
        for rows in doomed.values():
            connection.execute(requests.update().where(rows).values(name=None))
    return released


def _to_forget(database: Database, given: str, project: str) -> tuple[str, sa.ColumnElement[bool]]:
    if (found := newest(database, given, project, "forget")).by_name:
        return address(found.request, project), _history(found.request)
    named = _NAMED & (requests.c.job_id == found.job_id)
    ours = named & requests.c.project.in_([project, SHARED])
    if held := database.execute(sa.select(requests).where(ours, current())):
        name = address(held[0], project)
        raise InputError(f"The name {name!r} still points to {given}. Forget that name.")
    if database.execute(sa.select(requests.c.id).where(ours)):
        return given, ours
    if theirs := database.execute(sa.select(requests.c.project).where(named)):
        raise refusal(given, theirs[0].project, project, "forget")
    raise InputError(f"{given} has no name, so there is nothing to forget.")


def _named(request: Any) -> Found:
    return Found(request.job_id, request, by_name=True)


def _history(request: Any) -> sa.ColumnElement[bool]:
    return sa.and_(requests.c.project == request.project, requests.c.name == request.name)


def _holders(database: Database, name: str) -> dict[str, Any]:
    """For each project that has this name, the request that it stands for there."""
    rows = database.execute(sa.select(requests).where(current(requests.c.name == name)))
    return {row.project: row for row in rows}


def _request_for(database: Database, job_id: str, project: str) -> Any:
    """The caller's own request before a shared one, and then a live, a named and a late one."""
    preferred = (requests.c.project == project, requests.c.project == SHARED)
    order = [key.desc() for key in (*preferred, requests.c.status == LIVE, _NAMED, requests.c.id)]
    query = sa.select(requests).where(requests.c.job_id == job_id).order_by(*order)
    return next(iter(database.execute(query.limit(1))), None)


def _unknown(database: Database, given: str, project: str) -> InputError:
    near = get_close_matches(given, [row["name"] for row in listing(database, project)], n=1)
    guess = f" Did you mean {near[0]!r}?" if near else ""
    return UnknownName(
        f"Nothing has the name or id {given!r} in {database}.{guess} "
        "`mtfarm names` lists the names."
    )


def _ids_starting(database: Database, start: str) -> list[str]:
    """At most two. Ids are hexadecimal, so they sort below the start and a "g"."""
    if not _START_OF_ID.fullmatch(start):
        return []
    matches = sa.select(jobs.c.id).where(jobs.c.id >= start, jobs.c.id < start + "g")
    return [row.id for row in database.execute(matches.limit(2))]
