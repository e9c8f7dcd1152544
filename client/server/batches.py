"""The queue of one loaded system, which translates the requests that arrive together as one batch.

All of it runs in the event loop, except for the translating, which has a thread of its own.
"""

import asyncio
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from typing import NamedTuple

from mtfarm.server.metrics import Metrics
from mtfarm.server.refusals import QUEUE_CHARS, QUEUE_SEGMENTS, busy, failure

#: A batch closes at either size, so that a short request never waits long behind a long one.
BATCH_SEGMENTS = 128
BATCH_CHARS = 20_000

#: How long a batch waits for the clients of the last one, who are likely to ask again at once.
GATHER_SECONDS = 0.01


class Answer(NamedTuple):
    """A translation with its alternatives after it, and the reasons for any faults in the first."""

    texts: Sequence[str]
    faults: Sequence[str] = ()


@dataclass(eq=False)
class _Order:
    lines: Sequence[str]
    nbest: int
    done: asyncio.Future[list[Answer]]
    answers: list[Answer] = field(default_factory=list)


#: The lines that each order has in a batch.
_Batch = dict[_Order, list[str]]


class Batcher:
    def __init__(self, run: Callable[[list[str], int], list[Answer]], metrics: Metrics) -> None:
        self._run, self._metrics = run, metrics
        self._thread = ThreadPoolExecutor(1, "translator")
        self._orders = deque[_Order]()
        self._segments = self._chars = 0
        self._arrival = asyncio.Event()
        self._worker: asyncio.Task[None] | None = None
        #: How many clients were being served when the last batch ended, and until when to wait.
        self._expected, self._deadline = 0, 0.0

    @property
    def is_full(self) -> bool:
        return self._segments >= QUEUE_SEGMENTS or self._chars >= QUEUE_CHARS

    async def translate(self, lines: Sequence[str], nbest: int) -> list[Answer]:
        if not lines:
            return []
        if self.is_full:
            raise busy()
        order = _Order(lines, nbest, asyncio.get_running_loop().create_future())
        self._orders.append(order)
        self._count(lines, 1)
        self._arrival.set()
        if not self._worker or self._worker.done():
            self._worker = asyncio.create_task(self._work())
        try:
            return await asyncio.shield(order.done)
        finally:
            self._count(lines, -1)

    def _count(self, lines: Sequence[str], sign: int) -> None:
        self._segments += sign * len(lines)
        self._chars += sign * sum(map(len, lines))
        self._metrics.waiting.inc(sign * len(lines))

    async def _work(self) -> None:
        while self._orders:
            await self._gather()
            await self._answer(batch := self._next_batch())
            self._expected = len(batch) + len(self._orders)
            self._deadline = asyncio.get_running_loop().time() + GATHER_SECONDS
            self._orders.extend(order for order in batch if not order.done.done())

    async def _gather(self) -> None:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(self._deadline):
                while len(self._orders) < self._expected and self._segments < BATCH_SEGMENTS:
                    self._arrival.clear()
                    await self._arrival.wait()

    def _next_batch(self) -> _Batch:
        """Take a line in turn from each order that wants as many alternatives as the oldest."""
        batch: _Batch = {}
        turns = deque(order for order in self._orders if order.nbest == self._orders[0].nbest)
        segments = chars = 0
        while turns and segments < BATCH_SEGMENTS and chars < BATCH_CHARS:
            taken = batch.setdefault(order := turns.popleft(), [])
            taken.append(order.lines[len(order.answers) + len(taken)])
            segments, chars = segments + 1, chars + len(taken[-1])
            if len(order.answers) + len(taken) < len(order.lines):
                turns.append(order)
        self._orders = deque(order for order in self._orders if order not in batch)
        return batch

    async def _answer(self, batch: _Batch) -> None:
        """If a batch fails, each of its orders is tried alone, so that only the culprit fails."""
        first, lines = next(iter(batch)), [line for own in batch.values() for line in own]
        try:
            answers = await asyncio.wrap_future(self._thread.submit(self._run, lines, first.nbest))
        except Exception as error:
            if len(batch) == 1:
                first.done.set_exception(failure(error))
            else:
                for order, own in batch.items():
                    await self._answer({order: own})
            return
        self._metrics.batches.observe(len(lines))
        self._metrics.faults.inc(sum(bool(answer.faults) for answer in answers))
        for order, own in batch.items():
            order.answers += answers[: len(own)]
            del answers[: len(own)]
            if len(order.answers) == len(order.lines):
                order.done.set_result(order.answers)
