"""The word forms that alignment counts: lowercased, and truncated if they are rare.

Case says little about a word's translation, and a rare word has too few sentences to show it. So
words are lower-cased, and a rare one is cut to its first letters, which pools it with its
inflections. A frequent word stays whole, so the larger the corpus, the less of it is cut.
"""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.text.encoded import Encoded

#: A word that occurs this often stays whole.
FREQUENT = 50


def as_forms(text: Encoded, kept: NDArray[np.bool_], prefix: int) -> Encoded:
    """The text in forms, with the sentences that are not `kept` made empty."""
    lengths = np.diff(text.starts)
    ids = text.ids if kept.all() else text.ids[np.repeat(kept, lengths)]
    counts = np.zeros(len(text.words), np.int64)
    np.add.at(counts, ids, 1)
    words = [word.casefold() for word in text.words]
    totals = Counter[str]()
    for word, count in zip(words, counts.tolist(), strict=True):
        totals[word] += count
    forms = Encoded.of([[w if totals[w] >= FREQUENT else _truncate(w, prefix) for w in words]])
    return Encoded(forms.words, forms.ids[ids], np.append(0, np.cumsum(lengths * kept)))


def in_known_forms(
    text: Encoded, forms: list[str], kept: NDArray[np.bool_], prefix: int
) -> tuple[NDArray[np.int32], NDArray[np.int64]]:
    """Encode a text by a trained model's `forms`, as (ids, starts). Unknown is `len(forms)`."""
    numbers, lengths = {form: number for number, form in enumerate(forms)}, np.diff(text.starts)
    words = (word.casefold() for word in text.words)
    ids = np.array(
        [numbers.get(w, numbers.get(_truncate(w, prefix), len(forms))) for w in words], np.int32
    )
    return ids[text.ids[np.repeat(kept, lengths)]], np.append(0, np.cumsum(lengths * kept))


def twins(source_forms: list[str], target_forms: list[str]) -> NDArray[np.int32]:
    """For each source form, the target form that is spelled the same, or -1."""
    numbers = {form: number for number, form in enumerate(target_forms)}
    return np.array([numbers.get(form, -1) for form in source_forms], np.int32)


def _truncate(word: str, prefix: int) -> str:
    """Truncate a word to `prefix` letters, unless it has a digit: such prefixes mean nothing."""
    return word if not prefix or any(map(str.isdigit, word)) else word[:prefix]
