"""Whether a text is clearly in another language than it should be, by py3langid.

A wrong guess costs a good pair, and guesses about short or technical text are poor. So a text is
foreign only if its words, without code and addresses, make its own language very unlikely.
"""

import re
from collections.abc import Iterable
from functools import cache
from typing import Any

import langcodes
import numpy as np
import regex
from langcodes.data_dicts import MACROLANGUAGES
from numpy.typing import NDArray

from mtfarm.core.jit.kernels import kernel
from mtfarm.core.text.languages import base_language, same_language
from mtfarm.core.text.masking import mask

#: Fewer letters than this say too little.
MIN_LETTERS = 20

#: How many times likelier another language must be.
MIN_ODDS = 100

#: A first, quick check classifies this many characters from the middle of the text.
_SAMPLE_CHARS = 50

#: Standard forms that the model tells apart poorly.
_ALIKE = {"bs", "hr", "sr", "sh"}, {"no", "nb", "nn"}, {"id", "ms"}, {"tl", "fil"}

#: Scripts in which a character does the work of several letters, and how many more.
_DENSE = (regex.compile(r"\p{Han}"), 2), (regex.compile(r"[\p{Hangul}\p{Hira}\p{Kana}\p{Ethi}]"), 1)
_MAYBE_DENSE = re.compile("[\u1100-\U0010ffff]")
_WORD = regex.compile(r"\p{L}[\p{L}\p{M}]*")


def count_letters(text: str) -> int:
    """Count non-space characters, weighting dense scripts such as Han as several letters each."""
    length = len("".join(text.split()))
    if text.isascii() or not _MAYBE_DENSE.search(text):
        return length
    return length + sum(more * len(script.findall(text)) for script, more in _DENSE)


def can_identify(lang: str) -> bool:
    return bool(_labels(lang))


def is_foreign(text: str, lang: str) -> bool:
    labels, start = _labels(lang), max(len(text) - _SAMPLE_CHARS, 0) // 2
    if not labels or likeliest(text[start : start + _SAMPLE_CHARS]) in labels:
        return False
    if count_letters(prose := " ".join(_WORD.findall(mask(text).text))) < MIN_LETTERS:
        return False
    ranked: list[tuple[str, float]] = _identifier().rank(prose)
    return ranked[0][1] > MIN_ODDS * sum(p for label, p in ranked if label in {*labels, "zxx"})


def probabilities(text: str, langs: Iterable[str]) -> dict[str, float]:
    """Return how likely the text is to be in each of these languages, out of all that are known."""
    ranked: dict[str, float] = dict(_identifier().rank(text))
    return {lang: sum(ranked[label] for label in _labels(lang)) for lang in langs}


def likeliest(text: str) -> str:
    """Return the likeliest language. It is py3langid's `classify`, compiled for speed."""
    data = (text.lower() if text.isupper() else text).encode(errors="surrogatepass")
    return str(_identifier().nb_classes[_classify(np.frombuffer(data, np.uint8), *_tables())])


@kernel
def _classify(
    data: NDArray[np.uint8],
    moves: NDArray[np.integer],
    rows: NDArray[np.integer],
    features: NDArray[np.integer],
    weights: NDArray[np.float32],
    priors: NDArray[np.float32],
) -> int:
    """Naive Bayes over the byte n-grams that an automaton finds, each by the log of its count."""
    found, state = np.empty(len(data), np.int64), 0
    for at, byte in enumerate(data):
        state = int(moves[(int(rows[state]) << 8) + byte])
        found[at] = features[state]
    scores = priors.copy()
    for at, feature in enumerate(found):
        if feature >= 0:
            count = 0
            for later in range(at, len(found)):
                if found[later] == feature:
                    count, found[later] = count + 1, -1
            share = np.float32(np.log1p(count))
            for label in range(len(scores)):
                scores[label] += share * weights[feature, label]
    return int(scores.argmax())


@cache
def _tables() -> tuple[NDArray[Any], ...]:
    model = _identifier()
    automaton = map(np.asarray, (model.tk_nextmove, model.tk_row, model.tk_output))
    return *automaton, *(np.ascontiguousarray(a, np.float32) for a in (model.nb_ptc, model.nb_pc))


@cache
def _labels(lang: str) -> frozenset[str]:
    """Return py3langid's labels for the language and its varieties. An unusual script has none."""
    base = base_language(lang)
    family = next((group for group in _ALIKE if base in group), {base})
    if not same_language(lang, base) and base not in ("zh", "sr"):
        return frozenset()
    names = {label: langcodes.standardize_tag(label) for label in _identifier().labels}
    return frozenset(
        label for label, name in names.items() if family & {label, name, MACROLANGUAGES.get(name)}
    )


@cache
def _identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE, norm_probs=True)
