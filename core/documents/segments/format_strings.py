"""A message whose grammar is known, as text for the pipeline, and the way back.

The text is unescaped, and has the message's own placeholders. One that the pipeline would not
recognize stands in double braces, as in `{{% d}}`. Whatever comes back becomes a valid message that
takes the same arguments.
"""

import re
from bisect import bisect_right
from collections import Counter, deque
from collections.abc import Collection, Iterator
from itertools import accumulate, groupby, pairwise

from mtfarm.core.text.placeholders import FormatError, Grammar, Placeholder
from mtfarm.core.text.placeholders.grammar import Part, arguments_of, placeholders_in
from mtfarm.core.text.placeholders.printf import numbered
from mtfarm.core.text.spans import find_spans

_WORD_END = re.compile(r"[a-z]*")
_ENDING = re.compile(r"[\s.:!?…。]*")

#: A span such as `%name`, which may really be `%n` and a word.
_SIGIL_AND_WORD = re.compile(r"%[a-z_]+")


class FormatString:
    """A valid `message` of a grammar, and the `text` that stands for it."""

    def __init__(self, message: str, grammar: Grammar) -> None:
        self._message, self._grammar = message, grammar
        parts = _with_whole_words(grammar.parse(message))
        self._placeholders, self._arguments = placeholders_in(parts), arguments_of(parts)
        #: The placeholder that each token in `text` stands for.
        self._tokens: dict[str, Placeholder] = {}
        self.text = "".join(self._pieces(parts))
        words = (word for part in parts if isinstance(part, str) for word in part.split())
        self._looks_escaped = self.text != message and any(map(self._unescaped_once, words))

    def restore(self, translation: str) -> str:
        """Return the message for a translation of `text`, with every placeholder once."""
        if translation == self.text:
            return self._message
        parts = self._parts(translation)
        if Counter(placeholders_in(parts)) != Counter(self._placeholders):
            # A memory's translation may number the arguments, or use one twice.
            own = "".join(part if isinstance(part, str) else part.text for part in parts)
            is_printf = all(kind != "%1" for _, kind in self._arguments)
            for message in own, numbered(own) if is_printf else own:
                if self.accepts(message):
                    return message
            parts = self._completed(parts)
        ordered = (first for first in self._placeholders if first.positional)
        parts = [next(ordered) if isinstance(p, Placeholder) and p.positional else p for p in parts]
        if self.accepts(message := self._written(parts, "")):
            return message
        return self._written(parts, " ")

    def accepts(self, message: str) -> bool:
        """Whether this message is valid, and takes the same arguments."""
        found = self._grammar.arguments(message)
        return found is not None and found.keys() == self._arguments.keys()

    def spelled(self, line: str) -> str:
        """Return a part of `text` as the message writes it."""
        return self._grammar.write(self._parts(line))

    def shown(self, message: str) -> str:
        """Return another message of this grammar in the form of `text`."""
        return FormatString(message, self._grammar).text if self._grammar.fit(message) else message

    def mended(self, match: str, *, singular: bool) -> str:
        """Return a memory's match as a valid message, escaping it if it is not one.

        The `singular` of a plural need not take the same arguments.
        """
        usable = self.accepts(match) or (singular and self._grammar.fit(match))
        return match if usable else self.restore(match)

    def _parts(self, text: str) -> list[Part]:
        pieces = _split(text, self._tokens)
        return [self._tokens[piece] if is_token else piece for piece, is_token in pieces]

    def _pieces(self, parts: list[Part]) -> Iterator[str]:
        """Yield each text, and each placeholder's token."""
        pieces = [part if isinstance(part, str) else part.text for part in parts]
        plain, own = "".join(pieces), {placeholder.text for placeholder in self._placeholders}
        texts = "\0".join(part for part in parts if isinstance(part, str))
        ambiguous = {piece for piece, is_token in _split(texts, own) if is_token}
        spans = _spans(plain) if own else []
        for part, start in zip(parts, accumulate(map(len, pieces), initial=0), strict=False):
            if isinstance(part, str):
                yield part
                continue
            token = part.text
            if token in ambiguous or not _is_protected(plain, start, start + len(token), spans):
                token = "{{" + " ".join(re.sub("[{}]", "", token).split()) + "}}"
                if self._tokens.get(token, part) != part or ("{{" in texts and token in plain):
                    token = f"{token[:-2]}#{len(self._tokens)}}}}}"
            self._tokens[token] = part
            yield token

    def _completed(self, parts: list[Part]) -> list[Part]:
        """Drop surplus placeholders. A missing one replaces a made-up one, or goes at the end."""
        unused, kept = Counter(self._placeholders), list[Part]()
        for part in parts:
            if isinstance(part, str):
                kept.append(part)
            elif unused[part]:
                unused[part] -= 1
                kept.append(part)
        missing, completed = deque(unused.elements()), list[Part]()
        known = {span[0] for span in find_spans(self.text)}
        for part in kept:
            done = 0
            for span in find_spans(part) if isinstance(part, str) else ():
                if missing and span.lastgroup == "placeholder" and span[0] not in known:
                    completed += [span.string[done : span.start()], missing.popleft()]
                    done = span.end()
            completed.append(part[done:] if isinstance(part, str) else part)
        last = str(completed.pop())  # `_split` ends with a text.
        cut = len(last) - len(ending[0] if (ending := _ENDING.match(last[::-1])) else "")
        added: list[Part] = [piece for placeholder in missing for piece in (" ", placeholder)]
        return [*completed, last[:cut], *added, last[cut:]]

    def _written(self, parts: list[Part], gap: str) -> str:
        """Write the message, with `gap` wherever a text could run into a placeholder."""
        merged: list[Part] = []
        for is_text, run in groupby(parts, lambda part: isinstance(part, str)):
            if not is_text:
                merged += run
                continue
            text = "".join(map(str, run))
            # A row from a memory is escaped already.
            text = text if self._looks_escaped else self._unescaped_once(text) or text
            merged.append(gap * bool(merged and text[:1].strip()) + text)
        for n, part in enumerate(merged[:-1]):
            if isinstance(part, str) and part[-1:].strip():
                merged[n] = part + gap
        return self._grammar.write(merged)

    def _unescaped_once(self, text: str) -> str | None:
        """Return what the text stands for, if it has escapes and is nothing but escaped text."""
        try:
            parts = self._grammar.parse(text)
        except FormatError:
            return None
        plain = "".join(part for part in parts if isinstance(part, str))
        return plain if plain != text and self._grammar.escape(plain) == text else None


def _with_whole_words(parts: list[Part]) -> list[Part]:
    """Join a word to the `% d` that starts it, as in `100% done` with a mistaken flag."""
    for n, (part, following) in enumerate(pairwise(parts)):
        if isinstance(part, Placeholder) and part.text[:2] == "% " and isinstance(following, str):
            rest = word[0] if (word := _WORD_END.match(following)) else ""
            parts[n : n + 2] = part._replace(text=part.text + rest), following[len(rest) :]
    return parts


def _split(text: str, tokens: Collection[str]) -> Iterator[tuple[str, bool]]:
    """Yield texts and tokens by turns, each with whether it is a token. The longest token wins."""
    lengths, done = sorted(set(map(len, tokens)), reverse=True), 0
    firsts = re.escape("".join(sorted({token[0] for token in tokens})))
    for first in re.finditer(f"[{firsts}]", text) if tokens else ():
        pieces = (text[first.start() : first.start() + length] for length in lengths)
        if first.start() >= done and (token := next((p for p in pieces if p in tokens), None)):
            yield text[done : first.start()], False
            yield token, True
            done = first.start() + len(token)
    yield text[done:], False


def _spans(text: str) -> list[tuple[int, int]]:
    """Return the places of the spans that the pipeline will find, row by row."""
    rows = text.split("\n")
    starts = accumulate((len(row) + 1 for row in rows), initial=0)
    return [
        (start + span.start(), start + span.end())
        for row, start in zip(rows, starts, strict=False)
        for span in find_spans(row)
    ]


def _is_protected(text: str, start: int, end: int, spans: list[tuple[int, int]]) -> bool:
    """Whether a span covers this placeholder, and no word with it but a unit, as in `%dms`."""
    if not (after := bisect_right(spans, start, key=lambda span: span[0])):
        return False
    first, last = spans[after - 1]
    return end <= last and not (last - end > 2 and _SIGIL_AND_WORD.fullmatch(text, first, last))
