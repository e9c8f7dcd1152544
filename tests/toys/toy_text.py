"""A toy language pair, in which each word has one translation."""

import random

GERMAN = ["rot", "blau", "hund", "katze", "haus", "baum", "klein", "alt", "vogel", "fisch"]
ENGLISH = ["red", "blue", "dog", "cat", "house", "tree", "small", "old", "bird", "fish"]


def pairs(count, seed=0):
    chance = random.Random(seed)
    rows = [chance.sample(range(10), chance.randint(2, 6)) for _ in range(count)]
    return [tuple(" ".join(words[n] for n in row) for words in (GERMAN, ENGLISH)) for row in rows]


def write_corpus(folder, count, seed=0):
    """Returns the paths of the two sides."""
    paths = [folder / f"toy{count}-{seed}.{lang}" for lang in ("de", "en")]
    for path, lines in zip(paths, zip(*pairs(count, seed), strict=True), strict=True):
        path.write_text("\n".join(lines) + "\n")
    return paths
