"""Hierarchical translation on Multi30k, beside the phrase-based system and Moses's chart decoder.

    MTFARM_TEST_DATA=… python bench/hiero.py [quality] [speed] [--test]

For speed, both decoders have one core, the same grammar and weights, and the same pop limit.
Start-up is left out on both sides, but mtfarm's time includes its jobs and the saved file.
"""

import os
import tempfile
import time
from pathlib import Path

from decoder import compare, report, with_moses
from measure import DATA, add_parts, has_peer, options_of, unpack

import mtfarm
from mtfarm.core.translate.moses_nbest import read_nbest


def speed(system: mtfarm.System, part: str, folder: Path) -> None:
    system.save(folder / "saved")
    system.save(folder, format="moses")
    unpack(folder, "source", DATA / f"multi30k/tok/{part}.de")
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    with mtfarm.connect(folder / "home") as alone:
        copy = alone.import_model(folder / "saved", langs=system.langs)
        alone.translate(copy, ["ein hund ."]).wait()
        started = time.monotonic()
        alone.translate(copy, folder / "source").save_nbest(folder / "ours")
        seconds = time.monotonic() - started
    report("mtfarm", ours := [best.score for (best,) in read_nbest(folder / "ours")], seconds)
    if has_peer("moses"):
        theirs, decoding = with_moses([], folder, threads=1)
        weights = system.stats["weights"]  # Moses counts <s> and </s> as words and as rules.
        theirs = [s + 2 * (weights["word_penalty"] - weights["phrase_penalty"]) for s in theirs]
        report("Moses", theirs, decoding)
        compare(ours, theirs, decoding / seconds)


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("parts", nargs="*", default=["quality", "speed"])
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, mtfarm.connect(options.home) as farm:
        train, dev, test = add_parts(farm, "multi30k")
        hiero = farm.tune(farm.train_hiero(train), dev, name="hiero")
        if "quality" in options.parts:
            members = [farm.tune(farm.train_phrase(train), dev, name="phrase"), hiero]
            both = farm.combine(members, dev, name="combined")
            print(farm.evaluate([*members, both], test if options.test else dev, metrics=["bleu"]))
        if "speed" in options.parts:
            speed(hiero, "test" if options.test else "dev", Path(folder))


if __name__ == "__main__":
    main()
