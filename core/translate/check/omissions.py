"""Whether a translation has dropped a sentence: it has fewer, and is shorter by about that much."""

import re
from itertools import pairwise

from mtfarm.core.translate.check.fault import Fault
from mtfarm.core.translate.check.locales import Language

#: A text's characters for each one of its English translation.
_LENGTHS = {"de": 1.15, "fr": 1.17, "es": 1.13, "it": 1.13, "pt": 1.08, "nl": 1.12, "el": 1.17}
_LENGTHS |= {"ru": 1.08, "pl": 1.08, "ro": 1.1, "hu": 1.08, "ca": 1.12, "bg": 1.08, "uk": 1.05}
_LENGTHS |= {"zh": 0.33, "yue": 0.33, "ja": 0.52, "ko": 0.55, "ar": 0.87, "he": 0.78, "am": 0.65}

_WORD = re.compile(r"\w+")
_MAY_DIVIDE = re.compile(r"[.!?。！？।؟][^\w.!?。！？।؟]*+\w")
_STOP = re.compile(
    r"""[.!?।؟](?<![.!?]{2})[.!?]*+["”“’»)*\ufffc]{0,3}+\s++(?=["“„‘«(¿¡*\s]{0,3}+([\w\ufffc]))"""
    r"|[。！？]++(?=[「（\s]{0,2}+([\w\ufffc]))"
)
#: An initial, a title or an ordinal, but not "p.m.", after which a capital starts a sentence.
_ABBREVIATED = re.compile(
    r"(?i)(?<![\w'’-])(?:(?<![ap]\.)[^\W\d]|mrs?|ms|dr|prof|st|jr|sr|sra|nr|no|vs|ca|bzw|art|abs"
    r"|inkl|vgl|ggf|mio|mrd|gen|sen|gov|rep|fig|ej|cf)\Z"
)
#: After an initial, as in "plan B. Nobody", only a translation of half the length can tell.
_MAY_BE_TWO = re.compile(r"(?<=.{20})\. [A-Z].{20}")
_ORDINAL = re.compile(r"(?<![\w.,:])\d\d?\Z")
_WITHOUT_ORDINAL_STOP = {"en", "fr", "es", "it", "pt", "nl", "ru", "uk", "sv", "ro"}

#: A shorter piece is no sentence, in characters of English.
_SHORTEST = 8


def dropped_sentence(
    source: str, target: str, own: Language, other: Language, caseless: bool
) -> list[Fault]:
    if not _WORD.search(target) and len(_WORD.findall(source[:1000])) > 2:
        return [Fault("omission", "It has no words")]
    if not _MAY_DIVIDE.search(source):
        return []
    if len(ours := _sentences(source, own, caseless)) < 2 and not _MAY_BE_TWO.search(source):
        return []
    theirs = _sentences(target, other, True)
    kept, least = sum(theirs) / sum(ours), min(ours) / sum(ours)
    joined = sum(max(target.count(mark) - source.count(mark), 0) for mark in ("; ", ": "))
    fewer = len(theirs) + joined < len(ours)
    # Thai ends no sentence with a stop, so only its length can tell.
    limit = min(1.05 - least * 0.7, 0.97) if fewer and other.script != "Thai" else 0.55
    return [Fault("omission", "A sentence seems to be missing")] if kept < limit else []


def _sentences(text: str, lang: Language, caseless: bool) -> list[float]:
    """Return the length of each sentence, in characters of English."""
    scale, starts = _LENGTHS.get(lang.code, 1.0), [0]
    for stop in _STOP.finditer(text):
        if (stop[1] or "").islower() and not caseless:
            continue
        before = text[max(stop.start() - 6, 0) : stop.start()]
        if stop[0][0] == "." and (
            _ABBREVIATED.search(before)
            or (lang.code not in _WITHOUT_ORDINAL_STOP and _ORDINAL.search(before))
        ):
            continue
        if min(stop.end() - starts[-1], len(text) - stop.end()) >= _SHORTEST * scale:
            starts.append(stop.end())
    return [_length(text[a:b], lang, scale) for a, b in pairwise([*starts, len(text)])]


def _length(text: str, lang: Language, scale: float) -> float:
    """Latin letters in Chinese or Japanese count as they do in English."""
    latin = 0 if lang.script == "Latn" else len(text.encode("ascii", "ignore")) - text.count(" ")
    return latin + (len(text) - latin) / scale
