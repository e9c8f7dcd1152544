"""The calls of `Farm` that find results and describe them. None of them runs a job."""

import builtins
from collections.abc import Sequence
from datetime import date, datetime, time, timedelta
from typing import Any

from mtfarm.calls import Calls
from mtfarm.calls.arguments import check_handle, language_pair, listed
from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice
from mtfarm.core.text.languages import parse_language, same_language
from mtfarm.db import names, results
from mtfarm.handles.descriptions import dated, describe
from mtfarm.handles.handle import Handle
from mtfarm.handles.pair_names import pair_named

Rows = builtins.list[dict[str, Any]]

_ROWS = ("corpus", "text", "system", "lm", "alignment", "translation", "score")

#: The kinds of row that each `kind=` finds.
KINDS = {"model": ("system", "lm", "alignment"), "evaluation": ("score",)}
KINDS |= {kind: (kind,) for kind in _ROWS}


class CatalogueCalls(Calls):
    def names(self) -> Rows:
        """A dict for each `name` that `get` takes, with `product`, `id`, `status`, `project`."""
        return self._checked(names.listing(self._session.database, self._session.settings.project))

    def list(
        self,
        *,
        kind: str | Sequence[str] = ("corpus", "text", "model", "score"),
        lang: str | None = None,
        langs: tuple[str, str] | None = None,
        owner: str | None = None,
        since: str | date | None = None,
        until: str | date | None = None,
    ) -> Rows:
        """A dict for each finished corpus, model and score of every project, the oldest first.

        `lang` is either side's language, and `langs` a direction. `owner` is a login or a project.
        `since` and `until` are days such as "2026-03-01", which count whole, or moments.
        """
        for each in listed(kind):
            check_choice("kind", each, KINDS)
        kinds = {row for each in listed(kind) for row in KINDS[each]}
        either, pair = lang and parse_language(lang), langs and language_pair(langs)
        search = results.Search(owner, _moment("since", since), _moment("until", until, end=True))
        labels = results.Labels(database := self._session.database, self._session.settings.project)

        def speaks(row: dict[str, Any]) -> bool:
            return any(map(fits, row.get("pairs", [row["langs"]])))

        def fits(found: Sequence[str]) -> bool:
            if pair and not (len(found) == 2 and all(map(_is_language, found, pair))):
                return False
            return not either or any(_is_language(each, either) for each in found)

        products = filter(speaks, results.products(database, labels, kinds, search))
        scores = filter(
            speaks, results.scores(database, labels, search) if "score" in kinds else ()
        )
        rows = [*self._checked([*products]), *scores]
        return [dated(row) for row in sorted(rows, key=lambda row: row["date"])]

    def show(self, job: Handle | str) -> dict[str, Any]:
        """What a result is: its settings, source files, inputs, scores and machine time.

        `job` is a handle, a name or an id.
        """
        session = self._session
        if isinstance(job, Handle):
            check_handle(session, "job", job, Handle)
            return describe(session, job.id)
        try:
            job_id = names.resolve(session.database, str(job), session.settings.project).job_id
        except names.UnknownName as unknown:
            job_id = pair_named(session, str(job), unknown).id
        return describe(session, job_id)

    def _checked(self, rows: Rows) -> Rows:
        """With each `status` as it stands. A bucket is too slow to be searched for lost files."""
        look = bool(rows and self._session.store.folder)
        return [row | {"status": self._session.status(row["id"], look=look)} for row in rows]


def _is_language(found: str, wanted: str) -> bool:
    """`pt` finds `pt-BR` and `zh` finds `zh-Hant`, but `pt-PT` does not find `pt-BR`."""
    return f"{found}-".startswith(f"{wanted}-") or (
        "-" not in found and same_language(found, wanted)
    )


def _moment(argument: str, given: str | date | None, *, end: bool = False) -> float | None:
    """A moment in seconds since 1970. A day gives its start or its `end`, in local time."""
    if given is None:
        return None
    try:
        if isinstance(given, str):
            given = (date if len(given) <= len("2026-03-01") else datetime).fromisoformat(given)
        if isinstance(given, datetime):
            return given.timestamp() + end  # Dates are shown to the second.
        return datetime.combine(given + timedelta(days=end), time()).timestamp()
    except (ValueError, TypeError, OverflowError):
        raise InputError(
            f"{argument} must be a day such as 2026-03-01, or a moment such as 2026-03-01T14:30, "
            f"not {given!r:.80}."
        ) from None
