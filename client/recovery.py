"""What a client does about results whose files are lost, and about cancelled trainings.

Most are simply made again. A trained network is used again if its files are back, and trained again
if the request is the call that trains it. A request that only reads it is refused.
"""

import logging
from collections.abc import Callable, Collection
from functools import partial
from typing import Any, TypeVar

from mtfarm.db import losses, views
from mtfarm.db.database import Database
from mtfarm.db.graph import Graph
from mtfarm.db.networks import cancelled_under, explain_loss
from mtfarm.db.requests import NetworksLost
from mtfarm.db.store import Store, blobs_in
from mtfarm.report.notices import JobRefusedError

log = logging.getLogger("mtfarm")

_T = TypeVar("_T")


class Recovery:
    """`change` applies a function to the graph, in one transaction."""

    def __init__(self, database: Database, store: Store, change: Callable[..., Any]) -> None:
        self._database, self._store, self._change = database, store, change

    def mark_missing(self, result: Any) -> list[str]:
        """Find the files that a result lacks, and mark every job that has them as lost."""
        if missing := list(self._store.missing(result)):
            if not self._store.in_home:
                losses.check_store(self._database, self._store)
            self._change(partial(Graph.lose, ids=losses.holders(self._database, missing)))
        return missing

    def check(self, job_id: str) -> None:
        """Look for the files of a job's result, if it has one, before it is asked for."""
        for result, _ in views.outcomes(self._database, [job_id]).values():
            self.mark_missing(result)

    def refuse_cancelled(self, read: Collection[str]) -> None:
        """Refuse to build on a cancelled training, which would resume it without a word."""
        for job in cancelled_under(self._database, read) if read else ():
            message = (
                f"The training {job.id[:8]} ({job.subject}) was cancelled. To resume it, repeat "
                f"its call, or run `mtfarm retry {job.id[:8]}`."
            )
            raise JobRefusedError(message, job_id=job.id, cause="cancelled")

    def request(
        self, ask: Callable[[Collection[str]], _T], read: Callable[[], Collection[str]]
    ) -> _T:
        """Call `ask` with the networks that it may train again. `read` gives the jobs it reads."""
        retrain: dict[str, str] = {}
        while True:
            try:
                answer = ask(retrain)
                break
            except NetworksLost as lost:
                networks = [views.job(self._database, job_id) for job_id in sorted(lost.ids)]
            if not self._find_restored(networks):
                self._refuse_readers(networks, read())
                retrain |= {network.id: network.subject for network in networks}
        for job_id, subject in retrain.items():
            title = f"{job_id[:8]} ({subject})"
            log.warning("The files of the network %s are gone, so it is trained again.", title)
        return answer

    def _find_restored(self, networks: list[Any]) -> bool:
        """Whether any of them has its files again. The jobs that share those are then found too."""
        back = [network.result for network in networks if self._store.holds(network.result)]
        holders = losses.holders(self._database, [blob["path"] for blob in blobs_in(back)])
        if whole := [i for i in holders if self._store.holds(views.job(self._database, i).result)]:
            self._change(partial(Graph.find, ids=whole))
        return bool(whole)

    def _refuse_readers(self, networks: list[Any], read: Collection[str]) -> None:
        only_read = views.ancestry(self._database, read)
        for network in networks:
            if network.id in only_read:
                message = explain_loss(network)
                raise JobRefusedError(message, job_id=network.id, cause=message)
