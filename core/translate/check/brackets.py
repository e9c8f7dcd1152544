"""Whether a translation leaves a quote or a bracket open that its source closes."""

import re

from mtfarm.core.translate.check.fault import Fault, fault_of

_ANY = re.compile(r"""[()\[\]{}"“”„‟«»（）［］【】「」『』《》]""")
_BRACKETS = ("(（", ")）"), ("[［【", "]］】"), ("{", "}")
_QUOTES = '"“”„‟«»「」『』《》'

#: Hebrew writes abbreviations with a quote mark before the last letter.
_ABBREVIATION = re.compile('(?<=[א-ת])"(?=[א-ת]{1,2}\\b)')
#: A single quote that opens before a placeholder and never closes. Others may be apostrophes.
_OPEN_SINGLE = re.compile(r"(?<![^\s(])['‘‚]\ufffc[^'‘’]*+\Z")


def unbalanced(source: str, target: str) -> list[Fault]:
    if "\ufffc" in target and _OPEN_SINGLE.search(target) and not _OPEN_SINGLE.search(source):
        return fault_of("bracket", "A quote or bracket is unbalanced", ["' '"])
    if not (theirs := "".join(_ANY.findall(target))):
        return []
    if (ours := "".join(_ANY.findall(source))) == theirs:
        return []
    culprits = [
        f"{opening[0]} {closing[0]}"
        for opening, closing in _BRACKETS
        if _unpaired(theirs, opening, closing) > _unpaired(ours, opening, closing)
    ]
    if _quotes(theirs, target) % 2 > _quotes(ours, source) % 2:
        culprits.append('" "')
    return fault_of("bracket", "A quote or bracket is unbalanced", culprits)


def _unpaired(marks: str, opening: str, closing: str) -> int:
    depth = stray = 0
    for mark in marks:
        if mark in opening:
            depth += 1
        elif mark in closing:
            depth, stray = max(depth - 1, 0), stray + (not depth)
    return depth + stray


def _quotes(marks: str, text: str) -> int:
    return sum(map(marks.count, _QUOTES)) - len(_ABBREVIATION.findall(text))
