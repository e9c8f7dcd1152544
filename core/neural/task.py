"""What a network is trained to do: all that the trainer knows of translation or of language."""

from collections.abc import Sequence
from typing import Protocol, TypeVar

from torch import Tensor, nn

from mtfarm.core.io.host import Host
from mtfarm.core.neural.sequences import Integers

Network = TypeVar("Network", bound=nn.Module, contravariant=True)


class Task(Protocol[Network]):
    """`batches` and `inputs` may be called from other threads."""

    #: What `validate` measures, such as "dev_bleu".
    metric: str

    @property
    def noise(self) -> float:
        """How far apart `validate` may put two networks that are equally good."""

    def batches(self, epoch: int) -> Sequence[Integers]:
        """The examples of each batch. The same epoch always gives the same batches."""

    def inputs(self, batch: Integers) -> tuple[Sequence[Tensor], int]:
        """What `loss` takes, on the host, and the number of tokens that it sums over."""

    def loss(self, network: Network, *inputs: Tensor) -> Tensor:
        """The summed loss."""

    def validate(self, network: Network, host: Host) -> float:
        """Higher is better, so a perplexity is negated. Raises `Interrupted` on request."""
