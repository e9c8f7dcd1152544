"""The call of `Farm` that trains or fine-tunes a neural system."""

from typing import Any

from mtfarm.calls import Calls
from mtfarm.calls.arguments import (
    check_handle,
    check_match,
    lists_settings,
    ref_of,
    settings_from,
)
from mtfarm.core.errors import InputError
from mtfarm.core.neural.pretrained import check_lora
from mtfarm.core.neural.settings import TrainSettings
from mtfarm.handles.corpora import Corpus
from mtfarm.handles.system import System
from mtfarm.workers.kinds.nmt.training import neural_system
from mtfarm.workers.runtime import machine


class NeuralCalls(Calls):
    @lists_settings(TrainSettings)
    def train_nmt(
        self,
        corpus: Corpus,
        dev: Corpus,
        *,
        init: System | None = None,
        name: str | None = None,
        priority: int = 0,
        **settings: Any,
    ) -> System:
        """Train a neural system, or fine-tune the one in `init`.

        The main settings are `arch=`, `size=`, `units=`, `seed=`, `gpus=`, `nodes=`, and one of
        `minutes=` and `updates=`. With neither of those, training stops when dev BLEU does.
        """
        training = settings_from(TrainSettings, settings)
        check_handle(self._session, "corpus", corpus, Corpus)
        check_handle(self._session, "dev", dev, Corpus)
        check_match(corpus, dev)
        if init is not None:
            check_handle(self._session, "init", init, System)
            init = init._to_fine_tune(corpus)
            for kept in settings.keys() & {"arch", "units", "vocabulary_size"}:
                raise InputError(f"Fine-tuning keeps the {kept} of init, so leave {kept}= out.")
        else:  # Only a worker can tell what an `init` is, since it may not be trained yet.
            check_lora(training.lora, pretrained=False)
        if training.nodes > 1 and self._session.settings.home:
            raise InputError(
                f"nodes={training.nodes} needs that many workers of a shared farm, and this farm "
                "is local. For several GPUs of this machine, use gpus=."
            )
        if training.gpus > 1 and self._session.settings.home:
            machine.check_devices(training.gpus)
        job = neural_system(corpus._ref, dev._ref, training, ref_of(init))
        model = f"{init._label} tuned" if init else training.arch
        return System._ask(self._session, job, f"{model} on {corpus._label}", name, priority)
