"""A memory's near matches for a line or its sentences, and the translation that they give.

An index finds a similar source, and the memory is then asked for its translation. So a later
correction of that source counts, and the index need not be written again.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from rapidfuzz.distance import Indel

from mtfarm.core.text import casing
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.similarity import NearMatch, compared_words, similarity
from mtfarm.core.translate.line_check import LineCheck
from mtfarm.core.translate.match_index import Candidate, MatchIndex, sentences_of
from mtfarm.core.translate.match_repair import repair
from mtfarm.core.translate.memory import Memory

#: The parts of a line that have a match, in order: the whole line, or some of its sentences.
Matches = list[tuple[str, NearMatch]]

#: Two sentences are no pair if their ratio of lengths is this many times their segments'.
_UNEVEN = 2


@dataclass(frozen=True)
class MatchFinder:
    memory: Memory
    #: The layers of its index, the newest last.
    indexes: Sequence[MatchIndex]
    convention: Convention
    least: float

    def matches(self, line: str) -> Matches:
        """Return the whole line's match, unless those of its sentences cover more of its words."""
        lang = self.convention.source_lang
        line = (casing.lower(line, lang) if self.convention.lowercase else line).strip()
        sentences = sentences_of(line, lang)
        choices = [
            [(part, match) for part in parts if (match := self.best(part))]
            for parts in ([[line], sentences] if len(sentences) > 1 else [[line]])
        ]
        return max(choices, key=_covered)

    def best(self, text: str) -> NearMatch | None:
        """Return the most similar pair. Of equals the closest in characters wins, or the newest."""
        words = compared_words(text)
        ranked = [
            (own.similarity, Indel.normalized_similarity(text, own.text), layer, own.place, own)
            for layer, index in enumerate(self.indexes)
            for own in index.search(words, self.least)
        ]
        for *_, own in sorted(ranked, reverse=True):
            if (score := similarity(text, own.text)) >= self.least and (target := self._of(own)):
                return NearMatch(own.text, target, score)
        return None

    def _of(self, entry: Candidate) -> str | None:
        """Return an entry's translation. A sentence has one if both sides have as many."""
        target = self.memory.recall([entry.source]).get(0)
        if not target or entry.text == entry.source:
            return target
        ours = sentences_of(entry.source, self.convention.source_lang)
        theirs = sentences_of(target, self.convention.target_lang)
        if len(ours) != len(theirs) or entry.text not in ours:
            return None
        found = theirs[ours.index(entry.text)]
        ratio = len(found) / len(entry.text) * len(entry.source) / len(target)
        return found if 1 / _UNEVEN < ratio < _UNEVEN else None


def repaired_line(
    line: str, draft: str, matches: Matches, drafts: Mapping[str, str], check: LineCheck
) -> str:
    """Return the line's draft with each matched part replaced by its repaired match.

    `drafts` has the engine's translations of the parts and of their matches' sources. A part stays
    as it is if the repair would bring a fault into it, and so does the whole line.
    """
    pieces, done = list[str](), 0
    for part, match in matches:
        old, new = (drafts.get(text, "").strip() for text in (match.source, part))
        if not (old and new) or (start := draft.find(new, done)) < 0:
            continue
        text = repair(match, part, old, new) or new
        pieces += draft[done:start], text if _is_no_worse(part, text, new, check) else new
        done = start + len(new)
    whole = "".join([*pieces, draft[done:]])
    was_checked = matches[0][0] == line
    return whole if was_checked or _is_no_worse(line, whole, draft, check) else draft


def _is_no_worse(source: str, text: str, draft: str, check: LineCheck) -> bool:
    if text == draft or not (faults := check.faults(source, text)):
        return True
    return Counter(faults) <= Counter(check.faults(source, draft))


def _covered(matches: Matches) -> float:
    return sum(match.similarity * len(compared_words(part)) for part, match in matches)
