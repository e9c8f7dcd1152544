"""Selecting from News Commentary for the source side of dev and test: BLEU, coverage and speed.

    MTFARM_TEST_DATA=… python bench/selection.py quality [--test] [--plot docs/selection.svg]
    MTFARM_TEST_DATA=… python bench/selection.py speed

Each selection alone trains a phrase-based system and its language model. The curve is at the first
weights, and the systems of 500,000 words are also tuned. Coverage is of the distinct bigrams of the
references, which no selection has seen.
"""

import os
import tempfile
from collections.abc import Iterable
from itertools import pairwise
from pathlib import Path

from measure import DATA, add_parts, options_of, script

import mtfarm
from mtfarm.core.select.settings import METHODS
from mtfarm.core.text.line_files import read_lines, write_lines

SIZES = 125_000, 250_000, 500_000, 1_000_000
TUNED = 500_000

SELECT = """
pool = farm.add_corpus("{0}.es", "{0}.en", langs=("es", "en"), tokenized=True)
like = farm.add_text("like.es", lang="es", tokenized=True)
farm.select(pool, like=like, words={1}).wait()
"""


def bigrams(lines: Iterable[str]) -> set[tuple[str, str]]:
    return {pair for line in lines for pair in pairwise(line.split())}


def quality(home: str, on_test: bool, plot: str | None) -> None:
    farm = mtfarm.connect(home)
    train, dev, test = add_parts(farm, "news-commentary")
    scored, curves = test if on_test else dev, {method: [] for method in METHODS}
    wanted, tuned = bigrams(scored.target), []
    for method, curve in curves.items():
        for words in SIZES:
            selection = farm.select(train, like=dev + test, method=method, words=words)
            system = farm.train_phrase(selection)
            curve.append(farm.evaluate(system, scored, metrics="bleu").rows()[0]["bleu"])
            covered = len(wanted & bigrams(selection.target)) / len(wanted)
            print(f"{method}, {selection.stats['source_words']:,} words: ", end="")
            print(f"target bigrams {covered:.3f}, untuned BLEU {curve[-1]:.2f}", flush=True)
            if words == TUNED:
                tuned.append(farm.tune(system, dev, name=method).wait())
    print(farm.evaluate(tuned[::-1], scored, metrics="bleu"))
    if plot:
        draw(curves, plot)


def draw(curves: dict[str, list[float]], path: str) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(6.4, 3.8), layout="constrained")
    for (method, curve), marker in zip(curves.items(), "os^x", strict=True):
        axes.semilogx(SIZES, curve, marker=marker, label=method)
    axes.set_xticks(SIZES, [f"{size:,}" for size in SIZES])
    axes.set(
        xlabel="Source words, selected for the source side of dev and test", ylabel="BLEU, untuned"
    )
    axes.minorticks_off()
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def speed() -> None:
    """The larger pool has ten copies, each with its lines' halves paired anew."""
    os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])
    news = DATA / "news-commentary"
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        write_lines(
            folder / "like.es",
            (x for part in ("dev", "test") for x in read_lines(news / f"{part}.es.gz")),
        )
        for lang in "es", "en":
            lines = [line.split() for line in read_lines(news / f"train.{lang}.gz")]
            for copies in 1, 10:
                pairs = (
                    pair
                    for n in range(copies)
                    for pair in zip(lines, lines[n:] + lines[:n], strict=True)
                )
                joined = (" ".join(a[: len(a) // 2] + b[len(b) // 2 :]) for a, b in pairs)
                write_lines(folder / f"{copies}.{lang}", joined)
        script(SELECT.format(1, 1000), folder, "compiling")
        for copies, words in (1, TUNED), (10, TUNED), (10, 10 * TUNED):
            cost = script(SELECT.format(copies, words), folder, f"home{copies}-{words}")
            print(f"{words:,} words from {copies * len(lines):,} pairs, with their import: {cost}")


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("what", choices=("quality", "speed"))
    parser.add_argument("--plot", help="a file for BLEU against size")
    options = parser.parse_args()
    if options.what == "speed":
        speed()
    else:
        quality(options.home, options.test, options.plot)


if __name__ == "__main__":
    main()
