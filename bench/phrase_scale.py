"""News Commentary es→en, lower-cased: time, memory and BLEU of a tenth of the corpus and of all.

MTFARM_TEST_DATA=… python bench/phrase_scale.py [--test] [PAIRS …]
"""

import argparse
import sys
import tempfile
from pathlib import Path

from measure import DATA, compile_kernels, run, script, unpack

PAIRS = 273_368

TRAIN = """
train, dev, test = (
    farm.add_corpus(f"{part}.es", f"{part}.en", langs=("es", "en"), tokenized=True, lowercase=True)
    for part in ("train", "dev", "test")
)
system = farm.train_phrase(train).wait()
"""

TUNE = """
stats = farm.tune(system, dev, name="tuned").stats
print(f"  {stats['entries']:,} entries, {len(stats['iterations'])} iterations,", end=" ")
print(f"dev BLEU {stats['dev_bleu']:.2f}")
"""

#: What a runner that has done its imports does before it translates with a model that is new to it.
LOAD = """
import time
import mtfarm, mtfarm.core.phrase.engine

system = mtfarm.connect("home").get("tuned")
started = time.monotonic()
system.load()
print(f"  loading the model: {time.monotonic() - started:.2f} s")
"""


def measure(folder: Path, pairs: int, test: bool) -> None:
    def show() -> None:
        print((folder / "output").read_text(), end="", flush=True)

    for lang in ("es", "en"):
        for part in ("train", "dev", "test"):
            file = DATA / f"news-commentary/{part}.{lang}.gz"
            unpack(folder, f"{part}.{lang}", file, lines=pairs if part == "train" else None)
    compile_kernels(folder)
    print(f"{pairs:,} pairs\n  training: {script(TRAIN, folder)}", flush=True)
    print(f"  tuning: {script(TRAIN + TUNE, folder)}")
    show()
    run([sys.executable, "-c", LOAD], folder)
    show()
    stored = sum(file.stat().st_size for file in (folder / "home").rglob("*"))
    print(f"  the home, with every step's output: {stored / 2**30:.1f} GiB")
    if test:
        script(TRAIN + "print(farm.evaluate(farm.get('tuned'), test, metrics='bleu'))", folder)
        show()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[PAIRS // 10, PAIRS])
    parser.add_argument("--test", action="store_true", help="score the test set as well as dev")
    options = parser.parse_args()
    for pairs in options.sizes:
        with tempfile.TemporaryDirectory() as folder:
            measure(Path(folder), pairs, options.test)


if __name__ == "__main__":
    main()
