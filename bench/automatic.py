"""Whether `train` keeps to its minutes, and what it chooses, from a corpus alone.

    MTFARM_TEST_DATA=… python bench/automatic.py multi30k [--minutes 10] [--pairs 500]

The time is from the import to the result, in a new home, with kernels already compiled.
"""

import argparse
import tempfile
import time
from pathlib import Path

from measure import CORPORA, DATA, unpack

import mtfarm


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", choices=CORPORA)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--pairs", type=int, help="use only the first so many")
    parser.add_argument("--report", help="a file for the HTML report")
    parser.add_argument("--home", help="keep the home here")
    options = parser.parse_args()
    folder, langs, form = CORPORA[options.corpus]
    if options.corpus == "multi30k":
        folder, form = "multi30k", {}  # As raw text, which is what users bring.
    with (
        tempfile.TemporaryDirectory() as name,
        mtfarm.connect(options.home or f"{name}/home") as farm,
    ):
        for lang in langs:
            file = next((DATA / folder).glob(f"train.{lang}*"))
            unpack(Path(name), f"{options.corpus}.{lang}", file, lines=options.pairs)
        started, files = time.monotonic(), (f"{name}/{options.corpus}.{lang}" for lang in langs)
        best = farm.train(farm.add_corpus(*files, langs=langs, **form), minutes=options.minutes)
        print(
            *best.stats["plan"],
            f"Done in {(time.monotonic() - started) / 60:.1f} minutes.",
            sep="\n",
        )
        for row in best.stats["candidates"]:
            print(f"  {row['name']:10} dev {row['dev_bleu']:.2f}, test {row['test_bleu']:.2f}")
        print(*best.stats["why"], sep="\n")
        if options.report:
            best.save_report(options.report)


if __name__ == "__main__":
    main()
