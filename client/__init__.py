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
    from mtfarm.core.errors import InputError as InputError
    from mtfarm.evaluation import Evaluation as Evaluation
    from mtfarm.farm import Farm as Farm
    from mtfarm.farm import connect as connect
    from mtfarm.handle import Handle as Handle
    from mtfarm.models import Alignment as Alignment
    from mtfarm.models import LanguageModel as LanguageModel
    from mtfarm.notices import JobFailed as JobFailed
    from mtfarm.products import Corpus as Corpus
    from mtfarm.products import Dropped as Dropped
    from mtfarm.products import Match as Match
    from mtfarm.products import Text as Text
    from mtfarm.review import Doubt as Doubt
    from mtfarm.review import Review as Review
    from mtfarm.system import System as System
    from mtfarm.translation import Failure as Failure
    from mtfarm.translation import Hypothesis as Hypothesis
    from mtfarm.translation import Translation as Translation
    from mtfarm.workers.tools import Tool as Tool

    __version__: str

# Loaded on first use, so that importing `mtfarm.core` brings in no database or broker.
_HOMES = {
    "connect": "farm",
    "Farm": "farm",
    "Handle": "handle",
    "Text": "products",
    "Corpus": "products",
    "Alignment": "models",
    "LanguageModel": "models",
    "System": "system",
    "Translation": "translation",
    "Dropped": "products",
    "Failure": "translation",
    "Hypothesis": "translation",
    "Match": "products",
    "Review": "review",
    "Doubt": "review",
    "Evaluation": "evaluation",
    "Tool": "workers.tools",
    "JobFailed": "notices",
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
