"""Asking an engine for masked sentences, so that a failure costs only its own sentence."""

from mtfarm.core.text.marks import Pairs
from mtfarm.core.text.segments import Sentence
from mtfarm.core.translate.engine import Engine, Hypothesis
from mtfarm.core.translate.stand_ins import Reduced

#: PyTorch and CTranslate2 tell of a full or broken device only in the words of a `RuntimeError`.
_DEVICE_FAULTS = (
    *("out of memory", "outofmemory", "allocate memory", "bad_alloc", "alloc_failed"),
    *("acceleratorerror", "cuda error", "cuda failed", "cublas_status", "cudnn_status"),
)

Answer = list[Hypothesis] | Exception


class Searches:
    """An engine's n-best lists of one size. It is asked for each text once."""

    def __init__(self, engine: Engine, nbest: int) -> None:
        self._engine, self._nbest = engine, nbest
        self._answers: dict[tuple[str, Pairs], Answer] = {}

    def search(self, forms: list[Reduced]) -> None:
        """Call the engine once, for all that it has not had."""
        keys = dict.fromkeys((form.text, form.pairs) for form in forms)
        if asked := [key for key in keys if key not in self._answers]:
            self._ask(asked)

    def answers(self, forms: list[Reduced]) -> dict[Sentence, Answer]:
        """Return each sentence's answer, with its marks restored, once they have been searched."""
        return {
            form.sentence: list(map(form.restore, answer)) if isinstance(answer, list) else answer
            for form in forms
            for answer in [self._answers[form.text, form.pairs]]
        }

    def _ask(self, asked: list[tuple[str, Pairs]]) -> None:
        """If the engine raises, bisect to find the cause."""
        texts, pairs = zip(*asked, strict=True)
        try:
            lists = self._engine.translate(texts, self._nbest, pairs=pairs)
            self._answers.update(list(zip(asked, lists, strict=True)))
            return
        except Exception as error:
            if is_device_fault(error):
                raise
            if len(asked) == 1:
                self._answers[asked[0]] = error
                return
        self._ask(asked[: len(asked) // 2])
        self._ask(asked[len(asked) // 2 :])


def is_device_fault(error: Exception) -> bool:
    """Whether memory or the GPU has failed, which is no fault of any line."""
    words = repr(error).lower()
    return isinstance(error, MemoryError) or any(sign in words for sign in _DEVICE_FAULTS)
