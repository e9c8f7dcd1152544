"""Connecting to a farm, and finding what it holds. Its other calls are in `calls/`."""

import logging
from typing import Any, Self

from mtfarm.calls.arguments import FilePath
from mtfarm.calls.automatic import AutomaticCalls
from mtfarm.calls.catalogue import CatalogueCalls
from mtfarm.calls.combination import CombiningCalls
from mtfarm.calls.corpora import AddingCalls
from mtfarm.calls.neural import NeuralCalls
from mtfarm.calls.pretrained import PretrainedCalls
from mtfarm.calls.selection import SelectingCalls
from mtfarm.calls.sentence_alignment import PairingCalls
from mtfarm.calls.statistical import StatisticalCalls
from mtfarm.calls.tools import ExternalCalls
from mtfarm.calls.translation import TranslatingCalls
from mtfarm.calls.tuning import TuningCalls
from mtfarm.core.io.versions import check_version
from mtfarm.db import names, views
from mtfarm.handles.corpora import Corpus, Text
from mtfarm.handles.evaluation import Evaluation
from mtfarm.handles.handle import Handle
from mtfarm.handles.models import Alignment, LanguageModel
from mtfarm.handles.pair_names import pair_named
from mtfarm.handles.system import System
from mtfarm.handles.translation import Translation
from mtfarm.session import Session
from mtfarm.workers.job import EDITION
from mtfarm.workers.runtime.settings import Settings

log = logging.getLogger("mtfarm")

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


def connect(home: FilePath | None = None, *, project: str | None = None) -> "Farm":
    """The local farm in `home`, or the shared one of MTFARM_DB, MTFARM_BROKER and MTFARM_STORE.

    With neither, it is the local farm in MTFARM_HOME or `./.mtfarm`. Names are those of `project`,
    which defaults to MTFARM_PROJECT and then, on a shared farm, to the user's login.
    """
    return Farm(Session(Settings.load(home, project)))


class Farm(
    AddingCalls,
    AutomaticCalls,
    CatalogueCalls,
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

    @property
    def project(self) -> str:
        """The project that the names which this client gives belong to."""
        return self._session.settings.project

    def get(self, name_or_id: str) -> Any:
        """The handle for a name, an id or the start of an id, from whichever client asked for it.

        A name stands for the last result that succeeded under it. Another project's is
        `project/name`, or the bare name if no third project has that too. `name:pl` and
        `name:en-pl` are one of a system's pairs, unless something has that very name.
        """
        given = str(name_or_id)
        try:
            job_id, request, by_name = names.resolve(self._session.database, given, self.project)
        except names.UnknownName as unknown:
            return pair_named(self._session, given, unknown)
        if (
            by_name
            and request.name == given
            and not names.may_change(self.project, request.project)
        ):
            log.warning("You have no name %s, so this is %s/%s.", given, request.project, given)
        job = views.job(self._session.database, job_id)
        check_version(repr(name_or_id), job.edition, EDITION)
        if job.product == "translation":  # Its warnings tell of lines that were not translated.
            self._session.unheard.add(job_id)
        return _HANDLES[job.product]._recorded(self._session, job_id, request)
