"""Train machine-translation systems and translate in bulk, on a laptop or on a farm.

    farm = mtfarm.connect()
    train = farm.add_corpus("train.de", "train.en", langs=("de", "en"))
    dev = farm.add_corpus("dev.de", "dev.en", langs=("de", "en"))
    system = farm.train_nmt(train, dev, minutes=20)
    farm.translate(system, "news.de").save("news.en")

What this module exports is public. Everything below it is internal.
"""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mtfarm.core.documents.project.folders import Skipped as Skipped
    from mtfarm.core.errors import InputError as InputError
    from mtfarm.farm import Farm as Farm
    from mtfarm.farm import connect as connect
    from mtfarm.handles.corpora import Corpus as Corpus
    from mtfarm.handles.corpora import Dropped as Dropped
    from mtfarm.handles.corpora import Match as Match
    from mtfarm.handles.corpora import Text as Text
    from mtfarm.handles.evaluation import Evaluation as Evaluation
    from mtfarm.handles.handle import Handle as Handle
    from mtfarm.handles.models import Alignment as Alignment
    from mtfarm.handles.models import LanguageModel as LanguageModel
    from mtfarm.handles.review import Doubt as Doubt
    from mtfarm.handles.review import Review as Review
    from mtfarm.handles.system import System as System
    from mtfarm.handles.translation import Failure as Failure
    from mtfarm.handles.translation import Hypothesis as Hypothesis
    from mtfarm.handles.translation import Translation as Translation
    from mtfarm.report.notices import JobFailed as JobFailed
    from mtfarm.translator import Translator as Translator
    from mtfarm.translator import load as load
    from mtfarm.workers.tools import Tool as Tool

    __version__: str

# Loaded on first use, so that importing `mtfarm.core` brings in no database or broker.
_HOMES = {
    "connect": "farm",
    "Farm": "farm",
    "load": "translator",
    "Translator": "translator",
    "Handle": "handles.handle",
    "Text": "handles.corpora",
    "Corpus": "handles.corpora",
    "Alignment": "handles.models",
    "LanguageModel": "handles.models",
    "System": "handles.system",
    "Translation": "handles.translation",
    "Dropped": "handles.corpora",
    "Failure": "handles.translation",
    "Skipped": "core.documents.project.folders",
    "Hypothesis": "handles.translation",
    "Match": "handles.corpora",
    "Review": "handles.review",
    "Doubt": "handles.review",
    "Evaluation": "handles.evaluation",
    "Tool": "workers.tools",
    "JobFailed": "report.notices",
    "InputError": "core.errors",
}

if not TYPE_CHECKING:
    __all__ = list(_HOMES)

    def __getattr__(name: str) -> object:
        if name == "__version__":
            return import_module("importlib.metadata").version("mtfarm")
        if name not in _HOMES:
            raise AttributeError(f"module 'mtfarm' has no attribute {name!r}")
        return getattr(import_module(f"mtfarm.{_HOMES[name]}"), name)

    def __dir__() -> list[str]:
        return __all__
