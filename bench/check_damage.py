"""The damage that engines do to translations, for `check.py` to plant in references.

Each function returns the damaged reference, or None if the pair has nothing of its kind. None uses
the check's patterns or lists.
"""

import re
from random import Random
from typing import NamedTuple


class Pair(NamedTuple):
    source: str
    target: str
    source_lang: str
    target_lang: str


NEGATIONS = {
    "en": r"\b(?:not|never|no) |n['’]t\b",
    "de": r"\b(?:nicht|nie|niemals)\b ?|\bk(?=ein)",
    "es": r"\b(?:no|nunca) ",
    "fr": r"\bn(?:e |['’])((?:\S+ ){0,3}?)(?:pas|jamais)\b ?",
    "pl": r"\bnie ",
    "ru": r"\bне ",
    "ja": r"(?<=ま)せん",
}


def _pick(pattern: str, pair: Pair, rng: Random) -> re.Match | None:
    """Choose a match in the reference that the source has too."""
    found = [own for own in re.finditer(pattern, pair.target) if own[0] in pair.source]
    return rng.choice(found) if found else None


def _put(match: re.Match, text: str) -> str:
    return match.string[: match.start()] + text + match.string[match.end() :]


def placeholder(pair: Pair, rng: Random) -> str | None:
    """Drop, double, split, recase or misspell a placeholder, a piece of code or an address."""
    forms = r"%\(\w+\)[sd]|%[sd]|\{\w*\}|``[^`]+``|:\w+:`[^`]+`|https?://[\w./-]+\w"
    if not (found := _pick(forms, pair, rng)):
        return None
    code, at = found[0], rng.randrange(1, len(found[0]))
    split, short = f"{code[:at]} {code[at:]}", code[:at] + code[at + 1 :]
    return _put(found, rng.choice(["", f"{code} {code}", split, short, code.title()]))


def tag(pair: Pair, rng: Random) -> str | None:
    """Drop, double or split a tag, swap a pair, or move its words out."""
    if not (found := _pick(r"</?[a-z][^<>]*>", pair, rng)):
        return None
    options = [_put(found, own) for own in ("", found[0] * 2, found[0].replace("<", "< "))]
    if element := re.search(r"(<[a-z][^<>]*(?<!/)>)([^<>]*\w[^<>]*)(</\w+>)", pair.target):
        start, words, end = element.groups()
        options += _put(element, end + words + start), _put(element, start + end + words)
    return rng.choice(options)


def number(pair: Pair, rng: Random) -> str | None:
    """Drop or double a number, or change, drop or add one of its digits."""
    if not (found := _pick(r"(?<![\w\"=])\d+(?![\w\"])", pair, rng)):
        return None
    digits, at = found[0], rng.randrange(len(found[0]))
    other = digits[:at] + str((int(digits[at]) + rng.randrange(1, 10)) % 10) + digits[at + 1 :]
    options = ["", other, other, digits[:at] + digits[at + 1 :], digits + "0", f"{digits} {digits}"]
    return _put(found, rng.choice(options))


def magnitude(pair: Pair, rng: Random) -> str | None:
    """Copy the source's thousands separator into a language that reads it otherwise, or mistake
    a million for a billion."""
    for found in re.finditer(r"\b\d{1,3}[., \xa0]\d{3}\b(?![., \xa0]\d)", pair.target):
        copy = re.search(rf"\b{found[0][:-4]}[.,]{found[0][-3:]}\b", pair.source)
        if copy and copy[0] != found[0]:
            return _put(found, copy[0])
    wrong = {"Milliarden": "Billionen", "Millionen": "Milliarden", "Mrd": "Mio", "Mio": "Mrd"}
    wrong |= {"million": "billion", "billion": "million"}
    found = re.search(rf"(?<=\d\s)(?:{'|'.join(wrong)})\b", pair.target)
    return found and _put(found, wrong[found[0]])


def sign(pair: Pair, rng: Random) -> str | None:
    """Drop a sign, as a vocabulary that lacks it does, or write another currency."""
    found = _pick(r"[$€£¥°²³½§©®™±×+=]|(?<=\d)\s?%|(?<= )[<>](?= )", pair, rng)
    return found and _put(found, rng.choice(["", {"$": "€", "€": "$", "£": "€"}.get(found[0], "")]))


def unit(pair: Pair, rng: Random) -> str | None:
    """Drop a unit, or change its prefix."""
    units = r"(?:[kmcµ]?[gml]|[kMG](?:B|Wh?|Hz)|dB|mAh|ppm|bar|t)\b"
    if not (found := _pick(rf"(?:(?<=\d)|(?<=\d\s)){units}", pair, rng)):
        return None
    return _put(found, rng.choice(["", found[0][1:] or "k" + found[0]]))


def character(pair: Pair, rng: Random) -> str | None:
    """Lose a name's letters that are not ASCII."""
    found = _pick(r"\b[A-ZÀ-Ž](?=\w*[À-ž])\w+|\b[À-ÞČŠŽŁ]\w+", pair, rng)
    return found and _put(found, re.sub("[^ -~]", rng.choice(["", "", " ⁇ ", "?"]), found[0]))


def bracket(pair: Pair, rng: Random) -> str | None:
    """Drop one end of a quotation or a bracket."""
    found = list(re.finditer(r'[()"“”„«»「」（）]', pair.target))
    return _put(rng.choice(found), "") if len(found) > 1 else None


def omission(pair: Pair, rng: Random) -> str | None:
    """Drop one of several sentences."""
    stop = r"(?<=\w{3}[.!?]) (?=[A-ZÀ-ÞА-Я])|(?<=。)(?=.)"
    if len(parts := re.split(stop, pair.target)) < 2 or not re.search(stop, pair.source):
        return None
    del parts[rng.choice([-1, rng.randrange(len(parts))])]
    return " ".join(parts)


def copied_line(pair: Pair, rng: Random) -> str | None:
    """Give back a source of three words or more."""
    return pair.source if len(re.findall(r"(?<!\S)[^\W\d]{2,}(?!\S)", pair.source)) > 2 else None


def copied_clause(pair: Pair, rng: Random) -> str | None:
    """Stop translating partway, and copy the rest of the source: four words or more."""
    ours, share = pair.source.split(), rng.uniform(0.3, 0.7)
    rest = ours[int(len(ours) * share) :]
    if sum(word.strip(".,").isalpha() for word in rest) < 4:
        return None
    start = pair.target[: int(len(pair.target) * share)]
    return " ".join([start.rpartition(" ")[0] or start, *rest])


def copied_word(pair: Pair, rng: Random) -> str | None:
    """Put a long word of the source for one of the reference, as a phrase table's gap does."""
    ours = [word for word in pair.source.split()[1:] if word.isalpha() and len(word) > 5]
    ours = [word for word in ours if word.lower() not in pair.target.lower()]
    theirs = list(re.finditer(r"(?<!\S)[^\W\d]{6,}(?!\S)", pair.target))
    return _put(rng.choice(theirs), rng.choice(ours)) if ours and theirs else None


def negation(pair: Pair, rng: Random) -> str | None:
    """Drop a negation that both sides have."""
    ours = re.search(NEGATIONS[pair.source_lang], pair.source, re.IGNORECASE)
    theirs = list(re.finditer(NEGATIONS[pair.target_lang], pair.target, re.IGNORECASE))
    if not (ours and theirs):
        return None
    if pair.target_lang == "fr":
        return _put(found := rng.choice(theirs), found[1])
    return _put(rng.choice(theirs), "す" * (pair.target_lang == "ja"))


def repetition(pair: Pair, rng: Random) -> str | None:
    """Repeat one to five words, once or in a loop."""
    gap = "" if pair.target_lang == "ja" else " "
    words = pair.target.split() if gap else re.findall("..?", pair.target)
    if len(words) < 5:
        return None
    start = rng.randrange(len(words) - 1)
    end = start + rng.randint(1, 5)
    if re.search("[<>`=%]", "".join(words[start:end])):  # An engine sees no part of a code.
        return None
    return gap.join(words[:end] + words[start:end] * rng.choice([1, 1, 2, 6]) + words[end:])


DAMAGE = {
    own.__name__: own
    for own in (
        *(placeholder, tag, number, magnitude, sign, unit, character, bracket, omission),
        *(copied_line, copied_clause, copied_word, negation, repetition),
    )
}
