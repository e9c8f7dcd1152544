"""Turns a parallel corpus into a vocabulary and flat arrays of ids.

The corpus is cut into `shards`, and goes through four steps. A farm runs each call as a job, and
`prepare` runs the same calls in one process, so the result is the same.

    clean_shard        masks and splits a shard's pairs, and counts the words of a sample of them
    learn_vocabulary   runs once, on the sum of those counts
    encode_shard       turns a shard's cleaned pairs into ids
    join_shards        runs once, and writes the folder that `Prepared` reads

That folder has the vocabulary's own files, and these:

    source.npy, target.npy    every sentence's ids, each ending with END, one after another
    lengths.npy               each pair's source length, then its target length
    convention.json           the languages and the form of the text
"""

import json
import random
from array import array
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack
from dataclasses import asdict
from functools import partial
from itertools import chain, islice
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TypeVar

import numpy as np

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.jit.arrays import growing_array, save_pieces
from mtfarm.core.neural.added_characters import MAX_ADDED, Added
from mtfarm.core.neural.copying import has_marks, marked_pair
from mtfarm.core.neural.shards import Shard, shards_of
from mtfarm.core.neural.stored_vocabulary import load_pieces
from mtfarm.core.neural.units import Units
from mtfarm.core.neural.vocabulary import Pieces, Spelled, Vocabulary, count_words
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.engine import Carries

#: The vocabulary is learned from at most this many pairs, drawn evenly from the shards.
SAMPLE_PAIRS = 200_000

#: Pairs with marks are made up until they are this share of each shard.
MARKED_SHARE = 0.04

#: Whole words need so many times the room of word pieces.
ROOM = {"words": 3, "mixed": 2}

#: Pairs are read and written this many at a time.
_BLOCK = 1000

_ARRAYS = ("source.npy", "target.npy", "lengths.npy")

Pair = tuple[str, str]
_Encoder = Callable[[str], Sequence[int]]
_Item = TypeVar("_Item")


def prepare(
    pairs: Callable[[], Iterable[Pair]],
    convention: Convention,
    folder: Path,
    *,
    vocabulary_size: int | None,
    init: Path | None,
    host: Host,
    units: str = "pieces",
    verbatim: bool = False,
) -> dict[str, int]:
    """Write the training data to `folder`, with the vocabulary of the model `init` if given.

    With `verbatim` the pairs are taken as they are, and the text pipeline is never imported.
    """
    kept = kept_vocabulary(init, vocabulary_size)
    shards = shards_of(sum(1 for _ in pairs()))
    stream, words, counts = iter(pairs()), Counter[str](), Counter[str]()
    with TemporaryDirectory() as scratch:
        texts = [Path(scratch, f"{shard.number}.jsonl") for shard in shards]
        parts = [Path(scratch, str(shard.number)) for shard in shards]
        for shard, text in zip(shards, texts, strict=True):
            lines, form = islice(stream, len(shard.lines)), None if verbatim else convention
            sampled, found = clean_shard(lines, shard, form, text, host, marks=takes_marks(kept))
            words.update(sampled)
            counts.update(found)
        if kept:
            vocabulary = with_missing_characters(kept, texts, convention.target_lang)
        else:
            vocabulary = learn_vocabulary(words, counts, convention, units, vocabulary_size)
        for shard, text, part in zip(shards, texts, parts, strict=True):
            counts.update(encode_shard(text, shard, vocabulary, part, host))
        stats = join_shards(parts, counts, convention, folder)
    vocabulary.save(folder)
    return stats | {"vocabulary_size": len(vocabulary)}


def kept_vocabulary(init: Path | None, vocabulary_size: int | None) -> Pieces | None:
    """The vocabulary of the model that is to be fine-tuned, if there is one."""
    if init and vocabulary_size:
        raise InputError("vocabulary_size= cannot be used with init=, whose vocabulary is kept.")
    return load_pieces(init) if init else None


def with_missing_characters(kept: Pieces, texts: Iterable[Path], target_lang: str) -> Pieces:
    """Return the vocabulary with the characters that it lacks of these cleaned shards.

    A pretrained model that gains any for its target gains all that it lacks of that alphabet. It
    would otherwise write one of the new pieces for each such letter, as in `²ffnen` for `Öffnen`.
    """
    sides = Counter[str](), Counter[str]()
    for text in texts:
        with text.open("rb") as file:
            for block in map(json.loads, file):
                for counts, sentences in zip(sides, zip(*block, strict=True), strict=True):
                    counts.update("".join(sentences))

    def missing(counts: Counter[str], source: bool) -> str:
        visible = (c for c, _ in counts.most_common() if c.isprintable() and c != " ")
        return "".join(islice((c for c in visible if kept.lacks(c, source=source)), MAX_ADDED))

    added = kept.added | Added(*map(missing, sides, (True, False)))
    if added.target and not takes_marks(kept):
        from mtfarm.core.neural.pretrained.lost_letters import lost_letters  # It loads Babel.

        letters = lost_letters(target_lang, lambda letter: not kept.lacks(letter, source=False))
        added |= Added(target="".join(letter.own for letter in letters))
    return kept.with_characters(added)


def takes_marks(kept: Pieces | None) -> bool:
    """Whether protected spans become marks. They do for any vocabulary that is still to learn."""
    return kept is None or kept.carries is not Carries.NOTHING


def clean_shard(
    pairs: Iterable[Pair],
    shard: Shard,
    convention: Convention | None,
    text: Path,
    host: Host,
    *,
    marks: bool,
) -> tuple[Counter[str], Counter[str]]:
    """Write the shard's pairs to `text` as an engine sees them, or unchanged with no `convention`.

    Return the words of a uniform sample, and the counts of `lines`, of text `bytes` and of pairs
    left out. Each line of the file is a JSON list of pairs.
    """
    counts = Counter(lines=len(shard.lines), empty=0, too_long=0, bytes=0)
    if convention:
        from mtfarm.core.text.training_pairs import training_pairs

        pairs = training_pairs(pairs, convention, counts, marks)

    def written() -> Iterator[Pair]:
        with text.open("wb") as file:
            for block in _watched(_blocks(pairs), shard, "cleaning", host):
                file.write(f"{json.dumps(block, ensure_ascii=False)}\n".encode())
                counts["bytes"] += len("".join(chain.from_iterable(block)).encode())
                yield from block

    sample = _sample(written(), SAMPLE_PAIRS // shard.count, random.Random(shard.number))
    return count_words(chain.from_iterable(sample)), counts


def learn_vocabulary(
    words: Mapping[str, int],
    counts: Mapping[str, int],
    convention: Convention,
    units: str,
    size: int | None,
) -> Spelled:
    """Learn from the sums of what `clean_shard` returned.

    The usual size is about 4,000 pieces for 4 MB of text, and 32,000 from 700 MB.
    """
    usual = min(max(64 * round(counts["bytes"] ** 0.4 / 7), 512), 32_000) * ROOM.get(units, 1)
    learn = Vocabulary.learn if units == "pieces" else partial(Units.learn, units)
    return learn(words, size or usual, marks=not convention.tokenized)


def encode_shard(
    text: Path, shard: Shard, vocabulary: Pieces, folder: Path, host: Host
) -> Counter[str]:
    """Write the arrays of a cleaned shard to `folder`, and count its pairs and their pieces."""
    counts = Counter(pairs=0)
    # The length of a pretrained model's vocabulary is no bound on its ids.
    small = isinstance(vocabulary, Spelled) and len(vocabulary) <= 1 << 16
    types = ("<u2", "<u2", "<i4") if small else ("<i4",) * 3
    folder.mkdir(exist_ok=True)
    with ExitStack() as files:
        add_source, add_target, add_lengths = (
            files.enter_context(growing_array(folder / name, dtype))
            for name, dtype in zip(_ARRAYS, types, strict=True)
        )
        blocks = map(json.loads, files.enter_context(text.open("rb")))
        pairs = chain.from_iterable(_watched(blocks, shard, "splitting into pieces", host))
        for block in _blocks(_encode(pairs, vocabulary, counts, random.Random(shard.number))):
            sources, targets = zip(*block, strict=True)
            counts["source_tokens"] += add_source(_flat(sources))
            counts["target_tokens"] += add_target(_flat(targets))
            add_lengths([len(side) for pair in block for side in pair])
    return counts


def join_shards(
    parts: Sequence[Path], counts: Mapping[str, int], convention: Convention, folder: Path
) -> dict[str, int]:
    """Write all but the vocabulary to `folder`. Return the stats among the summed `counts`."""
    if not counts["pairs"]:
        raise InputError(
            f"The corpus has no pair to train on: {counts['empty']:,} have an empty side and "
            f"{counts['too_long']:,} are too long. A corpus needs one sentence on each line."
        )
    folder.mkdir(parents=True, exist_ok=True)
    for name in _ARRAYS:
        arrays = (np.load(part / name, mmap_mode="r") for part in parts)
        save_pieces(folder / name, (first := next(arrays)).dtype, chain([first], arrays))
    (folder / "convention.json").write_text(json.dumps(asdict(convention)))
    return {name: count for name, count in counts.items() if name != "bytes"}


def _blocks(items: Iterable[_Item]) -> Iterator[list[_Item]]:
    stream = iter(items)
    while block := list(islice(stream, _BLOCK)):
        yield block


def _flat(sentences: Iterable[Sequence[int]]) -> Sequence[int]:
    ids = array("i")
    for sentence in sentences:
        ids.extend(sentence)
    return ids


def _watched(
    blocks: Iterable[list[Pair]], shard: Shard, note: str, host: Host
) -> Iterator[list[Pair]]:
    for number, block in enumerate(blocks):
        host.raise_if_stopping()
        host.progress(number * _BLOCK, len(shard.lines), note)
        yield block


def _sample(pairs: Iterable[Pair], size: int, chance: random.Random) -> list[Pair]:
    """A reservoir sample."""
    sample: list[Pair] = []
    for total, pair in enumerate(pairs, 1):
        if total <= size:
            sample.append(pair)
        elif (place := chance.randrange(total)) < size:
            sample[place] = pair
    return sample


def _encode(
    pairs: Iterable[Pair], vocabulary: Pieces, counts: Counter[str], chance: random.Random
) -> Iterator[list[Sequence[int]]]:
    """The ids of each pair that is short enough, and of the made-up pairs with marks."""
    encode: _Encoder = vocabulary.encode
    encode_target: _Encoder = vocabulary.encode_target
    if isinstance(vocabulary, Spelled):
        encode = encode_target = vocabulary.caching_encoder()
    marked = 0
    for source, target in pairs:
        ids = [encode(source), encode_target(target)]
        if max(map(len, ids)) > vocabulary.longest:
            counts["too_long"] += 1
            continue
        counts["pairs"] += 1
        yield ids
        if not vocabulary.marks:
            continue
        if has_marks(source):
            marked += 1
        elif marked + 1 <= MARKED_SHARE * counts["pairs"]:
            ids = list(map(encode, marked_pair(source, target, chance) or ()))
            if ids and max(map(len, ids)) <= vocabulary.longest:
                marked += 1
                counts["copying_pairs"] += 1
                yield ids
