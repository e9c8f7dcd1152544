"""The metrics that users can name. This module loads none of them, so a client can read it.

To add a metric, write a subclass of `Metric` in a file of its own, and add its line to `METRICS`.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from pkgutil import resolve_name
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from mtfarm.core.metrics.metric import Metric


@dataclass(frozen=True)
class MetricSpec:
    #: Its name in print, and its class as `module:name`.
    title: str
    path: str
    lower_is_better: bool = False
    #: Whether `tune` offers it. A sentence's statistics must then depend on no other sentence.
    tunable: bool = True
    #: The queue of the jobs that compute it.
    queue: str = "cpu"

    @property
    def sign(self) -> int:
        """What a score is multiplied by, so that higher is better."""
        return -1 if self.lower_is_better else 1


METRICS = {
    "bleu": MetricSpec("BLEU", "mtfarm.core.metrics.bleu:Bleu"),
    "chrf": MetricSpec("chrF", "mtfarm.core.metrics.chrf:Chrf"),
    "ter": MetricSpec("TER", "mtfarm.core.metrics.ter:Ter", lower_is_better=True),
    "meteor": MetricSpec("METEOR", "mtfarm.core.metrics.meteor:Meteor", tunable=False),
    "nist": MetricSpec("NIST", "mtfarm.core.metrics.nist:Nist", tunable=False),
    "wer": MetricSpec("WER", "mtfarm.core.metrics.wer:Wer", lower_is_better=True, tunable=False),
}


def load_metric(key: str, lang: str, tokenized: bool, lowercase: bool) -> "Metric":
    metric: Metric = resolve_name(METRICS[key].path)(lang, tokenized, lowercase)
    return metric


def queue_for(keys: Iterable[str]) -> str:
    """Return the queue of a job that computes all these metrics."""
    return "gpu" if any(METRICS[key].queue == "gpu" for key in keys) else "cpu"
