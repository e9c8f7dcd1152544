"""Word alignment against eflomal and fast_align: AER, and the time for both directions.

    MTFARM_TEST_DATA=… python bench/alignment.py [hansards] [xlwa-dev] [xlwa-test] [--models]

A peer's row has the lowest AER of its symmetrizations. XL-WA is trained on its 1,352 pairs alone.
`--models` compares mtfarm's own models, with and without agreement, and runs no peer.
"""

import argparse
import tempfile
from itertools import islice, product
from pathlib import Path

import numpy as np
from measure import DATA, Race, has_peer, run, script, unpack

from mtfarm.core.align.aer import score
from mtfarm.core.align.bitext import Bitext
from mtfarm.core.align.pharaoh import read_links
from mtfarm.core.align.settings import MODELS
from mtfarm.core.align.symmetrize import BY_FORWARD, BY_REVERSE, symmetrize
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.line_files import read_lines, write_lines

SCRIPT = """
corpus = farm.add_corpus("source", "target", langs=("en", "{lang}"), tokenized=True)
farm.align(corpus, {settings}).save("links")
"""


def lay_out(name: str, folder: Path) -> tuple[str, Path]:
    """Write the two sides, with the gold pairs first. Gives the target's language and the gold."""
    if name == "hansards":
        unpack(folder, "source", DATA / "hansards/text.en.gz")
        unpack(folder, "target", DATA / "hansards/text.fr.gz")
        return "fr", DATA / "hansards/gold.links"
    parts = ["dev", "test", "train"] if name == "xlwa-dev" else ["test", "dev", "train"]
    for side, lang in [("source", "en"), ("target", "es")]:
        unpack(folder, side, *(DATA / f"xlwa-en-es/{part}.{lang}" for part in parts))
    return "es", DATA / f"xlwa-en-es/{parts[0]}.links"


def best_aer(folder: Path, gold: Path) -> str:
    """Of the files `forward` and `reverse`, over the pairs that the gold covers."""
    pairs = len(list(read_lines(gold)))
    source, target = (
        Encoded.of(line.split() for line in list(read_lines(folder / side))[:pairs])
        for side in ("source", "target")
    )
    text = Bitext(source.ids, source.starts, target.ids, target.starts)
    starts, widths = text.cell_starts(), text.lengths()[1]
    marks = np.zeros(starts[-1], np.uint8)
    for name, mark in [("forward", BY_FORWARD), ("reverse", BY_REVERSE)]:
        for pair, links in enumerate(read_links(folder / name)[:pairs]):
            for i, j in links:
                marks[starts[pair] + i * widths[pair] + j] |= mark
    methods = ["forward", "reverse", "intersection", "grow-diag", "grow-diag-final-and"]
    aer, method = min((score(symmetrize(text, marks, m), gold)["aer"], m) for m in methods)
    return f"AER {aer:.2f} by {method}"


def with_eflomal(folder: Path, lang: str, gold: Path) -> Race | None:
    script(SCRIPT.format(lang=lang, settings=""), folder, home="compiling")
    ours = script(SCRIPT.format(lang=lang, settings=""), folder)
    quality = f"AER {score(read_links(folder / 'links'), gold)['aer']:.2f}"
    print(f"  mtfarm: {quality}, {ours}")
    if not has_peer("eflomal-align"):
        return None
    files = ["-s", "source", "-t", "target", "-f", "forward", "-r", "reverse"]
    cost, aer = run(["eflomal-align", *files], folder), best_aer(folder, gold)
    print(f"  eflomal: {aer}, {cost}")
    return Race(ours.seconds, cost.seconds, (quality, aer.split()[1]))


def measure() -> Race | None:
    with tempfile.TemporaryDirectory() as name:
        return with_eflomal(Path(name), *lay_out("hansards", Path(name)))


def compare(name: str, folder: Path) -> None:
    lang, gold = lay_out(name, folder)
    print(name)
    with_eflomal(folder, lang, gold)
    if has_peer("fast_align"):
        sides = zip(read_lines(folder / "source"), read_lines(folder / "target"), strict=True)
        write_lines(folder / "pairs", (" ||| ".join(pair).lower() for pair in sides))
        command = ["fast_align", "-i", "pairs", "-d", "-o", "-v"]
        seconds = run(command, folder, stdout="forward").seconds
        seconds += run([*command, "-r"], folder, stdout="reverse").seconds
        print(f"  fast_align: {best_aer(folder, gold)}, {seconds:.1f} s")


def compare_models(name: str, folder: Path, pairs: int | None) -> None:
    lang, gold = lay_out(name, folder)
    for side in ("source", "target"):
        unpack(folder, side, folder / side, lines=pairs)
    print(name)
    write_lines(folder / "few", islice(read_lines(folder / "source"), 50))
    for model in MODELS[::2] + MODELS[-1:]:
        code = SCRIPT.format(lang=lang, settings=f"{model!r}, iterations=1")
        script(code.replace('"source", "target"', '"few", "few"'), folder, home="compiling")
    for model, agreement in product(MODELS, (True, False)):
        code = SCRIPT.format(lang=lang, settings=f"{model!r}, {agreement=}")
        cost = script(code, folder, home=f"{model}{agreement}")
        aer = score(read_links(folder / "links"), gold)["aer"]
        print(f"  {model}, {agreement=}: AER {aer:.2f}, {cost}", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sets", nargs="*", default=["hansards", "xlwa-dev"])
    parser.add_argument("--models", action="store_true")
    parser.add_argument("--pairs", type=int, help="compare the models on only the first so many")
    options = parser.parse_args()
    for name in options.sets:
        with tempfile.TemporaryDirectory() as folder:
            if options.models:
                compare_models(name, Path(folder), options.pairs)
            else:
                compare(name, Path(folder))


if __name__ == "__main__":
    main()
