"""Combination through confusion networks (Peris 2015, section 3.2; Freitag et al. 2014).

    tokens → word matches → hypothesis alignment → a network for each primary → search → text

Beside the thesis's features it has the members' agreement on n-grams, which is what BLEU rewards
(Heafield and Lavie 2010).
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from mtfarm.core.combine.consensus import build_consensus
from mtfarm.core.combine.features import Floats, Models
from mtfarm.core.combine.hypothesis_alignment import Int32s, Int64s, Tokens, link_members
from mtfarm.core.combine.network import build_network
from mtfarm.core.combine.search import Paths, search
from mtfarm.core.combine.settings import (
    MAX_LMS,
    SECOND_NBEST,
    ConfusionSettings,
    first_weights,
)
from mtfarm.core.combine.tokens import Wording
from mtfarm.core.combine.word_matches import Likeness
from mtfarm.core.lm.query import CELL, NgramModel
from mtfarm.core.text import casing
from mtfarm.core.text.tokenizer import Tokenizer
from mtfarm.core.translate.engine import Hypothesis

#: Gives the source line's two IBM 1 scores for each of these tokens.
Lexicon = Callable[[str, Sequence[str]], Floats]


@dataclass(frozen=True)
class Decoded:
    """One line's networks and best paths. A path that is empty or breaks a span has no text.

    The network of primary `m` is `slots[bounds[m] : bounds[m + 1]]`.
    """

    wording: Wording
    slots: Int32s
    bounds: Int64s
    paths: Paths
    texts: list[str | None]


class Combiner:
    def __init__(
        self,
        form: Tokenizer,
        likeness: Likeness,
        weights: Mapping[str, float],
        settings: ConfusionSettings,
        lms: Sequence[tuple[NgramModel, Tokenizer]] = (),
        lexicon: Lexicon | None = None,
    ) -> None:
        self.form, self.likeness, self.settings = form, likeness, settings
        self.lms, self.lexicon = lms, lexicon
        members = sum(name.startswith("vote") for name in weights)
        self._names = list(first_weights(members, len(lms), bool(lexicon)))
        self._weights = np.array([weights[name] for name in self._names], np.float64)
        padding = np.zeros((MAX_LMS - len(lms), 1), CELL)
        self._cells = (*(lm.arrays.cells for lm, _ in lms), *padding)

    def combine(self, source: str, texts: Sequence[str], nbest: int) -> list[Hypothesis]:
        """Return a line's n-best list or, failing that, one member's text without features."""
        wording = Wording(texts, self.form)
        if wording.fits and len(set(filter(str.strip, texts))) > 1:
            for size in sorted({nbest, max(nbest, SECOND_NBEST)}):
                if found := self._hypotheses(self.decode(source, wording, size)):
                    return found[:nbest]
        trusted = np.argsort(-self._weights[: len(texts)], kind="stable")
        text = next((texts[n] for n in trusted if texts[n].strip()), texts[0])
        return [Hypothesis(text, 0.0, {})]

    def decode(self, source: str, wording: Wording, nbest: int) -> Decoded:
        tokens = self.likeness.tokens(wording)
        links = link_members(tokens)
        networks = [build_network(tokens, links, primary) for primary in range(len(wording.texts))]
        slots, bounds = np.concatenate(networks), np.cumsum([0, *map(len, networks)])
        models = self._models(source, wording, tokens)
        paths = search(models, slots, bounds, self._weights, self.settings.beam, nbest)
        return Decoded(wording, slots, bounds, paths, wording.write(paths, slots, source))

    def _models(self, source: str, wording: Wording, tokens: Tokens) -> Models:
        spellings = [token for token, _ in wording.spellings]
        # A word needs fewer votes where some members have no translation.
        features = np.full((len(spellings), 1), -np.mean(np.diff(wording.starts) > 0))
        if self.lexicon:
            features = np.hstack([features, self.lexicon(source, spellings)])
        ids = np.array([_lm_ids(*lm, spellings) for lm in self.lms], np.int32)
        return Models(
            words=tokens.words,
            consensus=build_consensus(tokens),
            word_features=features[wording.spelled],
            lms=self._cells,
            lm_starts=np.array([model.arrays.begin for model, _ in self.lms], np.int64),
            lm_ids=ids.reshape(len(self.lms), len(spellings)).take(wording.spelled, 1),
        )

    def _hypotheses(self, decoded: Decoded) -> list[Hypothesis]:
        rows, best = decoded.paths.features, dict[str, Hypothesis]()
        scores = (rows * self._weights).sum(1).tolist()
        for text, score, values in zip(decoded.texts, scores, rows.tolist(), strict=True):
            if text and text not in best:
                best[text] = Hypothesis(text, score, dict(zip(self._names, values, strict=True)))
        return list(best.values())


def _lm_ids(model: NgramModel, form: Tokenizer, tokens: Sequence[str]) -> Int32s:
    """Return the tokens' LM ids, each in the casing that the model finds most frequent."""
    if form.lowercase:
        return model.ids_of(casing.lower(token, form.lang) for token in tokens)
    return model.ids_of(form.usual_form(token, model.frequency) for token in tokens)
