"""Loading a language model of any kind. It is JSON, in which `words` is a `Tokenizer`:

    {"engine": "ngram" or "neural", "words", "files"}
    {"engine": "mixture", "words", "members", "weights"}
    {"engine": "joint", "words", "files", "arch", "convention", "seen"}

A mixture's `weights` are `None` while they are open. In a job's traits, a mixture with a neural
member counts as neural, since that decides its queue.
"""

from functools import lru_cache
from pathlib import Path
from typing import TYPE_CHECKING

from mtfarm.core.errors import InputError
from mtfarm.core.joint.settings import ARCHITECTURES
from mtfarm.db.store import Store
from mtfarm.workers.engines import device_memory
from mtfarm.workers.job import Input, Json
from mtfarm.workers.model_cache import cached_model

if TYPE_CHECKING:
    from mtfarm.core.joint.pair_scorer import JointScorer
    from mtfarm.core.lm.interface import LanguageModel

NEURAL = "neural", "ensemble"


def joint_engine(arch: str) -> str:
    """The engine in the traits of a joint model."""
    return f"{arch} joint"


JOINT = tuple(map(joint_engine, ARCHITECTURES))


def queue_of(*models: Input) -> str:
    return "gpu" if any(model.traits.engine in NEURAL + JOINT for model in models) else "cpu"


def load_lm(lm: Json, store: Store) -> "LanguageModel":
    if lm["engine"] == "joint":
        raise InputError("A joint model needs a source. It can serve only in lms= and in rescore.")
    if lm["engine"] == "mixture":
        from mtfarm.core.lm.mixture import Mixture

        return Mixture([load_lm(member, store) for member in lm["members"]], lm["weights"])
    if lm["engine"] == "neural":
        return cached_model([lm], store, device_memory(lm, store), _neural_lm)
    return _ngram_lm(store.fetch_folder(lm["files"]))


def load_joint(model: Json, store: Store) -> "JointScorer":
    from mtfarm.core.joint.pair_scorer import JointScorer

    return cached_model([model], store, device_memory(model, store), JointScorer.load)


def _neural_lm(folder: Path) -> "LanguageModel":
    from mtfarm.core.neural.device import best_device
    from mtfarm.core.neural.language.model import NeuralLm

    return NeuralLm.load(folder, best_device())


@lru_cache(maxsize=2)
def _ngram_lm(folder: Path) -> "LanguageModel":
    from mtfarm.core.lm.query import NgramModel
    from mtfarm.core.lm.scoring import NgramScorer

    return NgramScorer(NgramModel.load(folder))
