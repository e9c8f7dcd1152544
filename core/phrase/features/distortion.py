"""Minus the distance from the end of each source phrase to the start of the next."""

from functools import partial

from mtfarm.core.jit.kernels import step
from mtfarm.core.phrase.features.base import ContextFeature, Scorer, States, Values
from mtfarm.core.phrase.options import Options
from mtfarm.core.phrase.stacks import EMPTY, Hypotheses


class Distortion(ContextFeature):
    names = ("distortion",)
    ranks_entries = False

    def start(
        self, options: Options, hypotheses: Hypotheses, states: States, values: Values
    ) -> Scorer:
        states[EMPTY] = 0
        return partial(_extend, hypotheses, states, values)


@step
def _extend(hypotheses: Hypotheses, ends: States, values: Values, first: int, last: int) -> None:
    for n in range(first, last):
        hypothesis = hypotheses[n]
        values[0, n] = -abs(hypothesis["start"] - ends[hypothesis["previous"]])
        ends[n] = hypothesis["end"]
