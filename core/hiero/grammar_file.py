"""Reading a grammar's text file.

    [NP] ||| [JJ,1] [NN,2] ||| [NN,2] [JJ,1] ||| 0.3 ||| 0-1 1-0

The probabilities and the links are optional. In the target, `[2]` will do for `[NN,2]`.
"""

import math
import re
from collections import defaultdict
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.hiero.grammar import GAPS, Rule, is_gap
from mtfarm.core.phrase.building import MAX_LENGTH, build_table
from mtfarm.core.phrase.table import LOWEST_SCORE, PhraseTable
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.whitespace import space_separated

MAX_RULES, MAX_LABELS = 1_000_000, 200

_LABEL = re.compile(r"\[([^\[\],\s]+)\]")
_GAP = re.compile(r"\[(?:([^\[\],\s]+),)?([0-9]+)\]")
_SPACED_GAP = re.compile(r"(?<!\S)\[ *(\w+) *, *([0-9]+) *\](?!\S)")
_LINK = re.compile(r"([0-9]{1,3})-([0-9]{1,3})")


def import_grammar(path: Path, folder: Path, encoding: str | None) -> PhraseTable:
    rules, below = list[Rule](), defaultdict[str, list[str]](list)
    for number, line in enumerate(read_lines(path, encoding), 1):
        if not line.strip() or line.lstrip().startswith("#"):
            continue
        try:
            rules.append(rule := _rule(line))
            if len(rule.scores) != len(rules[0].scores):
                raise InputError(
                    f"it needs {len(rules[0].scores)} probabilities, like the first rule"
                )
        except InputError as error:
            raise InputError(
                f"{path}, line {number:,}: {error}. The line is {line!r:.100}"
            ) from None
        gaps = list(filter(is_gap, rule.source))
        below[rule.label] += gaps if len(rule.source) == 1 else []
        below |= {label: [] for label in gaps if label not in below}
        if len(rules) > MAX_RULES or len(below) > MAX_LABELS:
            raise InputError(
                f"{path} has over {MAX_RULES:,} rules or {MAX_LABELS} labels, the limits."
            )
    if not rules:
        raise InputError(f"{path} has no rules.")
    try:
        labels = list(TopologicalSorter(below).static_order())
    except CycleError as error:
        cycle = " → ".join(label.strip() for label in reversed(error.args[1]))
        raise InputError(f"The rules of {path} go in a circle without a word: {cycle}.") from None
    return build_table((rule.entry for rule in rules), folder, labels)


def _rule(line: str) -> Rule:
    fields = [space_separated(field) for field in _SPACED_GAP.sub(r"[\1,\2]", line).split("|||")]
    if not 3 <= len(fields) <= 5 or not (label := _LABEL.fullmatch(" ".join(fields[0]))):
        raise InputError("a rule looks like [NP] ||| [JJ,1] wind ||| [JJ,1] 风 ||| 0.5")
    source, target, scores, links = [*fields[1:], [], []][:4]
    if not 0 < len(source) < MAX_LENGTH or len(target) > MAX_LENGTH:
        raise InputError(f"it needs a source, and under {MAX_LENGTH} symbols on each side")
    ours, theirs = _gaps(source), _gaps(target)
    numbers, labels = [gap[2] for gap in ours.values()], {gap[2]: gap[1] for gap in ours.values()}
    if len(numbers) > len(GAPS):
        raise InputError("it has more than two gaps. Divide it into rules of two")
    if None in labels.values() or any(_LABEL.fullmatch(s) for s in source):
        raise InputError("a gap in the source needs a label and a number, as in [NP,1]")
    if any(_LABEL.fullmatch(s) for n, s in enumerate(target) if n not in theirs):
        raise InputError("a gap in the target needs a number, as in [NP,1]")
    if len(labels) < len(numbers) or sorted(numbers) != sorted(gap[2] for gap in theirs.values()):
        raise InputError("each gap needs its own number, once in the source and once in the target")
    if any(gap[1] not in (None, labels[gap[2]]) for gap in theirs.values()):
        raise InputError("a gap must have the same label on both sides")
    for place, gap in ours.items():
        source[place] = f" {gap[1]}"
    for place, gap in theirs.items():
        target[place] = GAPS[numbers.index(gap[2])]
    return Rule(
        f" {label[1]}",
        tuple(source),
        tuple(target),
        tuple(map(_score, scores or ["1"])),
        tuple(_link(link, len(source), len(target)) for link in links),
    )


def _gaps(side: list[str]) -> dict[int, re.Match[str]]:
    """Map each gap's position to a match that holds its label, if any, and its number."""
    return {place: gap for place, symbol in enumerate(side) if (gap := _GAP.fullmatch(symbol))}


def _score(text: str) -> float:
    try:
        if 0 <= (probability := float(text)) <= 1:
            return max(math.log(probability), LOWEST_SCORE) if probability else LOWEST_SCORE
    except ValueError:
        pass
    raise InputError(f"{text!r:.30} is not a probability, such as 0.25")


def _link(text: str, sources: int, targets: int) -> tuple[int, int]:
    if not (link := _LINK.fullmatch(text)) or int(link[1]) >= sources or int(link[2]) >= targets:
        raise InputError(f"{text!r:.30} is not a link between two of its symbols, counted from 0")
    return int(link[1]), int(link[2])
