"""The time of one sentence through a loaded system.

    MTFARM_TEST_DATA=… python bench/loaded.py [--home build/bench]

It trains a phrase-based system and, for a minute, a `micro` network on Multi30k. Each is saved and
loaded, and then given every test sentence in a call of its own.
"""

import statistics
import tempfile
import time
from pathlib import Path

from measure import CORES, SMALL_NMT, add_parts, options_of

import mtfarm


def measure(name: str, system: mtfarm.System, first: str, lines: list[str]) -> None:
    with tempfile.TemporaryDirectory() as scratch:
        system.save(folder := Path(scratch, name))
        started = time.perf_counter()
        translator = mtfarm.load(folder, device="cpu")
    translator.translate([first])
    loading, times, words = time.perf_counter() - started, [], 0
    for line in lines:
        started = time.perf_counter()
        (text,) = translator.translate([line])
        times.append(1000 * (time.perf_counter() - started))
        words += len(text.split())
    print(
        f"{name}: median {statistics.median(times):.1f} ms, 95th percentile "
        f"{statistics.quantiles(times, n=20)[-1]:.1f} ms, {words / len(lines):.1f} words a "
        f"translation. Loading and a first sentence took {loading:.1f} s."
    )


def main() -> None:
    options = options_of(__doc__).parse_args()
    with mtfarm.connect(options.home) as farm:
        train, dev, test = add_parts(farm, "multi30k")
        systems = {"phrase": farm.train_phrase(train).wait()}
        systems["micro"] = farm.train_nmt(train, dev, minutes=1, **SMALL_NMT).wait()
        first, lines = dev.source.lines()[0], test.source.lines()
        print(f"{len(lines):,} sentences, on {CORES} cores")
        for name, system in systems.items():
            measure(name, system, first, lines)


if __name__ == "__main__":
    main()
