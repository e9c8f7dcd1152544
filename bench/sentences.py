"""Sentence alignment of corpora that were spoiled on purpose, beside NLTK's Gale-Church.

    MTFARM_TEST_DATA=… python bench/sentences.py [quality] [speed] [--test]

Each side loses 5% of its lines, and 3% of the rest are joined to the next. A quarter of those joins
take in a third line. A pair counts only if it has exactly the right lines. NLTK gets the same
lines, in 20 parts, since it fills the whole table.
"""

import argparse
import random
import tempfile
import time
from itertools import groupby, islice, pairwise
from pathlib import Path

import mtfarm
from mtfarm.core.sentence_align.settings import PairingSettings
from mtfarm.core.text.line_files import read_lines, write_lines

CORPORA = {
    "multi30k": ("de", "en"),
    "python-docs": ("en", "es"),
    "news-commentary": ("es", "en"),
}

Bead = tuple[tuple[int, ...], tuple[int, ...]]


def spoil(
    pairs: list, seed: int = 1, gap: range = range(0), triples: float = 0.25
) -> tuple[list, list, set[Bead]]:
    """Both sides' lines, and the right pairs of their numbers. The target also lacks `gap`."""
    chance, sides, owners = random.Random(seed), ([], []), ({}, {})
    for n, pair in enumerate(pairs):
        for side, lines in enumerate(sides):
            if chance.random() < 0.05 or (side and n in gap):
                continue
            held = sum(owners[side].get(n - back) == len(lines) - 1 for back in (1, 2, 3))
            if chance.random() < (0, 0.03, triples, 0)[held] and n - 1 in owners[side]:
                lines[-1] += " " + pair[side]
            else:
                lines.append(pair[side])
            owners[side][n] = len(lines) - 1
    beads: list[tuple[set, set]] = []
    for n in sorted(owners[0].keys() & owners[1].keys()):
        i, j = owners[0][n], owners[1][n]
        if not beads or not (i in beads[-1][0] or j in beads[-1][1]):
            beads.append((set(), set()))
        beads[-1][0].add(i), beads[-1][1].add(j)
    return *sides, {(tuple(sorted(a)), tuple(sorted(b))) for a, b in beads}


def found_in(corpus: mtfarm.Corpus) -> set[Bead]:
    beads, i, j = set(), 0, 0
    for match in corpus.matches:
        ends = i + len(match.source), j + len(match.target)
        if match.confidence >= PairingSettings.min_confidence:
            beads.add((tuple(range(i, ends[0])), tuple(range(j, ends[1]))))
        i, j = ends
    return beads


def by_nltk(source: list[str], target: list[str], gold: set[Bead]) -> set[Bead]:
    from nltk.translate.gale_church import align_blocks

    cuts = [(a[0], b[0]) for a, b in sorted(gold)[len(gold) // 20 :: len(gold) // 20]]
    beads, cuts = set(), [(0, 0), *cuts, (len(source), len(target))]
    for (i, j), (end, last) in pairwise(cuts):
        links = align_blocks(list(map(len, source[i:end])), list(map(len, target[j:last])))
        rows = [
            (a, tuple(j + b for _, b in own)) for a, own in groupby(sorted(links), lambda x: x[0])
        ]
        beads |= {(tuple(i + a for a, _ in own), b) for b, own in groupby(rows, lambda x: x[1])}
    return beads


def scored(found: set[Bead], gold: set[Bead]) -> str:
    right = len(found & gold)
    return f"precision {right / len(found):.3f}, recall {right / len(gold):.3f}"


def read(data: Path, name: str, part: str, lines: int | None = None) -> list:
    files = (next((data / name).glob(f"{part}.{lang}*")) for lang in CORPORA[name])
    return [p for p in islice(zip(*map(read_lines, files), strict=True), lines) if all(p)]


def main() -> None:
    from measure import DATA  # The tests import this module, and may have no data.

    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=["quality", "speed"])
    parser.add_argument("--test", action="store_true", help="spoil the test sets, not dev")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder, mtfarm.connect(Path(folder, "home")) as farm:

        def align(name: str, source: list[str], target: list[str]) -> set[Bead]:
            write_lines(ours := Path(folder, "source"), source)
            write_lines(theirs := Path(folder, "target"), target)
            return found_in(farm.align_sentences(ours, theirs, langs=CORPORA[name], split=False))

        for name in CORPORA:
            *sides, gold = spoil(read(DATA, name, "test" if options.test else "dev"))
            print(f"{name}: {scored(align(name, *sides), gold)}", flush=True)
            if "quality" in options.parts:
                print(f"  NLTK: {scored(by_nltk(*sides, gold), gold)}", flush=True)
        pairs = read(DATA, "news-commentary", "train", 109_000)
        for gap in (0, 3000) if "speed" in options.parts else ():
            *sides, gold = spoil(pairs, gap=range(40_000, 40_000 + gap))
            started = time.monotonic()
            found = align("news-commentary", *sides)
            seconds = time.monotonic() - started
            print(
                f"{len(sides[0]):,} lines, a gap of {gap:,}: {scored(found, gold)}, {seconds:.1f} s"
            )


if __name__ == "__main__":
    main()
