"""What `clean` drops from real corpora, how long it takes, and how much planted noise it finds.

MTFARM_TEST_DATA=… python bench/cleaning.py
"""

import tempfile
import time
from itertools import islice
from pathlib import Path

from measure import CORPORA, DATA, add_parts

import mtfarm
from mtfarm.core.text.line_files import read_lines, write_lines

#: Real text to put in the place of Spanish.
NOISE = {"English": "multi30k/dev.en", "German": "multi30k/dev.de", "French": "hansards/text.fr.gz"}
PLANTED = 1000


def main() -> None:
    with tempfile.TemporaryDirectory() as folder, mtfarm.connect(folder) as farm:
        for name in CORPORA:
            corpus, started = add_parts(farm, name)[0], time.monotonic()
            dropped = farm.clean(corpus).stats["dropped"]
            seconds = time.monotonic() - started
            print(f"{name}, {corpus.stats['lines']:,} pairs, {seconds:.0f} s: {dropped}")
        source = Path(folder, "source.en")
        write_lines(source, islice(read_lines(DATA / "python-docs/dev.en"), PLANTED))
        for language, file in NOISE.items():
            write_lines(target := Path(folder, language), islice(read_lines(DATA / file), PLANTED))
            corpus = farm.add_corpus(source, target, langs=("en", "es"))
            corpus += add_parts(farm, "python-docs")[2]
            dropped = farm.clean(corpus, max_ratio=None).dropped
            found = sum(
                pair.line <= PLANTED and pair.reason == "wrong_language" for pair in dropped
            )
            print(f"{language} for Spanish: {found / PLANTED:.1%} found")


if __name__ == "__main__":
    main()
