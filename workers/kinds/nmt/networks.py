"""What the training of every network shares: prepare on a CPU, plan on the device, then fit."""

from dataclasses import dataclass

from mtfarm.workers.job import Input, Job, Json

#: From a corpus of more tokens than this, a network can learn much in less than an epoch.
_SMALL_CORPUS = 5_000_000


@dataclass(frozen=True)
class DeviceJob(Job):
    """A GPU job of a network's training. `data` is the prepared corpus, needed only to train."""

    queue = "gpu"
    exclusive = True
    self_contained = True

    data: Input
    dev: Input


@dataclass(frozen=True)
class PlanNetwork(DeviceJob):
    """Makes the choices that depend on the device, once. They become its follower's recipe."""

    title = "planning"


@dataclass(frozen=True)
class FitNetwork(DeviceJob):
    title = "training"
    resumable = True
    rerun = "retrains"


def undertraining_warnings(stats: Json) -> list[str]:
    """A warning if the minutes ran out long before a new network could learn its corpus."""
    epochs, minutes = stats["epochs"], stats["recipe"]["minutes"]
    tokens = stats["updates"] * stats["recipe"]["batch_tokens"]
    if not minutes or epochs >= 1 or tokens >= max(epochs, 0.01) * _SMALL_CORPUS:
        return []
    return [
        f"The network's {minutes:g} minutes ran out after {epochs:.0%} of one pass over the data, "
        "so it has barely learned. Give more minutes=, or leave them out."
    ]
