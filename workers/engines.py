"""The engines that a system's tree can name. A new engine is a loader and a line in `ENGINES`.

A system is JSON:

    {"format", "engine", "convention", "search", "files", "seen"}

`seen` holds fingerprints of the sentences that it was trained on. A system that can be tuned also
has `weights`. A statistical one has its `lms`, and the version of the word `boundaries`. Systems
that are made of others, and other people's outputs, have no `files`: see their job kinds.
"""

import json
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar, cast

from mtfarm.core.combine.settings import ConfusionSettings, RiskSettings
from mtfarm.core.hiero.settings import ChartSettings
from mtfarm.core.io.host import Host
from mtfarm.core.io.versions import check_version
from mtfarm.core.neural import settings as neural
from mtfarm.core.phrase import settings as phrase
from mtfarm.core.rescore.settings import RescoreSettings
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.engine import Engine
from mtfarm.db.store import Store
from mtfarm.workers.job import Json, decode_fields
from mtfarm.workers.model_cache import cached_model, model_name

if TYPE_CHECKING:
    from mtfarm.core.hiero.engine import ChartDecoder
    from mtfarm.core.neural.engine import NeuralEngine, Translator
    from mtfarm.core.phrase.engine import Decoder

SYSTEM_FORMAT = 1

_HALF_PRECISIONS = "float16", "bfloat16"

#: The precision that each pretrained model's config names, by that file's hash.
_precisions: dict[str, str] = {}

_Model = TypeVar("_Model")


@dataclass(frozen=True)
class EngineKind:
    #: The dataclass of what `with_options` may change.
    search: type[Any]
    load: Callable[[Json, Store, Host], Engine] | None = None
    queue: str = "cpu"
    #: The weights that tuning leaves alone, or `None` for an engine that has no weights.
    fixed: Collection[str] | None = None
    #: What the stats call its search, if it has only one.
    decoder: str | None = None


@dataclass(frozen=True)
class _NoSettings:
    pass


def check_format(system: Json) -> None:
    check_version("this system", system["format"], SYSTEM_FORMAT)


def parts_of(system: Json) -> list[Json]:
    """What it is made of, each with its `job` and its `tree`."""
    base = [system["base"]] if "base" in system else []
    return [*base, *system.get("scorers", ()), *system.get("members", ())]


def trees_in(system: Json) -> Iterator[Json]:
    """The system, and every system under it."""
    yield system
    for part in parts_of(system):
        yield from () if "words" in part["tree"] else trees_in(part["tree"])


def load_engine(system: Json, store: Store, host: Host) -> Engine:
    check_format(system)
    if not (load := ENGINES[system["engine"]].load):
        raise TypeError(f"A system that is {system['engine']} does not decode.")
    return load(system, store, host)


def load_translator(system: Json, store: Store, host: Host) -> "Translator":
    search = decode_fields(neural.SearchSettings, system["search"])
    memory = device_memory(system, store)
    return cached_model(_networks(system), store, memory, _neural_model).using(search, host)


def loaded_name(model: Json) -> str | None:
    """The `model_name` of the neural model that a system or a scorer loads, if it loads any.

    A mixture goes by its first neural member.
    """
    if model["engine"] == "mixture":
        return next(filter(None, map(loaded_name, model["members"])), None)
    is_neural = model["engine"] in ("neural", "ensemble", "joint")
    return model_name(_networks(model)) if is_neural else None


def device_memory(model: Json, store: Store) -> int:
    """The least MiB that a neural model runs in: its weights, and as much to work in.

    Weights that are stored in half precision count double unless the search keeps them so.
    """
    if model["engine"] == "mixture":
        return sum(device_memory(member, store) for member in model["members"])
    if not loaded_name(model):
        return 0
    size, precision = 0, model.get("search", {}).get("precision")
    for tree in _networks(model):
        stored = _stored_precision(tree, store)
        widened = stored in _HALF_PRECISIONS and stored != precision
        size += sum(blob["size"] for blob in tree["files"]) * (2 if widened else 1)
    return 2 * size >> 20


def _networks(system: Json) -> list[Json]:
    return [member["tree"] for member in system["members"]] if "members" in system else [system]


def _stored_precision(tree: Json, store: Store) -> str:
    """Transformers writes it in a pretrained model's config. Our own networks are in float32."""
    for blob in tree["files"]:
        if blob["path"].endswith("/network/config.json"):
            if blob["sha256"] not in _precisions:  # A planner asks again for each shard.
                _precisions[blob["sha256"]] = json.loads(store.read(blob)).get("dtype", "float32")
            return _precisions[blob["sha256"]]
    return "float32"


def _neural_model(folder: Path, *others: Path) -> "NeuralEngine":
    from mtfarm.core.neural.engine import NeuralEngine

    return NeuralEngine(folder, others=others)


def load_decoder(system: Json, store: Store, host: Host) -> "Decoder":
    from mtfarm.core.phrase.engine import PhraseEngine

    search = decode_fields(phrase.SearchSettings, system["search"])
    return _table_model(PhraseEngine, system, store).using(system["weights"], search, host)


def load_chart_decoder(system: Json, store: Store, host: Host) -> "ChartDecoder":
    from mtfarm.core.hiero.engine import HieroEngine

    search = decode_fields(ChartSettings, system["search"])
    return _table_model(HieroEngine, system, store).using(system["weights"], search, host)


def _table_model(kind: Callable[..., _Model], system: Json, store: Store) -> _Model:
    from mtfarm.core.text.tokenizer import Tokenizer

    convention = Convention(**system["convention"])
    source = replace(Tokenizer.source(convention), version=system["boundaries"])
    target = Tokenizer.target(convention)
    for name, lm in zip(phrase.lm_features(len(system["lms"])), system["lms"], strict=True):
        target.check_fits(Tokenizer(**lm["words"]), name)
    lms = tuple(store.fetch_folder(lm["files"]) for lm in system["lms"])
    return cast(_Model, _loaded(kind, store.fetch_folder(system["files"]), lms, source, target))


@lru_cache(maxsize=2)
def _loaded(kind: Callable[..., object], *arguments: object) -> object:
    return kind(*arguments)


#: The engines whose systems are a table and language models.
STATISTICAL = ("phrase", "hiero")

ENGINES = {
    "neural": EngineKind(neural.SearchSettings, load_translator, "gpu"),
    "phrase": EngineKind(
        phrase.SearchSettings, load_decoder, fixed=phrase.FIXED_FEATURES, decoder="stack"
    ),
    "hiero": EngineKind(
        ChartSettings, load_chart_decoder, fixed=phrase.FIXED_FEATURES, decoder="chart"
    ),
    "rescored": EngineKind(RescoreSettings, fixed=phrase.FIXED_FEATURES),
    "ensemble": EngineKind(neural.SearchSettings, load_translator, "gpu"),
    "confusion": EngineKind(ConfusionSettings, fixed=()),
    "mbr": EngineKind(RiskSettings, fixed=()),
    "outputs": EngineKind(_NoSettings),
    "tool": EngineKind(_NoSettings),
}
