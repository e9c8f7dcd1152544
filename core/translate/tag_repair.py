"""Checking that a translation kept its sentence's marks, and mending one that did not.

A translation is intact when it has each mark once and no placeholder of its own making, its
tags nest and have not lost their content, and placeholders that a program fills by position, such
as `%s`, keep their order.
"""

import re

import regex

from mtfarm.core.text.format_arguments import is_positional
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.masking import MARK
from mtfarm.core.text.segments import Sentence
from mtfarm.core.text.spans import UNSPACED, UNSPACED_CHARACTER, find_spans, may_have_spans
from mtfarm.core.text.tags import pair_tags, parse_tag

#: The kinds of span that an engine may write of its own, since prose has them too.
_PROSE = "entity", "option", "name", "parameter"
_WORD = regex.compile(
    rf"(?V1)[{UNSPACED}]\p{{M}}*|[{MARKS}]|[\w--[{UNSPACED}]](?:['’-]?[\w--[{UNSPACED}]])*"
)
#: A template's statement, such as `{% if x %}` or `{{#each}}`. Its variables must stay inside it.
_STATEMENT = re.compile(r"\{%|\{\{[#/^]")
_SIGN = regex.compile(r"[\p{Sc}%‰°#§]")
_LOOSE_SPACE = re.compile(r" (?= |[,.](?: |$))")


def is_intact(text: str, sentence: Sentence) -> bool:
    if not sentence.spans and not may_have_spans(text):
        return True
    order = [MARKS.index(mark) for mark in MARK.findall(text)]
    positional = _positional(sentence)
    return (
        sorted(order) == list(range(len(sentence.spans)))
        and _nests(order, pair_tags(sentence.spans))
        and not _emptied(text, sentence)
        and [index for index in order if index in positional] == positional
        and _without_inventions(text, sentence) == text
    )


def repair(text: str, sentence: Sentence) -> str:
    """The nearest intact text: extras dropped, missing marks inserted, tags put in order."""
    marks = MARKS[: len(sentence.spans)]
    unseen = set(marks) - set(_emptied(text, sentence))

    def first_only(match: re.Match[str]) -> str:
        if match[0] not in unseen:
            return ""
        unseen.remove(match[0])
        return match[0]

    text = _without_inventions(MARK.sub(first_only, text), sentence)
    text = _LOOSE_SPACE.sub("", text).strip()
    for mark in marks:
        if mark not in text:
            text = _insert(text, mark, sentence)
    partners = pair_tags(sentence.spans)
    if not _nests([MARKS.index(mark) for mark in MARK.findall(text)], partners):
        text = _reorder(text, sorted(partners))
    return _reorder(text, _positional(sentence))


def _emptied(text: str, sentence: Sentence) -> str:
    """The marks of the pairs that enclose nothing here, and something in the source."""
    ours, theirs = text.replace(" ", ""), sentence.text.replace(" ", "")
    return "".join(p for p in map("".join, sentence.pairs) if p in ours and p not in theirs)


def _positional(sentence: Sentence) -> list[int]:
    """The spans that keep their order. If one is a tag, as `<a href="%s">` is, all tags do."""
    found = [index for index, span in enumerate(sentence.spans) if is_positional(span)]
    if any(map(_STATEMENT.match, sentence.spans)):
        found = sorted({*found, *(n for n, span in enumerate(sentence.spans) if span[0] == "{")})
    if len(found) > 1 and any(parse_tag(sentence.spans[index]) for index in found):
        return sorted({*found, *pair_tags(sentence.spans)})
    return found


def _nests(order: list[int], partners: dict[int, int | None]) -> bool:
    """Pairs nest. Tags whose partner is in another sentence stay outside them, and in order."""
    stack: list[int] = []
    last_lone = -1
    for index in order:
        if index not in partners:
            continue
        if (partner := partners[index]) is None:
            if stack or index < last_lone:
                return False
            last_lone = index
        elif index < partner:
            stack.append(index)
        elif not stack or stack.pop() != partner:
            return False
    return True


def _reorder(text: str, indices: list[int]) -> str:
    """Give the places that these marks hold to the same marks, in the source's order."""
    marks = [MARKS[index] for index in indices]
    ordered = iter(marks)
    return MARK.sub(lambda match: next(ordered) if match[0] in marks else match[0], text)


def _without_inventions(text: str, sentence: Sentence) -> str:
    """Drop markup that the engine wrote itself. It may write numbers, entities and dashes."""
    while True:
        # Between marks only: a mark is no part of a span, and is a span when it stands alone.
        pieces = re.split(f"({MARK.pattern})", text)
        pieces[::2] = [_drop_spans(piece, sentence) for piece in pieces[::2]]
        if (cleaned := "".join(pieces)) == text:
            return text
        text = cleaned


def _drop_spans(text: str, sentence: Sentence) -> str:
    for match in reversed(list(find_spans(text))):
        kind, span = match.lastgroup, match[0]
        harmless = kind == "number" or (kind in _PROSE and span not in sentence.spans)
        if not harmless and span not in sentence.text:
            text = text[: match.start()] + text[match.end() :]
    return text


def _insert(text: str, mark: str, sentence: Sentence) -> str:
    """Put a mark beside its sign, as in `50%`, or else as far along as it is in the source."""
    before, _, after = sentence.text.partition(mark)
    for sign, offset in (before[-1:], 1), (after[:1], 0):
        if _SIGN.match(sign) and text.count(sign) == 1:
            place = text.index(sign) + offset
            return text[:place] + mark + text[place:]

    words = [match.span() for match in _WORD.finditer(text)] or [(0, len(text))]
    earlier = len(_WORD.findall(before))
    later = sum(word not in MARKS or word in text for word in _WORD.findall(after))
    count = round(len(words) * earlier / max(earlier + later, 1))
    tag = parse_tag(sentence.spans[MARKS.index(mark)])
    if not before or not after:
        place, leads = (len(text), False) if before else (0, True)
    elif count == 0 or (tag and not tag[1] and count < len(words)):
        place, leads = words[count][0], True
    else:
        place, leads = words[count - 1][1], False
    neighbour = text[place : place + 1] if leads else text[place - 1 : place]
    hugs = tag is not None and tag[1] != leads
    space = "" if hugs or not neighbour or UNSPACED_CHARACTER.match(neighbour) else " "
    return text[:place] + (mark + space if leads else space + mark) + text[place:]
