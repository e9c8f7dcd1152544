"""The plurals and selects of ICU, Java, Fluent and Laravel, whose branches are text.

A translation may have other plural categories than its source, and may move words into the
branches. So the two are compared as the sentences that they become.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

from mtfarm.core.translate.check.fault import Fault, fault_of

_HEAD = re.compile(
    r"\{\s*+([\w.]++)\s*+,\s*+(plural|selectordinal|select|choice)\s*+,"
    r"|\{\s*+([$-][\w.-]++|[A-Z]++\([^(){}]*+\))\s++->"
)
_VARIANT = re.compile(r"\{|(\*?)\[\s*+([\w.-]++)\s*+\]")
_RANGE = re.compile(r"\s*+(?:\{\d++\}|\[[\d*]++, ?[\d*]++\])")
_LARAVEL_COUNT = re.compile(r":count\b|%count%")
_OFFSET = re.compile(r"\s*+offset\s*+:\s*+(\d++)")
_SELECTOR = re.compile(r"\s*+(=?[\w.-]++)\s*+(?=\{)")
_LIMIT = re.compile(r"\s*+(-?[\d.∞]++)\s*+[#<≤]")
_BRACE, _BAR = re.compile("[{}]"), re.compile("[{|]")
_CATEGORIES = {"zero", "one", "two", "few", "many", "other"}

#: Choices that are nested deeper count as plain text, and only so many branches are checked.
_MAX_DEPTH, _MAX_KEYS = 8, 12


class _Choice(NamedTuple):
    argument: str
    type: str
    offset: str
    #: The parts of each branch. Java's and Laravel's last is "other", as is Fluent's default.
    branches: dict[str, "_Parts"]


_Parts = list[str | _Choice]


def has_choice(text: str) -> bool:
    if _has_bars(text):
        return True
    return "{" in text and bool(_HEAD.search(text)) and any(_all_choices(_parse(text)))


def serves_many(key: str) -> bool:
    """Whether a branch must show its number. One for a single value may spell it, or omit it."""
    return key in ("few", "many", "other")


def differing_choices(source: str, target: str) -> list[Fault]:
    """Return a fault if a choice is lost or broken, or lacks a branch that a program asks for."""
    ours, theirs = (set(map(_signature, _all_choices(own))) for own in _parsed(source, target))
    culprits = [f"{{{argument}, {type}}}" for argument, type, *_ in sorted(ours ^ theirs)]
    return fault_of("placeholder", "A placeholder differs", culprits)


def branches(source: str, target: str) -> Iterator[tuple[str, str, str]]:
    """Yield each key of the translation's choices, and what both texts become for it."""
    ours, theirs = _parsed(source, target)
    keys = dict.fromkeys(["other", *(key for own in _all_choices(theirs) for key in own.branches)])
    for key in list(keys)[:_MAX_KEYS]:
        yield key, _sentence(ours, key), _sentence(theirs, key)


def _signature(choice: _Choice) -> tuple[str, ...]:
    fixed = set(choice.branches)
    if choice.type in ("choice", "bars"):
        fixed = set()
    elif choice.type != "select":
        fixed -= _CATEGORIES - {"other"}
    return choice.argument, choice.type, choice.offset, *sorted(fixed)


def _all_choices(parts: _Parts) -> Iterator[_Choice]:
    for part in parts:
        if isinstance(part, _Choice):
            yield part
            for branch in part.branches.values():
                yield from _all_choices(branch)


def _sentence(parts: _Parts, key: str) -> str:
    pieces = []
    for part in parts:
        if isinstance(part, _Choice):
            chosen = key if key in part.branches else "other"
            text = _sentence(part.branches.get(chosen, []), key)
            if part.type in ("plural", "selectordinal"):
                text = text.replace("#", f"{{{part.argument}}}")
            if part.type != "select" and not serves_many(key):
                text = _count_of(part).sub("", text)
            part = text
        pieces.append(part)
    # What is left of a choice is too deep or malformed, and must not be read as one again.
    return _HEAD.sub(r"{\1\3 \2", "".join(pieces)).replace("|", "/")


def _count_of(choice: _Choice) -> re.Pattern[str]:
    """Match the placeholder that shows the number by which a branch is chosen."""
    if choice.type == "bars":
        return _LARAVEL_COUNT
    name = re.escape(re.sub(r".*\(\s*|[\s,)].*", "", choice.argument))
    return re.compile(rf"\{{\s*(?:NUMBER\(\s*)?{name}\s*(?:[,)][^{{}}]*+)?\}}")


def _has_bars(text: str) -> bool:
    """Whether it is a plural of Laravel's: each branch has its range, or the last its count."""
    if "|" not in text or " |" in text or "||" in text or _HEAD.search(text):
        return False
    rows = text.split("|")
    return all(map(_RANGE.match, rows)) or bool(_LARAVEL_COUNT.search(rows[-1]))


def _parsed(source: str, target: str) -> list[_Parts]:
    if not _has_bars(source):
        return [_parse(source), _parse(target)]
    sides: list[_Parts] = []
    for text in source, target:
        rows = [row[r.end() :] if (r := _RANGE.match(row)) else row for row in text.split("|")]
        keys = [*map(str, range(len(rows) - 1)), "other"]
        inner: dict[str, _Parts] = {key: [row] for key, row in zip(keys, rows, strict=True)}
        sides.append([_Choice("count", "bars", "", inner)])
    return sides


def _parse(text: str) -> _Parts:
    ends, opened = dict[int, int](), list[int]()
    for brace in _BRACE.finditer(text):
        if brace[0] == "{":
            opened.append(brace.start())
        elif opened:
            ends[opened.pop()] = brace.start()

    def parts(start: int, end: int, depth: int) -> _Parts:
        found: _Parts = []
        at = start
        while depth < _MAX_DEPTH and (head := _HEAD.search(text, at, end)):
            at = head.end()
            if (close := ends.get(head.start())) is None:
                continue
            offset = _OFFSET.match(text, at, close)
            type = head[2] or "fluent"
            divide = {"choice": _java_branches, "fluent": _fluent_branches}.get(type, _icu_branches)
            if ranges := divide(text, offset.end() if offset else at, close, ends):
                inner = {key: parts(*own, depth + 1) for key, own in ranges.items()}
                choice = _Choice(head[1] or head[3], type, offset[1] if offset else "", inner)
                found += [text[start : head.start()], choice]
                start = close + 1
            at = close + 1
        return [*found, text[start:end]]

    return parts(0, len(text), 0)


def _icu_branches(text: str, at: int, end: int, ends: dict[int, int]) -> dict[str, tuple[int, int]]:
    """Return where each branch starts and ends, or nothing if the choice is malformed."""
    found = {}
    while selector := _SELECTOR.match(text, at, end):
        found[selector[1]] = selector.end() + 1, ends[selector.end()]
        at = ends[selector.end()] + 1
    return {} if text[at:end].strip() else found


def _java_branches(
    text: str, at: int, end: int, ends: dict[int, int]
) -> dict[str, tuple[int, int]]:
    found: dict[str, tuple[int, int]] = {}
    while limit := _LIMIT.match(text, at, end):
        at = limit.end()
        while (bar := _BAR.search(text, at, end)) and bar[0] == "{":
            at = ends[bar.start()]
        if not bar:
            return found | {"other": (limit.end(), end)}
        found[limit[0].strip()], at = (limit.end(), bar.start()), bar.end()
    return {}


def _fluent_branches(
    text: str, at: int, end: int, ends: dict[int, int]
) -> dict[str, tuple[int, int]]:
    variants = []
    while found := _VARIANT.search(text, at, end):
        variants += [found] * (found[0] != "{")
        at = ends[found.start()] if found[0] == "{" else found.end()
    stops = [*(variant.start() for variant in variants[1:]), end]
    return {
        "other" if variant[1] else variant[2]: (variant.end(), stop)
        for variant, stop in zip(variants, stops, strict=False)
    }
