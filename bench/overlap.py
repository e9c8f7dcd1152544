"""The text pipeline alone, and how much of it a device's search hides.

    MTFARM_TEST_DATA=… python bench/overlap.py [--rate 10000] [--calls 2000]

The lines are 10,000 of WMT's raw news, which make one full shard. No GPU is used. A stand-in
answers each sentence with itself, and sleeps for as long as a device that searches `--rate`
sentences a second would work. It does so in `--calls` naps a second, each of which gives up
Python's lock as a call of PyTorch does.
"""

import argparse
import gc
import time
from collections.abc import Callable, Sequence

from measure import DATA

from mtfarm.core.io.host import Host
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.overlapped_pipeline import BlockHost, translate_overlapped
from mtfarm.core.translate.pipeline import Pipeline


class StandIn:
    carries = Carries.PLACEHOLDERS

    def __init__(self, rate: float, calls: float) -> None:
        self.rate, self.calls = rate, calls

    def fits(self, sentence: str) -> bool:
        return True

    def translate(self, sentences: Sequence[str], nbest: int, **_: object) -> list:
        for _nap in range(round(self.calls * len(sentences) / self.rate)):
            time.sleep(1 / self.calls)
        return [[Hypothesis(sentence, 0.0, {"nmt": 0.0})] for sentence in sentences]


def least(work: Callable[[], object]) -> float:
    def seconds() -> float:
        started = time.perf_counter()
        work()
        return time.perf_counter() - started

    return min(seconds() for _ in range(5))


def main(rate: float = 10_000, calls: float = 2_000) -> None:
    gc.set_threshold(50_000)  # A runner does the same.
    files = "wmt11-systems/reference.en.gz", "wmt11-systems/source.de.gz"
    files += (
        "wmt22-systems/reference-A.en",
        "wmt22-systems/source.de",
        "wmt22-systems/reference-B.en",
    )
    lines = [line for file in files for line in read_lines(DATA / file)][:10_000]
    device = StandIn(rate, calls)

    def pipeline(engine: StandIn) -> Pipeline:
        return Pipeline(engine, Convention("en", "de"), 1, None)

    for name, work in {
        "The pipeline alone": lambda: pipeline(StandIn(rate, 0)).translate(lines),
        "The stand-in alone": lambda: device.translate(lines, 1),
        "One after the other": lambda: pipeline(device).translate(lines),
        "Overlapped": lambda: translate_overlapped(pipeline(device), lines, BlockHost(Host())),
    }.items():
        print(f"{name}: {len(lines) / least(work):,.0f} lines a second", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--rate", type=float, help="sentences that the device searches a second")
    parser.add_argument("--calls", type=float, help="calls of PyTorch in a second of the search")
    main(**vars(parser.parse_args()))
