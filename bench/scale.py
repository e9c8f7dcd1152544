"""Time and memory of each statistical stage, on five million pairs and on a tenth of them.

    MTFARM_TEST_DATA=… python bench/scale.py [--pairs 5000000] [--folder build/scale]

The corpus is News Commentary over and over. Each copy pairs the halves of the sentences anew, and
respells a share of the rare words, so the vocabulary and the n-grams keep growing. The phrase table
is of a fifth of the pairs. The folder needs about 60 GB.
"""

import argparse
import shutil
import string
import zlib
from collections import Counter
from collections.abc import Iterator
from itertools import count, islice
from pathlib import Path

from measure import DATA, compile_kernels, script

from mtfarm.core.text.line_files import read_lines, write_lines

NEWS = DATA / "news-commentary"

ADD = "farm.add_corpus('{0}.es', '{0}.en', langs=('es', 'en'), tokenized=True, name='{0}')"
STAGES = {
    "import": ADD.format("corpus"),
    "clean": "farm.clean(farm.get('corpus'), name='clean')",
    "select": f"""like = farm.add_text('{NEWS}/dev.es.gz', lang='es', tokenized=True)
farm.select(clean := farm.get('clean'), like=like, words=clean.stats['source_words'] // 20)""",
    "align": "farm.align(farm.get('clean'))",
    "language model": "farm.train_lm(farm.get('clean').target)",
    "phrase table of a fifth": f"farm.train_phrase({ADD.format('fifth')})",
}


def varied(file: Path) -> Iterator[str]:
    lines = [line.split() for line in read_lines(file)]
    rare = [word for word, n in Counter(w for line in lines for w in line).items() if n <= 3]
    for copy in count():
        ending = string.ascii_lowercase[copy % 26] * (1 + copy // 26)
        new = {w: w + ending for w in rare if copy and zlib.crc32(f"{w}{copy}".encode()) % 2}
        for first, second in zip(lines, lines[copy:] + lines[:copy], strict=True):
            words = first[: len(first) // 2] + second[len(second) // 2 :]
            yield " ".join([new.get(word, word) for word in words])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--pairs", type=int, default=5_000_000)
    parser.add_argument("--folder", type=Path, default=Path("build/scale"))
    options = parser.parse_args()
    (folder := options.folder).mkdir(parents=True)
    compile_kernels(folder)
    seconds: dict[str, float] = {}
    for pairs in (options.pairs // 10, options.pairs):
        for lang in ("es", "en"):
            lines = varied(NEWS / f"train.{lang}.gz")
            write_lines(whole := folder / f"corpus.{lang}", islice(lines, pairs))
            write_lines(folder / f"fifth.{lang}", islice(read_lines(whole), pairs // 5))
        words = {word for line in read_lines(whole) for word in line.split()}
        print(f"{pairs:,} pairs, with {len(words):,} distinct English words", flush=True)
        for stage, code in STAGES.items():
            cost = script(f"{code}.wait()", folder)
            growth = cost.seconds / seconds.setdefault(stage, cost.seconds)
            print(f"  {stage}: {cost}; {growth:.1f} times the tenth's time", flush=True)
        shutil.rmtree(folder / "home")
    shutil.rmtree(folder)


if __name__ == "__main__":
    main()
