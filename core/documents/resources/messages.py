"""A message in a file of keys: which framework's placeholders it has, and its translation."""

import html
import re
from collections.abc import Sequence
from functools import cached_property
from itertools import pairwise

from mtfarm.core.documents.document import Document, Later, Message
from mtfarm.core.documents.plurals.groups import Form, Plural
from mtfarm.core.documents.resources.shapes import Shape
from mtfarm.core.messages.syntaxes import as_line
from mtfarm.core.text.placeholders import Grammar, braces, message_format, printf, sigils
from mtfarm.core.text.spans import find_spans

#: What divides the forms of a plural whose rule is the program's: a bar, and Symfony's interval.
_INTERVAL = r"(?:\{[\d, ]++\}|[\[\]] ?-?(?:\d++|Inf) ?, ?\+?(?:\d++|Inf|\*) ?[\[\]]) ?"
_BAR = re.compile(rf"\A{_INTERVAL}| ?\|++ ?(?:{_INTERVAL})?")
_COLOURED = re.compile(r"[&§][\da-fk-or][A-Z&§\[%{]")
_VUE = re.compile(r"""@(?:\.\w++)?:[\w{]|\{'.'\}| \| \{(?:n|count)\}""")
_SYMFONY = re.compile(r"%[a-zA-Z_][\w.-]++%")
#: Tags and references, and the signs that start none.
_MARKUP = re.compile(r"</?[a-zA-Z!][^<>]*+>|&#?\w++;|([<&])")


class Messages:
    """Requests the translations of one file's messages."""

    def __init__(self, document: Document, shape: Shape) -> None:
        self._document, self._shape = document, shape
        self._format, self._count = shape.resource.format, 0
        document.labels = [entry.text for entry in shape.resource.leaves() if entry.text]

    def ask(self, text: str, key: str) -> Later:
        self._count += 1
        self._document.reserve(text)
        if self._format in ("json", "yaml") and (bars := _bars(text)):
            return self._ask_forms(text, key, bars)
        grammar = self._grammar(text)
        return _safe(text, key, self._document.ask_message(text, key, self._count, grammar=grammar))

    def ask_form(self, plural: Plural, form: Form, key: str) -> Later:
        self._count += 1
        text = plural.texts[form.source]
        later = plural.ask(self._document, form, key, self._count, grammar=self._grammar(text))
        return _safe(text, key, later)

    def _ask_forms(self, text: str, key: str, bars: list[re.Match[str]]) -> Later:
        """Request each form alone, as the lines of one message, which a memory may have whole."""
        document, signs = self._document, [*(bar[0] for bar in bars), ""]
        line, first = len(document.lines), len(document.messages)
        ends = pairwise([(0, 0), *(bar.span() for bar in bars), (len(text), 0)])
        forms = (text[start:end] for (_, start), (end, _) in ends)
        asked = [document.ask_message(form, grammar=self._grammar(form)) for form in forms]
        message = Message(text, key, range(line, len(document.lines)), self._count)
        document.messages[first:] = [message]

        def write() -> str:
            pieces = [form() + sign for form, sign in zip(asked, signs, strict=True)]
            return message.match or "".join(pieces)

        return write

    def _grammar(self, text: str) -> Grammar | None:
        """Return the first grammar whose placeholders the text has. In another, `%` is text."""
        if self._has_colours:
            return sigils.MINECRAFT
        if self._is_vue:
            return braces.VUE
        for grammar in self._grammars(text):
            found = (grammar.arguments(text) or {}).values()
            # In `100% sure`, printf would find `% s`.
            if found and not any(placeholder.startswith("% ") for placeholder in found):
                return grammar
        return braces.NAMED if self._shape.is_arb else None

    def _grammars(self, text: str) -> Sequence[Grammar]:
        if self._format == "strings":
            return [printf.APPLE] * ("%" in text)
        if self._format == "properties" and "{" in text:
            return [message_format.JAVA]
        if self._shape.is_extension and "$" in text:
            return [sigils.DOLLAR]
        if "%{" in text or "%<" in text:
            return [printf.RUBY] * (self._format == "yaml")
        if "{{" in text or "$t(" in text:
            return [braces.I18NEXT]
        if "{" in text:
            return [message_format.ICU if "''" in text else braces.NAMED]
        if _SYMFONY.search(text):
            return [sigils.SYMFONY]
        percent = printf.JAVA if self._format == "properties" else printf.PHP
        return [percent] * ("%" in text) + [sigils.LARAVEL] * (":" in text)

    @cached_property
    def _has_colours(self) -> bool:
        """Whether it is a Minecraft plugin's, whose `&c` is a colour and no accelerator."""
        labels = self._document.labels
        return self._format != "strings" and any(map(_COLOURED.search, labels))

    @cached_property
    def _is_vue(self) -> bool:
        labels = self._document.labels
        return self._format in ("json", "yaml") and any(map(_VUE.search, labels))


def _bars(text: str) -> list[re.Match[str]]:
    """Return the bars between a message's forms, unless the pipeline knows their rule."""
    if "|" not in text or "\n" in text.strip() or as_line(text):
        return []
    spans = (span.span() for span in find_spans(text) if span[0].strip("|"))
    inside = {place for span in spans for place in range(*span)}
    bars = [bar for bar in _BAR.finditer(text) if bar.start() + bar[0].find("|") not in inside]
    return [] if "{'|'}" in text or not any("|" in bar[0] for bar in bars) else bars


def _safe(source: str, key: str, translation: Later) -> Later:
    """Rails does not escape a key that ends in `html`, so a sign that the engine adds must be."""
    if not key.endswith(("html", "html.other")) or any(_MARKUP.findall(source)):
        return translation
    return lambda: _MARKUP.sub(lambda own: html.escape(own[0]) if own[1] else own[0], translation())
