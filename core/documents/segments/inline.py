"""Replacing a format's inline codes with tags that the pipeline protects, and restoring them.

A pair of codes becomes `<g1>` and `</g1>`, and any other code `<x2/>`.
"""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import Literal, NamedTuple

from mtfarm.core.messages.syntaxes import as_line
from mtfarm.core.text.tags import pair_tags


@dataclass(frozen=True, slots=True)
class Code:
    """Inline markup at `start:end` in a file. An opening code and its closer share a `key`."""

    start: int
    end: int
    role: Literal["open", "close", "alone"] = "alone"
    key: str = ""
    #: Whether its format forbids moving it past other codes.
    fixed: bool = False


Part = str | Code


class Piece(NamedTuple):
    """A text or a code, and where it is written."""

    part: Part
    start: int
    end: int

    @classmethod
    def of(cls, code: Code) -> "Piece":
        return cls(code, code.start, code.end)


class Inline:
    """A text whose codes are written as tags. A code with the same key in `like` gets its tag."""

    def __init__(self, parts: Sequence[Part], like: "Inline | None" = None) -> None:
        self.codes = [part for part in parts if isinstance(part, Code)]
        plain = "".join(part for part in parts if isinstance(part, str))
        # If the text itself contains such a tag, ours get more underscores to stay distinct.
        own = re.findall(r"</?[gx](_*)\d+/?>", plain) if self.codes else []
        self._stem = "_" * max((len(stem) + 1 for stem in own), default=0)
        self._partners = pair_codes(self.codes)
        self._numbers: dict[tuple[str, int], int] = dict(like._numbers) if like else {}
        self._tags = self._make_tags()
        tags = iter(self._tags)
        self.text = "".join(part if isinstance(part, str) else next(tags) for part in parts)

    def restore(self, translation: str, write: Callable[[Part], str]) -> str:
        """Return the translation with its codes, and with each part as `write` writes it."""
        return "".join(map(write, self.arrange(translation)))

    def spellings(self, page: str) -> dict[str, tuple[str, str]]:
        """Return the key of each tag's code and how `page` spells it, by the tag's name."""
        found: dict[str, tuple[str, str]] = {}
        for tag, code in zip(self._tags, self.codes, strict=True):
            name = tag.strip("</>")
            found[name] = code.key, found.get(name, ("", ""))[1] + page[code.start : code.end]
        return found

    def arrange(self, translation: str) -> list[Part]:
        """Put the codes back, all present and well nested even if the engine broke the tags."""
        if not self.codes:
            return [translation]
        texts = re.split(rf"(</?[gx]{self._stem}\d+/?>)", translation)
        found, texts = texts[1::2], texts[::2]
        order: Sequence[int] = range(len(self.codes))
        numbers = {tag: number for number, tag in enumerate(self._tags)}
        if self._has_other_branches(found):
            order = [numbers[tag] for tag in found]
        elif sorted(found) != sorted(self._tags):
            # Codes that led the text still lead it, and the others follow it.
            start = re.match(r"(?:\s*<[^<>]*>)+", self.text)
            leading = min(start[0].count("<"), len(order)) if start else 0
            texts = [""] * leading + ["".join(texts)] + [""] * (len(order) - leading)
        elif self._may_move(moved := [numbers[tag] for tag in found]):
            order = moved
        parts: list[Part] = [texts[0]]
        for number, text in zip(order, texts[1:], strict=True):
            parts += [self.codes[number], text]
        return parts

    def _has_other_branches(self, found: list[str]) -> bool:
        """Whether these are the tags of a plural, which has as many copies of each as it needs."""
        paired = None not in pair_tags(tuple(found)).values()
        return paired and set(found) <= set(self._tags) and bool(as_line(self.text))

    def _make_tags(self) -> list[str]:
        tags: list[str] = []
        seen: dict[str, int] = {}
        for index, code in enumerate(self.codes):
            partner = self._partners.get(index)
            if partner is not None and partner < index:
                tags.append(tags[partner].replace("<", "</"))
                continue
            seen[code.key] = seen.get(code.key, 0) + 1
            number = self._numbers.setdefault((code.key, seen[code.key]), len(self._numbers) + 1)
            form = "<x{}{}/>" if partner is None else "<g{}{}>"
            tags.append(form.format(self._stem, number))
        return tags

    def _may_move(self, order: list[int]) -> bool:
        """Whether the codes may take this order: pairs must nest, and pinned codes cross no other.

        A code is pinned if it is `fixed`, or half of a pair that overlaps or leaves this text.
        """
        stack: list[int] = []
        for place, (index, highest) in enumerate(zip(order, accumulate(order, max), strict=True)):
            code, partner = self.codes[index], self._partners.get(index)
            pinned = code.fixed or (partner is None and code.role != "alone")
            if pinned and not place == index == highest:
                return False
            if partner is not None and index < partner:
                stack.append(index)
            elif partner is not None and (not stack or stack.pop() != partner):
                return False
        return True


def pair_codes(codes: Sequence[Code]) -> dict[int, int]:
    """The partner of each code that is half of a well-nested pair."""
    partners: dict[int, int] = {}
    opened: list[int] = []
    for index, code in enumerate(codes):
        if code.role == "open":
            opened.append(index)
        elif code.role == "close" and opened and codes[opened[-1]].key == code.key:
            partners[index] = opened.pop()
            partners[partners[index]] = index
    return partners
