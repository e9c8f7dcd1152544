"""What becomes of a request that needs a trained network whose files were lost.

If the files are back, it is used. If the request is the call that trains it, it is trained again.
A request that only reads it is refused.
"""

import logging
from collections.abc import Collection

from mtfarm.db import losses, views
from mtfarm.db.database import Database
from mtfarm.db.networks import explain_loss
from mtfarm.db.store import Store, blobs_in
from mtfarm.notices import JobRefusedError

log = logging.getLogger("mtfarm")


class Recovery:
    def __init__(self, database: Database, store: Store) -> None:
        self._database, self._store = database, store
        #: The subject of each network that the request may train again, by its id.
        self.retrain: dict[str, str] = {}

    def settle(self, lost: Collection[str], read: Collection[str]) -> list[str]:
        """Decide for these networks, given the jobs that the request reads.

        Returns the jobs whose files are back.
        """
        networks = [views.job(self._database, job_id) for job_id in sorted(lost)]
        if back := [network.result for network in networks if self._store.holds(network.result)]:
            holders = losses.holders(self._database, [blob["path"] for blob in blobs_in(back)])
            return [i for i in holders if self._store.holds(views.job(self._database, i).result)]
        only_read = views.ancestry(self._database, read)
        for network in networks:
            if network.id in only_read:
                message = explain_loss(network)
                raise JobRefusedError(message, job_id=network.id, cause=message)
            self.retrain[network.id] = network.subject
        return []

    def announce(self) -> None:
        for job_id, subject in self.retrain.items():
            log.warning(
                "The files of the network %s (%s) are gone, so it is being trained again.",
                *(job_id[:8], subject),
            )
