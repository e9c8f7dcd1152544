"""The strings, arrays and plurals of an Android resource file, and which of them have text."""

import re
from dataclasses import dataclass
from functools import cached_property

from mtfarm.core.documents.apps.android_text import Text
from mtfarm.core.documents.document import has_words
from mtfarm.core.documents.files import File
from mtfarm.core.documents.plurals.groups import Plural
from mtfarm.core.documents.xml.edits import parse_root
from mtfarm.core.documents.xml.tree import Node

LOCALE = "tools:locale"
CLOSED_NAME = re.compile(r"(?:^|[/\\])donottranslate[^/\\]*+$")
#: Values that a program reads: colours, dimensions, identifiers, font families and vector paths.
_CODE = re.compile(
    r"#[0-9a-fA-F]{3,8}|-?[0-9.]++(?:di?p|sp|px|pt)|true|false|[a-zA-Z0-9]{2,}+_[a-zA-Z0-9_]++"
    r"|[a-z]\w++(?:\.\w{2,}+){2,}|sans-serif[a-z-]*+|M ?-?[0-9][-0-9., MLHVCSQTAZmlhvcsqtaz]{9,}+"
)
#: The usual name of the array that a preference stores, beside the array that it shows.
_VALUES_NAME = re.compile(r"(?:_|^)(?:values?|keys|ids|codes)$|[a-z](?:Values?|Keys|Ids|Codes)$")


@dataclass
class Entry:
    """A string, an array or a plural."""

    source: str
    node: Node
    number: int
    translatable: bool

    @property
    def is_plural(self) -> bool:
        return self.node.name == "plurals"

    @property
    def is_array(self) -> bool:
        return self.node.name.endswith("array")

    @cached_property
    def key(self) -> str:
        """Its name, with its type if it is no string, and any product but the default."""
        kind = "plurals/" if self.is_plural else "array/" if self.is_array else ""
        product = self.node.get("product", "default")
        return kind + self.node.get("name") + ("" if product == "default" else f" ({product})")

    @cached_property
    def items(self) -> dict[str, Node]:
        """The elements with its texts, by their slots: quantities, or places from 1."""
        if self.is_plural:
            return {item.get("quantity").strip(): item for item in self.node.all("item")}
        items = self.node.all("item") if self.is_array else [self.node]
        return {str(place): item for place, item in enumerate(items, 1)}

    @cached_property
    def texts(self) -> dict[str, Text]:
        return {slot: Text(self.source, item) for slot, item in self.items.items()}

    @property
    def plural(self) -> Plural:
        return Plural({slot: text.line for slot, text in self.texts.items() if text.line})

    @property
    def is_empty(self) -> bool:
        return not any(text.line.strip() for text in self.texts.values())

    @cached_property
    def has_text(self) -> bool:
        """Whether it has something to translate."""
        if not self.translatable:
            return False
        lines = [text.line for text in self.texts.values()]
        if self.is_array and all(line.isascii() and " " not in line for line in lines):
            named = _VALUES_NAME.search(self.node.get("name"))
            joined = all(re.search("[a-z][A-Z]", line) for line in lines)
            if named or joined or any("_" in line and _CODE.fullmatch(line) for line in lines):
                return False
        return any(map(is_text, self.texts.values()))

    @property
    def is_wanted(self) -> bool:
        """Whether Android Lint wants it in each language, as it does a string without words."""
        if self.has_text or self.is_array or not self.translatable:
            return self.has_text
        return not self.is_empty and not all(text.is_reference for text in self.texts.values())

    def context(self, slot: str) -> str:
        """An array's length is part of it, since arrays of two lengths cannot be paired."""
        return f"{self.key} {slot} of {len(self.items)}" if self.is_array else self.key


class Resources:
    def __init__(self, file: File) -> None:
        self.file, self.root = parse_root(file, "resources", "an Android resource file")
        self.locale = self.root.get(LOCALE).replace("-r", "-")
        closed = self.root.get("translatable") == "false" or bool(CLOSED_NAME.search(file.name))
        self.entries: list[Entry] = []
        for node in self.root.all("string", "string-array", "array", "plurals", "item"):
            if node.name != "item" or node.get("type") == "string":
                translatable = not closed and node.get("translatable").lower() != "false"
                number = len(self.entries) + 1
                self.entries.append(Entry(self.file.text, node, number, translatable))

    @property
    def prolog(self) -> str:
        return self.file.text[: self.root.start]

    def tag(self, node: Node) -> str:
        return self.file.text[node.start : node.inner]


def is_text(text: Text) -> bool:
    return not text.is_reference and has_words(text.line) and not _CODE.fullmatch(text.line)
