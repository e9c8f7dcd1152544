"""Stored language models. Each is JSON, in which `words` is a `Tokenizer`:

    {"engine": "ngram" or "neural", "words", "files"}
    {"engine": "mixture", "words", "members", "weights"}
    {"engine": "joint", "words", "files", "arch", "convention", "seen"}

A mixture's `weights` are `None` while they are open. In a job's traits, a mixture with a neural
member counts as neural, since that decides its queue, and a joint model goes by `joint_engine`.
"""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from mtfarm.core.errors import InputError
from mtfarm.core.joint.settings import ARCHITECTURES
from mtfarm.core.systems.base import ENGINES, System
from mtfarm.core.systems.network import network_memory, network_name, torch_device
from mtfarm.core.systems.runtime import Files, Json, Runtime

if TYPE_CHECKING:
    from mtfarm.core.joint.pair_scorer import JointScorer
    from mtfarm.core.lm.interface import LanguageModel
    from mtfarm.core.lm.query import NgramModel


def joint_engine(arch: str) -> str:
    """Return the engine in the traits of a joint model."""
    return f"{arch} joint"


@dataclass(frozen=True, eq=False)
class StoredLm:
    """Its name and its memory are a network's, unless a subclass says otherwise."""

    tree: Json

    @property
    def model_name(self) -> str | None:
        return network_name([self.tree])

    def device_memory(self, files: Files) -> int:
        return network_memory([self.tree], files)

    def load(self, runtime: Runtime) -> object:
        raise NotImplementedError


class JointLm(StoredLm):
    def load(self, runtime: Runtime) -> "JointScorer":
        return runtime.network(_joint, [self.tree], self.device_memory(runtime.files))


class TargetLm(StoredLm):
    """A model that needs no source."""

    def load(self, runtime: Runtime) -> "LanguageModel":
        raise NotImplementedError


class NeuralLm(TargetLm):
    def load(self, runtime: Runtime) -> "LanguageModel":
        return runtime.network(_neural, [self.tree], self.device_memory(runtime.files))


class NgramLm(TargetLm):
    model_name = None

    def device_memory(self, files: Files) -> int:
        return 0

    def load(self, runtime: Runtime) -> "LanguageModel":
        from mtfarm.core.lm.scoring import NgramScorer

        return NgramScorer(runtime.model(open_ngrams, runtime.folder(self.tree["files"])))


class MixtureLm(TargetLm):
    @property
    def model_name(self) -> str | None:
        """That of its first neural member."""
        return next(filter(None, (lm_of(lm).model_name for lm in self.tree["members"])), None)

    def device_memory(self, files: Files) -> int:
        return sum(lm_of(member).device_memory(files) for member in self.tree["members"])

    def load(self, runtime: Runtime) -> "LanguageModel":
        from mtfarm.core.lm.mixture import Mixture

        return Mixture([load_lm(lm, runtime) for lm in self.tree["members"]], self.tree["weights"])


LM_ENGINES = {"ngram": NgramLm, "neural": NeuralLm, "mixture": MixtureLm, "joint": JointLm}
LM_ENGINES |= {joint_engine(arch): JointLm for arch in ARCHITECTURES}

#: The engines in the traits of the models that can serve in a decoder.
IN_DECODERS = "ngram", joint_engine("forward")


def lm_kind(engine: str | None) -> type[StoredLm] | None:
    """Return the class of a language model that has this engine in its JSON or in its traits."""
    return LM_ENGINES.get(engine or "")


def lm_of(tree: Json) -> StoredLm:
    return LM_ENGINES[tree["engine"]](tree)


def scoring_queue(*engines: str | None) -> str:
    """Return the queue on which to score with models that have these engines in their traits."""
    neural = (
        lm_kind(e) in (NeuralLm, JointLm) or ENGINES.get(e or "", System).scores for e in engines
    )
    return "gpu" if any(neural) else "cpu"


def load_lm(tree: Json, runtime: Runtime) -> "LanguageModel":
    if not isinstance(lm := lm_of(tree), TargetLm):
        raise InputError("A joint model needs a source. It can serve only in lms= and in rescore.")
    return lm.load(runtime)


def _joint(folder: Path, device: str | None = None) -> "JointScorer":
    from mtfarm.core.joint.pair_scorer import JointScorer

    return JointScorer.load(folder, torch_device(device))


def _neural(folder: Path, device: str | None = None) -> "LanguageModel":
    from mtfarm.core.neural.language import model

    return model.NeuralLm.load(folder, torch_device(device))


def open_ngrams(folder: Path) -> "NgramModel":
    """Load an n-gram model with its words, which it would otherwise read at their first use."""
    from mtfarm.core.lm.query import NgramModel

    (model := NgramModel.load(folder)).ids_of(())
    return model
