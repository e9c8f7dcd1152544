"""Bulk neural translation through the farm beside bare CTranslate2, and again after a small edit.

    MTFARM_TEST_DATA=… python bench/bulk.py [--lines 100000] [--system NAME]

The lines are Multi30k's sources, made distinct by swapping their ends. Runners are warm, and the
bare loop has loaded its model. Both sides read text and write text. The bare loop translates half
of the lines before the farm and half after, since a shared machine's speed drifts.
"""

import tempfile
import time
from itertools import count, islice
from pathlib import Path

from measure import CORES, DATA, SMALL_NMT, options_of

import mtfarm
from mtfarm.core.neural.ctranslate import FastSearch
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.text.reading import read_lines, write_lines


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


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("--lines", type=int, default=100_000)
    parser.add_argument("--system", help="a German→English system of the home")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, mtfarm.connect(options.home) as farm:
        source, output = Path(name, "source"), Path(name, "output")

        def timed(lines: list[str]) -> float:
            write_lines(source, lines)
            started = time.monotonic()
            farm.translate(system, source).save(output)
            return time.monotonic() - started

        if options.system:
            system = farm.get(options.system)
        else:
            files = (
                [next(DATA.glob(f"multi30k/{p}.{x}*")) for x in ("de", "en")]
                for p in ("train", "dev")
            )
            system = farm.train_nmt(
                *(farm.add_corpus(*f, langs=("de", "en")) for f in files), updates=1000, **SMALL_NMT
            )
        lines = distinct(options.lines + 12_000)
        timed(lines[:2000])
        first, again = (
            timed(small := lines[2000:12_000]),
            timed([*small[:700], "Ein Hund bellt.", *small[701:]]),
        )
        print(
            f"10,000 lines: {first:.2f} s. With one changed: {again:.2f} s, or {again / first:.1%}"
        )
        system.save(saved := Path(name, "system"))
        model, half = next(saved.glob("*/weights.safetensors")).parent, 12_000 + options.lines // 2
        theirs = bare(model, lines[12_000:half], source, output)
        ours = timed(lines[12_000:])
        theirs += bare(model, lines[half:], source, output)
        speeds = (f"{options.lines / seconds:,.0f}" for seconds in (ours, theirs))
        print(
            "The farm: {} lines a second. Bare: {}.".format(*speeds),
            f"Ratio {theirs / ours:.2f} on {CORES} cores",
        )


if __name__ == "__main__":
    main()
