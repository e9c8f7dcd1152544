"""The engines that a system's tree can name. A new engine is a loader and a line in `ENGINES`.

A system is JSON:

    {"format", "engine", "convention", "search", "files", "seen"}

`seen` holds fingerprints of the sentences that it was trained on.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mtfarm.core.engine import Engine
from mtfarm.core.errors import InputError
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.workers.context import Context
from mtfarm.workers.job import Json, decode_fields

if TYPE_CHECKING:
    from mtfarm.core.neural.engine import NeuralEngine

SYSTEM_FORMAT = 1


@dataclass(frozen=True)
class EngineKind:
    queue: str
    #: The dataclass of what `with_options` may change.
    search: type[Any]
    load: Callable[[Json, Any, Context], Engine]


def load_engine(system: Json, context: Context) -> Engine:
    if system["format"] > SYSTEM_FORMAT:
        raise InputError("This system was made by a newer mtfarm. Upgrade mtfarm on the workers.")
    kind = ENGINES[system["engine"]]
    return kind.load(system, decode_fields(kind.search, system["search"]), context)


def _load_neural(system: Json, search: SearchSettings, context: Context) -> Engine:
    return _neural_model(context.store.fetch_folder(system["files"])).using(search, context)


@lru_cache(maxsize=1)
def _neural_model(folder: Path) -> "NeuralEngine":
    from mtfarm.core.neural.engine import NeuralEngine

    return NeuralEngine(folder)


ENGINES = {"neural": EngineKind("gpu", SearchSettings, _load_neural)}
