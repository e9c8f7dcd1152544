"""A memory's near matches: what they gain, what corrections gain, and the speed of the index.

    MTFARM_TEST_DATA=… python bench/matches.py [quality documents index] [--test] [--segments N]

The system is phrase-based, trained on the memory of python-docs-update alone and briefly tuned. A
line's band is that of its nearest source in the memory, by the edit similarity of lowercased words
between spaces. The index is of the memory grown as `scale.py` grows a corpus.
"""

import tempfile
import time
from itertools import groupby, islice
from pathlib import Path

import numpy as np
import sacrebleu
from measure import DATA, options_of
from rapidfuzz.distance import Levenshtein
from rapidfuzz.process import cdist
from scale import varied

import mtfarm
from mtfarm.core.systems import in_process
from mtfarm.core.systems.base import Task
from mtfarm.core.systems.guidance import with_pairs
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.similarity import compared_words
from mtfarm.core.translate.match_index import MatchIndex, write_index
from mtfarm.core.translate.settings import FUZZY

LANGS = "en", "es"
BANDS = {"0.7 or more": (0.7, 2), "0.5 to 0.7": (0.5, 0.7), "below 0.5": (0, 0.5), "all": (0, 2)}


def file_of(name: str) -> Path:
    return next((DATA / "python-docs-update").glob(f"{name}*"))


def lines_of(name: str) -> list[str]:
    return list(read_lines(file_of(name)))


def nearest(lines: list[str], sources: list[str], words) -> np.ndarray:
    """Each line's best similarity, by brute force. Each word is spelled as one character."""
    letters: dict[str, str] = {}

    def spelled(text: str) -> str:
        return "".join([letters.setdefault(word, chr(len(letters))) for word in words(text)])

    wanted, best = list(map(spelled, lines)), np.zeros(len(lines))
    for start in range(0, len(sources), 10_000):
        known = list(map(spelled, sources[start : start + 10_000]))
        scores = cdist(wanted, known, scorer=Levenshtein.normalized_similarity, score_cutoff=0.49)
        best = np.maximum(best, scores.max(1))
    return best.round(4)


def scored(texts: list[str], references: list[str], chosen) -> str:
    ours, theirs = ([side[n] for n in chosen] for side in (texts, references))
    exact = sum(map(str.__eq__, ours, theirs))
    return f"{sacrebleu.corpus_bleu(ours, [theirs]).score:.2f} BLEU and {exact} exact"


def quality(farm, plain, guided, part: str) -> None:
    sources, references = (lines_of(f"{part}.{lang}") for lang in LANGS)
    best = nearest(sources, lines_of("memory.en"), lambda text: text.lower().split())
    for name, system in ("No memory", plain), ("Near matches", guided):
        texts = farm.translate(system, sources).lines()
        for band, (low, high) in BANDS.items():
            chosen = np.flatnonzero((low <= best) & (best < high))
            print(f"{name}, {len(chosen)} lines of {band}: {scored(texts, references, chosen)}")


def documents(guided) -> None:
    """Translate dev a document at a time, and add each one's references to the memory."""
    sources, references, names = (lines_of(f"dev.{suffix}") for suffix in (*LANGS, "docs"))
    translator = guided.load()
    fixed, system, texts = translator.translate(sources), translator._system, {}
    for _, own in groupby(sorted(range(len(names)), key=names.__getitem__), names.__getitem__):
        numbers = list(own)
        task = Task([sources[n] for n in numbers])
        lists = in_process.translate(system, task, translator._runtime).lists
        texts |= {n: found[0].text for n, found in zip(numbers, lists, strict=True)}
        system = with_pairs(system, [(sources[n], references[n]) for n in numbers])
    every = range(len(sources))
    print(f"A fixed memory: {scored(fixed, references, every)}")
    print(f"Learning from {len(set(names))} documents: {scored(texts, references, every)}")


def index(segments: int, part: str) -> None:
    sources, lines = list(islice(varied(file_of("memory.en")), segments)), lines_of(f"{part}.en")
    with tempfile.TemporaryDirectory() as folder:
        started = time.process_time()
        write_index(sources, "en", Path(folder))
        size = sum(file.stat().st_size for file in Path(folder).iterdir()) / 2**20
        print(f"{segments:,} segments: {time.process_time() - started:.0f} s, {size:,.0f} MiB")
        search, started = MatchIndex(Path(folder)).search, time.process_time()
        found = [search(compared_words(line), FUZZY) for line in lines]
        print(f"{len(lines) / (time.process_time() - started):,.0f} lines a second", flush=True)
    ours = np.array([max((own.similarity for own in each), default=0) for each in found])
    close = (best := nearest(lines, sources, compared_words)) >= 0.7
    right = (ours >= best - 1e-3)[close].sum()
    print(f"The true best for {right} of the {close.sum()} lines that have one of 0.7 or more")


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("parts", nargs="*", default=["quality", "documents", "index"])
    parser.add_argument("--segments", type=int, default=1_000_000)
    options = parser.parse_args()
    part = "test" if options.test else "dev"
    if {"quality", "documents"} & set(options.parts):
        with mtfarm.connect(options.home) as farm:
            memory, dev = (
                farm.add_corpus(*(file_of(f"{name}.{lang}") for lang in LANGS), langs=LANGS)
                for name in ("memory", "dev")
            )
            plain = farm.tune(farm.train_phrase(memory), dev, iterations=3, nbest=30)
            guided = plain.with_options(memory=memory)
            if "quality" in options.parts:
                quality(farm, plain, guided, part)
            if "documents" in options.parts:
                documents(guided)
    if "index" in options.parts:
        index(options.segments, part)


if __name__ == "__main__":
    main()
