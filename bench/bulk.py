"""Bulk neural translation through the farm beside bare CTranslate2, and again after a small edit.

    MTFARM_TEST_DATA=… python bench/bulk.py [--lines 40000] [--size mini]

The lines are Multi30k's sources, made distinct by swapping their ends. Runners are warm, and the
bare loop has loaded its model. Both sides read text and write text. A shared machine's speed
drifts, so the lines go in blocks, of which the bare loop takes half before the farm and half after.
"""

import argparse
import tempfile
import time
from itertools import count, islice
from pathlib import Path

from measure import DATA, SMALL_NMT, Race

import mtfarm
from mtfarm.core.neural.ctranslate import FastSearch
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.text.line_files import read_lines, write_lines

BLOCK = 10_000


def distinct(lines: int) -> list[str]:
    rows = [line.split() for line in read_lines(DATA / "multi30k/train.de.gz")]
    mixed = (
        " ".join(words[:-2] + rows[(n + shift) % len(rows)][-2:])
        for shift in count(time.time_ns() % 20_000)
        for n, words in enumerate(rows)
    )
    return list(dict.fromkeys(islice(mixed, 2 * lines)))[:lines]


def bare(folder: Path, lines: list[str], source: Path, output: Path) -> float:
    """The same weights, precision and beam, with a translator on each core."""
    model = NeuralEngine(folder).model
    translator, pieces = FastSearch(model, "int8")._translator, model.vocabulary
    write_lines(source, lines)
    started = time.monotonic()
    tokens = (list(map(str, pieces.encode(line))) for line in read_lines(source))
    results = translator.translate_iterable(tokens, max_batch_size=32, beam_size=5)
    write_lines(output, (pieces.decode(map(int, result.hypotheses[0])) for result in results))
    return time.monotonic() - started


def trained(farm: mtfarm.Farm, size: str) -> mtfarm.System:
    files = (
        [next(DATA.glob(f"multi30k/{part}.{lang}*")) for lang in ("de", "en")]
        for part in ("train", "dev")
    )
    corpora = (farm.add_corpus(*sides, langs=("de", "en")) for sides in files)
    return farm.train_nmt(*corpora, updates=1000, **SMALL_NMT | {"size": size})


def measure(lines: int = 40_000, size: str = "mini", home: str = "build/bench") -> Race:
    with tempfile.TemporaryDirectory() as name, mtfarm.connect(home) as farm:
        source, output = Path(name, "source"), Path(name, "output")
        system = trained(farm, size)
        system.save(saved := Path(name, "system"))
        model = next(saved.glob("*/weights.safetensors")).parent

        def timed(texts: list[str]) -> float:
            write_lines(source, texts)
            started = time.monotonic()
            farm.translate(system, source).save(output)
            return time.monotonic() - started

        timed((texts := distinct(lines + 12_000))[:2000])
        small, texts = texts[2000:12_000], texts[12_000:]
        first, again = timed(small), timed([*small[:700], "Ein Hund bellt.", *small[701:]])
        print(f"10,000 lines: {first:.2f} s. With one changed: {again:.2f} s")
        ours = theirs = same = 0.0
        for start in range(0, lines, BLOCK):
            block, half = texts[start : start + BLOCK], BLOCK // 2
            theirs += bare(model, block[:half], source, output)
            found = list(read_lines(output))
            ours += timed(block)
            same += 2 * sum(map(str.__eq__, found, read_lines(output))) / lines
            theirs += bare(model, block[half:], source, output)
    print(f"Lines a second: {lines / ours:,.0f} through the farm, and {lines / theirs:,.0f} bare")
    return Race(ours, theirs, (f"{same:.0%} of lines the same", ""))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, argument_default=argparse.SUPPRESS)
    parser.add_argument("--lines", type=int, help=f"a multiple of {BLOCK}")
    parser.add_argument("--size", help="of the network")
    parser.add_argument("--home", help="finished jobs there are not rerun")
    print(measure(**vars(parser.parse_args())))
