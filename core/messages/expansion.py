"""Translating a message with selectors as whole sentences, through any translator of lines.

The text round a selector moves into each of its branches, and so do the selectors after it. Each
sentence that results is asked for twice: with samples for its counts, and with placeholders, which
serves if a sample does not come back as a numeral.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import partial
from itertools import accumulate, count
from typing import NamedTuple

import regex

from mtfarm.core.messages.hoisting import hoisted, tokens
from mtfarm.core.messages.samples import Slot, with_samples
from mtfarm.core.messages.syntaxes import Message, parse_message
from mtfarm.core.messages.target_forms import TargetForms
from mtfarm.core.messages.tree import (
    LINE_BREAK,
    Code,
    Count,
    MalformedError,
    Node,
    Nodes,
    Selector,
    joined,
)
from mtfarm.core.text.plural_rules import Number
from mtfarm.core.text.rules import TextRules

#: The most combinations of branches, and the most tokens in them all, to translate as one text.
#: Beyond either, each sentence goes alone, or else each selector apart from the words round it.
MAX_COMBINATIONS = 256
_MAX_TOKENS = 20_000
#: The most sentences for one message. A message that needs more is copied.
MAX_SENTENCES = 2_000

#: Why a message is copied, if `assemble` gives none.
LOST_PLACEHOLDER = "A branch of its plural or select lost a placeholder."

_STAND_IN = re.compile(r"(\{\d+\})")
_BREAK = re.compile(rf"((?<!\s)\s*?{LINE_BREAK}\s*+)")
_SENTENCE_END = regex.compile(r"(?<=\p{Sentence_Terminal}\s|[。！？])(?!\p{Ll})")
_LETTER = regex.compile(r"\p{L}")

_Samples = Mapping[Count, Sequence[Number]]


class Assembled(NamedTuple):
    text: str
    #: The numbers of the lines whose translations are in it.
    used: list[int]


class _Answers:
    """The translations of an expansion's lines, and what has become of them so far."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.texts, self.used, self.changed = texts, set[int](), False


_Later = Callable[[_Answers], Nodes]


class _LostError(Exception):
    """A sentence's translation has other placeholders than the sentence."""


def expand(line: str, rules: TextRules) -> "Expansion | None":
    """Return the line's expansion, or `None` if it is an ordinary line. That takes no time."""
    if rules.verbatim or not (message := parse_message(line, rules.patterns)):
        return None
    try:
        return Expansion(line, message, (rules.source_lang, rules.target_lang))
    except MalformedError:
        return None


class Expansion:
    """The `lines` to translate for one message, from whose translations it is put together."""

    def __init__(self, line: str, message: Message, langs: tuple[str, str]) -> None:
        self._line, self._write, self._lang = line, message.write, langs[0]
        self._numbers: dict[str, int] = {}
        self._sentences = 0
        self._forms = TargetForms(message.nodes, langs)
        self._message = self._ask(self._forms.nodes, {})
        self.lines = list(self._numbers)

    def assemble(self, translations: Sequence[str]) -> Assembled | None:
        """Return the translated message, or `None` if a translation has lost a placeholder."""
        try:
            nodes = self._message(answers := _Answers(translations))
        except _LostError:
            return None
        changed = answers.changed or self._forms.changed
        text = self._write(nodes, self._line) if changed else self._line
        return Assembled(text, sorted(answers.used))

    def _ask(self, nodes: Nodes, samples: _Samples) -> _Later:
        combinations = _combinations(nodes)
        if combinations <= MAX_COMBINATIONS and combinations * len(tokens(nodes)) <= _MAX_TOKENS:
            return self._ask_whole(nodes, samples)
        if combinations > 1 and len(sentences := _sentences(nodes)) > 1:
            parts = [self._ask(sentence, samples) for sentence in sentences]
            return lambda answers: joined(node for part in parts for node in part(answers))
        return self._ask_sentence(nodes, samples)

    def _ask_whole(self, nodes: Nodes, samples: _Samples) -> _Later:
        for place, node in enumerate(nodes):
            if isinstance(node, Selector):
                around = nodes[:place], nodes[place + 1 :]
                return self._ask_branches(node, *around, samples, self._ask_whole)
        return self._ask_sentence(nodes, samples)

    def _ask_branches(
        self,
        selector: Selector,
        before: Nodes,
        after: Nodes,
        samples: _Samples,
        ask: Callable[[Nodes, _Samples], _Later],
    ) -> _Later:
        bodies = [
            ask(joined([*before, *own.body, *after]), {**samples, selector.count: own.samples})
            for own in selector.branches
        ]
        margins = any(_has_margin(branch.body) for branch in selector.branches)

        def write(answers: _Answers) -> Nodes:
            pairs = zip(selector.branches, bodies, strict=True)
            found = [replace(branch, body=body(answers)) for branch, body in pairs]
            other = next((branch.body for branch in found if branch.key == "other"), None)
            kept = tuple(own for own in found if not (own.optional and own.body == other))
            return hoisted(replace(selector, branches=kept), before, after, margins=margins)

        return write

    def _ask_sentence(self, nodes: Nodes, samples: _Samples) -> _Later:
        """Ask for a text in which each code, and any selector that is left, is a placeholder."""
        self._sentences += 1
        if self._sentences > MAX_SENTENCES:
            raise MalformedError
        left, body, right = _trimmed(nodes)
        own = set(_STAND_IN.findall("".join(node for node in body if isinstance(node, str))))
        names = (name for number in count() if (name := f"{{{number}}}") not in own)
        texts = [node if isinstance(node, str) else next(names) for node in body]
        codes: dict[str, _Later] = {}
        for name, node in zip(texts, body, strict=True):
            if isinstance(node, Selector):
                codes[name] = self._ask_branches(node, (), (), samples, self._ask)
            elif isinstance(node, Code):
                codes[name] = partial(_constant, node)
        line, sampled = "".join(texts), None
        if translatable := bool(_LETTER.search(line)):
            sampled = with_samples(line, _slots(body, texts, samples), self._lang)
        first = self._number(sampled.text) if sampled else 0
        second = self._number(line) if translatable else 0

        def write(answers: _Answers) -> Nodes:
            text = line
            if translatable:
                tries = [(first, sampled.restore(answers.texts[first]))] if sampled else []
                number, text = _first_whole([*tries, (second, answers.texts[second])], codes)
                answers.used.add(number)
                text = line if text.split() == line.split() else text.strip()
                answers.changed |= text != line
            pieces = (codes[p](answers) if p in codes else (p,) for p in _STAND_IN.split(text))
            return joined([left, *(node for piece in pieces for node in piece), right])

        return write

    def _number(self, line: str) -> int:
        return self._numbers.setdefault(line, len(self._numbers))


class ExpandedLines:
    """The `lines` to translate for a batch, in which each message gives way to its sentences."""

    def __init__(self, sources: Sequence[str], rules: TextRules) -> None:
        self.sources, self.lines = sources, list[str]()
        self._expansions = [expand(source, rules) for source in sources]
        for source, expansion in zip(sources, self._expansions, strict=True):
            self.lines += expansion.lines if expansion else (source,)

    def __iter__(self) -> Iterator[tuple[str, Expansion | None, slice]]:
        """Yield each source, its expansion if it has one, and its part of `lines`."""
        start = 0
        for source, expansion in zip(self.sources, self._expansions, strict=True):
            end = start + (len(expansion.lines) if expansion else 1)
            yield source, expansion, slice(start, end)
            start = end

    def assemble(self, translations: Sequence[str]) -> list[str | None]:
        """Return each source's translation, or `None` for a message that has lost a placeholder."""
        found: list[str | None] = []
        for _, expansion, own in self:
            if expansion:
                message = expansion.assemble(translations[own])
                found.append(message.text if message else None)
            else:
                found.append(translations[own.start])
        return found


def _constant(code: Code, _: _Answers) -> Nodes:
    return (code,)


def _first_whole(
    tries: list[tuple[int, str | None]], codes: Mapping[str, _Later]
) -> tuple[int, str]:
    """Return the first of these translations that has each of the placeholders once."""
    for number, text in tries:
        found = sorted(name for name in _STAND_IN.findall(text or "") if name in codes)
        if text and found == sorted(codes):
            return number, text
    raise _LostError


def _combinations(nodes: Nodes) -> int:
    """Count the ways to take a branch of each selector, but no further than is needed."""
    total = 1
    for node in nodes:
        if isinstance(node, Selector):
            ways = 0
            for branch in node.branches:
                ways += _combinations(branch.body)
                if total * ways > MAX_COMBINATIONS:
                    return total * ways
            total *= ways
    return total


def _sentences(nodes: Nodes) -> list[Nodes]:
    groups: list[list[Node]] = [[]]
    for node in nodes:
        first, *others = _SENTENCE_END.split(node) if isinstance(node, str) else [node]
        groups[-1].append(first)
        groups += [[other] for other in others]
    return list(filter(None, map(joined, groups)))


def _has_margin(body: Nodes) -> bool:
    left, _, right = _trimmed(body)
    return bool(left or right)


def _trimmed(nodes: Nodes) -> tuple[str, Nodes, str]:
    """Split off the spaces at both ends, and make a code of each line break between them."""
    body, left, right = list(nodes), "", ""
    if body and isinstance(first := body[0], str):
        body[0] = rest = first.lstrip()
        left = first[: len(first) - len(rest)]
    if body and isinstance(last := body[-1], str):
        body[-1] = rest = last.rstrip()
        right = last[len(rest) :]
    found: list[Node] = []
    for node in body:
        pieces = _BREAK.split(node) if isinstance(node, str) else [node]
        found += [Code(str(p), quoted=True) if n % 2 else p for n, p in enumerate(pieces)]
    return left, joined(found), right


def _slots(body: Nodes, texts: list[str], samples: _Samples) -> Iterator[Slot]:
    """Yield a slot for each count that the sentence shows, the innermost selector's first."""
    ends = list(accumulate(map(len, texts)))
    for own, numbers in reversed(dict(samples).items()):
        places = [
            (end - len(text), end)
            for node, text, end in zip(body, texts, ends, strict=True)
            if isinstance(node, Code) and node.count == own
        ]
        yield Slot(places, numbers)
