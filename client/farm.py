"""Connecting to a farm, and finding what it holds. Its other calls are in `calls/`."""

from typing import Any, Self

from mtfarm.arguments import FilePath
from mtfarm.calls.adding import AddingCalls
from mtfarm.calls.automatic import AutomaticCalls
from mtfarm.calls.combining import CombiningCalls
from mtfarm.calls.external import ExternalCalls
from mtfarm.calls.neural import NeuralCalls
from mtfarm.calls.pairing import PairingCalls
from mtfarm.calls.pretrained import PretrainedCalls
from mtfarm.calls.selecting import SelectingCalls
from mtfarm.calls.statistical import StatisticalCalls
from mtfarm.calls.translating import TranslatingCalls
from mtfarm.calls.tuning import TuningCalls
from mtfarm.core.versions import check_version
from mtfarm.db import requests, views
from mtfarm.evaluation import Evaluation
from mtfarm.handle import Handle
from mtfarm.models import Alignment, LanguageModel
from mtfarm.products import Corpus, Text
from mtfarm.session import Session
from mtfarm.system import System
from mtfarm.translation import Translation
from mtfarm.workers.job import EDITION
from mtfarm.workers.settings import Settings

_HANDLES: dict[str | None, type[Handle]] = {
    "text": Text,
    "corpus": Corpus,
    "alignment": Alignment,
    "lm": LanguageModel,
    "system": System,
    "translation": Translation,
    "evaluation": Evaluation,
    None: Handle,
}


def connect(home: FilePath | None = None) -> "Farm":
    """The farm that MTFARM_DB, MTFARM_BROKER and MTFARM_STORE name, or else one on this machine.

    That one lives in `home`, which defaults to MTFARM_HOME and then to `./.mtfarm`.
    """
    return Farm(Session(Settings.load(home)))


class Farm(
    AddingCalls,
    AutomaticCalls,
    CombiningCalls,
    ExternalCalls,
    NeuralCalls,
    PairingCalls,
    PretrainedCalls,
    SelectingCalls,
    StatisticalCalls,
    TranslatingCalls,
    TuningCalls,
):
    """Get one from `connect`.

    Every call takes `name=`, by which any client can `get` the result, and `priority=`, with
    which higher numbers run first.
    """

    def __init__(self, session: Session) -> None:
        self._session = session

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        self._session.close(wait=kind is None)

    def __repr__(self) -> str:
        return f"<Farm {self._session.settings.home or self._session.database}>"

    def names(self) -> list[dict[str, Any]]:
        """A dict for each name that `get` takes, in order: `name`, `product`, `id` and `status`."""
        rows = requests.names(self._session.database)
        return [row | {"status": self._session.status(row["id"])} for row in rows]

    def get(self, name_or_id: str) -> Any:
        """The handle for a name, an id or the start of an id, from whichever client asked for it.

        A name stands for the last result that succeeded under it.
        """
        job_id, request = requests.resolve(self._session.database, str(name_or_id))
        job = views.job(self._session.database, job_id)
        check_version(repr(name_or_id), job.edition, EDITION)
        return _HANDLES[job.product]._recorded(self._session, job_id, request)
