"""IBM 1 scores of a target word, given the whole source line.

    direct(e)  = log mean of t(e | f), over the source's words f and NULL
    inverse(e) = log mean of t(f | e), over the source's words

The direct scores add up to IBM 1's. The inverse model does not factor by target word, so its
feature only approximates it. A word that the source has too counts as translated.
"""

from collections.abc import Sequence

import numpy as np

from mtfarm.core.align.lexicon import FORWARD
from mtfarm.core.align.model import Model
from mtfarm.core.combine.features import Floats
from mtfarm.core.text.token_ids import sentences_of
from mtfarm.core.text.tokenizer import Tokenizer

_FLOOR = 1e-5


class LexicalScores:
    """Scores target tokens against a source line, by an aligner trained with `prefix=0`."""

    def __init__(self, model: Model, source: Tokenizer) -> None:
        self._lexicon, self._source = model.parameters.lexicon, source
        self._source_ids, self._target_ids = (
            {form: n for n, form in enumerate(forms)}
            for forms in (model.source_forms, model.target_forms)
        )

    def __call__(self, line: str, tokens: Sequence[str]) -> Floats:
        lexicon, sentences = self._lexicon, sentences_of(line, self._source, source=True)
        source = [token.casefold() for text in sentences for token in self._source.tokens(text)]
        rows = [self._source_ids[word] for word in source if word in self._source_ids]
        spans = (np.arange(*lexicon.starts[row : row + 2]) for row in rows)
        entries = np.concatenate([np.arange(0), *spans])
        forms = [token.casefold() for token in tokens]
        ids = np.array([self._target_ids.get(form, -1) for form in forms])
        distinct, places = np.unique(ids, return_inverse=True)
        found = distinct.searchsorted(lexicon.targets[entries]).clip(max=len(distinct) - 1)
        hits, sums = distinct[found] == lexicon.targets[entries], np.zeros((len(distinct), 2))
        np.add.at(sums, found[hits], lexicon.probabilities[entries[hits]])
        sums[:, FORWARD] += np.where(distinct >= 0, lexicon.null_targets[distinct], 0)
        sums = np.maximum(sums[places], np.isin(forms, source)[:, None])
        return np.log(np.maximum(sums / [len(source) + 1, max(len(source), 1)], _FLOOR))
