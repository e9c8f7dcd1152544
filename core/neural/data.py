"""Turns a parallel corpus into a vocabulary and flat arrays of ids, in two streaming passes.

source.npy, target.npy    every sentence's ids, each ending with END, one after another
lengths.npy               each pair's source length, then its target length
convention.json           the languages and the form of the text
"""

import json
import random
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from functools import partial
from pathlib import Path

import numpy as np

from mtfarm.core.engine import Carries
from mtfarm.core.errors import InputError
from mtfarm.core.host import Host, Interrupted
from mtfarm.core.neural.copying import has_marks, marked_pair
from mtfarm.core.neural.units import Units
from mtfarm.core.neural.vocabulary import Pieces, Vocabulary, load_pieces
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.training import training_pairs

#: The vocabulary is learned from a uniform sample of at most this many pairs.
SAMPLE_PAIRS = 200_000

#: Pairs with marks are made up until they are this share of the corpus.
MARKED_SHARE = 0.04

#: Whole words need so many times the room of word pieces.
ROOM = {"words": 3, "mixed": 2}

Pair = tuple[str, str]


def prepare(
    pairs: Callable[[], Iterable[Pair]],
    convention: Convention,
    folder: Path,
    *,
    vocabulary_size: int | None,
    init: Path | None,
    host: Host,
    units: str = "pieces",
) -> dict[str, int]:
    """Write the training data to `folder`, with the vocabulary of the model `init` if given."""
    if init and vocabulary_size:
        raise InputError("vocabulary_size= cannot be used with init=, whose vocabulary is kept.")
    counts: Counter[str] = Counter(empty=0, too_long=0)
    sample, total = _sample(training_pairs(pairs(), convention, counts), host)
    _require_pairs(total, counts)
    if init:
        vocabulary = load_pieces(init)
    else:
        sentences = [sentence for pair in sample for sentence in pair]
        usual = _vocabulary_size(sentences, total / len(sample)) * ROOM.get(units, 1)
        learn = Vocabulary.learn if units == "pieces" else partial(Units.learn, units)
        vocabulary = learn(sentences, vocabulary_size or usual, marks=not convention.tokenized)

    marks = vocabulary.carries is not Carries.NOTHING
    folder.mkdir(parents=True, exist_ok=True)
    vocabulary.save(folder)
    (folder / "convention.json").write_text(json.dumps(asdict(convention)))
    with (
        _growing_array(folder / "source.npy") as add_source,
        _growing_array(folder / "target.npy") as add_target,
        _growing_array(folder / "lengths.npy") as add_lengths,
    ):
        cleaned = _watched(training_pairs(pairs(), convention, Counter(), marks), total, host)
        for source, target in _encode(cleaned, vocabulary, counts):
            add_source(source)
            add_target(target)
            add_lengths([len(source), len(target)])
            counts.update(source_tokens=len(source), target_tokens=len(target))
    _require_pairs(counts["pairs"], counts)
    return {**counts, "vocabulary_size": len(vocabulary)}


def _sample(pairs: Iterable[Pair], host: Host) -> tuple[list[Pair], int]:
    """A reservoir sample, and the number of pairs that it was drawn from."""
    chance = random.Random(0)
    sample: list[Pair] = []
    total = 0
    for total, pair in enumerate(pairs, 1):
        if host.stopping:
            raise Interrupted
        if total <= SAMPLE_PAIRS:
            sample.append(pair)
        elif (place := chance.randrange(total)) < SAMPLE_PAIRS:
            sample[place] = pair
    return sample, total


def _vocabulary_size(sample: Sequence[str], scale: float) -> int:
    """About 4,000 pieces for 4 MB of text, and 32,000 from 700 MB."""
    size = scale * sum(len(sentence.encode()) for sentence in sample)
    return min(max(64 * round(size**0.4 / 7), 512), 32_000)


def _watched(pairs: Iterable[Pair], total: int, host: Host) -> Iterator[Pair]:
    for done, pair in enumerate(pairs, 1):
        if host.stopping:
            raise Interrupted
        host.progress(done, total, "splitting into pieces")
        yield pair


def _encode(
    pairs: Iterable[Pair], vocabulary: Pieces, counts: Counter[str]
) -> Iterator[list[list[int]]]:
    """The ids of each pair that is short enough, and of the made-up pairs with marks."""
    chance = random.Random(0)
    marked = 0
    for source, target in pairs:
        ids = [vocabulary.encode(source), vocabulary.encode_target(target)]
        if max(map(len, ids)) > vocabulary.longest:
            counts["too_long"] += 1
            continue
        counts["pairs"] += 1
        yield ids
        if has_marks(source):
            marked += 1
        elif vocabulary.marks and marked + 1 <= MARKED_SHARE * counts["pairs"]:
            pair = marked_pair(source, target, chance)
            ids = list(map(vocabulary.encode, pair or ()))
            if ids and max(map(len, ids)) <= vocabulary.longest:
                marked += 1
                counts["copying_pairs"] += 1
                yield ids


def _require_pairs(pairs: int, counts: Counter[str]) -> None:
    if not pairs:
        raise InputError(
            f"The corpus has no pair to train on: {counts['empty']:,} have an empty side and "
            f"{counts['too_long']:,} are too long. A corpus needs one sentence on each line."
        )


@contextmanager
def _growing_array(path: Path) -> Iterator[Callable[[Sequence[int]], object]]:
    """Append to a .npy file. NumPy leaves room in the header for the final length."""
    with path.open("wb") as file:
        header = {"descr": "<i4", "fortran_order": False, "shape": (0,)}
        np.lib.format.write_array_header_1_0(file, header)
        start = file.tell()
        yield lambda values: file.write(np.array(values, "<i4").tobytes())
        header["shape"] = ((file.tell() - start) // 4,)
        file.seek(0)
        np.lib.format.write_array_header_1_0(file, header)
