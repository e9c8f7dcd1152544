"""Summing the ranks' gradients in buckets, while the backward pass goes on (Li et al. 2020).

PyTorch's DistributedDataParallel does the same, but needs every rank to finish one backward pass
for each update. Here a rank may have no share of a batch, or run out of memory halfway through a
pass and begin again, since a bucket is a copy of gradients that were complete.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import torch
import torch.distributed as dist
from torch import Tensor

from mtfarm.core.io.host import PeerLost

#: The most bytes in a bucket. A small network still has about `MIN_BUCKETS`.
BUCKET_BYTES = 25 << 20
MIN_BUCKETS = 4


@contextmanager
def reaching_peers() -> Iterator[None]:
    """Gloo reports a closed connection as a plain `RuntimeError`."""
    try:
        yield
    except torch.OutOfMemoryError:
        raise
    except RuntimeError as error:
        raise PeerLost(str(error)) from error


class Bucket:
    """Some weights' gradients, and one flat buffer in which they travel."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        self.weights = frozenset(weights)
        self._gradients = [weight.grad for weight in weights if weight.grad is not None]
        sizes = [weight.numel() for weight in weights]
        self._flat = weights[0].new_empty(sum(sizes))
        parts = torch.split(self._flat, sizes)
        self._views = [part.view_as(weight) for part, weight in zip(parts, weights, strict=True)]

    def send(self) -> None:
        torch._foreach_copy_(self._views, self._gradients)
        self._work = dist.all_reduce(self._flat, async_op=True)

    def receive(self) -> None:
        """With NCCL it is the device that waits, and not the host."""
        self._work.wait()
        torch._foreach_copy_(self._gradients, self._views)


class AllReduce:
    """Every rank must list the `weights` alike, best in the order that their gradients arrive."""

    def __init__(self, weights: Sequence[Tensor]) -> None:
        self.buckets = list(map(Bucket, _grouped(weights)))
        self._sent = 0
        self._complete: set[Tensor] | None = None
        for weight in weights:
            weight.register_post_accumulate_grad_hook(self._arrived)  # type: ignore[no-untyped-call]

    @contextmanager
    def overlapping(self) -> Iterator[None]:
        """Send each bucket as soon as it is complete, during an update's last backward pass."""
        self._complete = set()
        try:
            yield
        finally:
            self._complete = None

    def finish(self, *numbers: Tensor) -> tuple[Tensor, ...]:
        """Replace the gradients by their sums over the ranks, and return those of the numbers."""
        with reaching_peers():
            for bucket in self.buckets[self._sent :]:
                bucket.send()
            self._sent = 0
            dist.all_reduce(sums := torch.stack(numbers))
            for bucket in self.buckets:
                bucket.receive()
        return sums.unbind()

    def _arrived(self, weight: Tensor) -> None:
        if self._complete is None:
            return
        self._complete.add(weight)
        while self._sent < len(self.buckets) and self.buckets[self._sent].weights <= self._complete:
            with reaching_peers():
                self.buckets[self._sent].send()
            self._sent += 1


def _grouped(weights: Sequence[Tensor]) -> Iterator[list[Tensor]]:
    limit = min(BUCKET_BYTES, sum(weight.nbytes for weight in weights) // MIN_BUCKETS)
    group, size = list[Tensor](), 0
    for weight in weights:
        if group and size + weight.nbytes > limit:
            yield group
            group, size = [], 0
        group.append(weight)
        size += weight.nbytes
    yield group
