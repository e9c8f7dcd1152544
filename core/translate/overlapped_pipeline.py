"""The pipeline for an engine on a GPU, where text processing overlaps the search.

The lines go in blocks. While the caller's thread searches one block, a second thread prepares the
next and finishes the last. That thread calls only the engine's `lacks`, `familiarity` and `fits`,
in which a neural engine also encodes the sentence for the search.
"""

import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import accumulate, chain, pairwise

from mtfarm.core.io.host import Host
from mtfarm.core.io.inner_host import Quiet
from mtfarm.core.translate.pipeline import Pipeline, TranslatedLine

#: The fewest lines in a block, unless there is only one.
BLOCK_LINES = 2_000

#: Seconds for which the second thread may keep Python's lock from the search, which gives the lock
#: up at each call of PyTorch. The usual 5 ms would leave the GPU waiting.
_SWITCH_INTERVAL = 1e-4


class BlockHost(Quiet):
    """The engine's host, which reports the progress within a block as that of all the lines."""

    def __init__(self, host: Host) -> None:
        super().__init__(lambda: host.threads, lambda: host.stopping)
        self._host = host
        #: The shares of the work at which the present block starts and ends.
        self.span = 0.0, 1.0
        self._reached = 0.0

    def progress(self, done: float, total: float, note: str = "") -> None:
        start, end = self.span
        self._reached = max(self._reached, start + (end - start) * (done / total if total else 0))
        self._host.progress(self._reached, 1, note)


def translate_overlapped(
    pipeline: Pipeline, lines: Sequence[str], host: BlockHost
) -> list[TranslatedLine]:
    """What `translate_lines` gives. The pipeline's engine reports to `host`."""
    if (count := len(lines) // BLOCK_LINES) < 2:
        return pipeline.translate(lines)
    # With lines of like length in each block, batches have as little padding as without blocks.
    order = sorted(range(len(lines)), key=lambda number: len(lines[number]))
    bounds = pairwise(len(lines) * n // count for n in range(count + 1))
    texts = [[lines[number] for number in order[start:end]] for start, end in bounds]
    work = list(accumulate((sum(map(len, text)) + 1 for text in texts), initial=0))

    blocks, finishing = [], []
    with _second_thread() as thread:
        prepared = thread.submit(pipeline.prepare, texts[0])
        for n in range(count):
            block = prepared.result()
            if n + 1 < count:
                prepared = thread.submit(pipeline.prepare, texts[n + 1])
            host.span = work[n] / work[-1], work[n + 1] / work[-1]
            pipeline.search(block)
            blocks.append(block)
            finishing.append(thread.submit(pipeline.finish, block))
        for finished in finishing:
            finished.result()
    pipeline.retry()
    found = dict(zip(order, chain.from_iterable(map(pipeline.results, blocks)), strict=True))
    return [found[number] for number in range(len(lines))]


@contextmanager
def _second_thread() -> Iterator[ThreadPoolExecutor]:
    usual, thread = sys.getswitchinterval(), ThreadPoolExecutor(1, "text")
    sys.setswitchinterval(_SWITCH_INTERVAL)
    try:
        yield thread
    finally:
        thread.shutdown(cancel_futures=True)
        sys.setswitchinterval(usual)
