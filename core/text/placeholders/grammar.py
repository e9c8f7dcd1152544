"""What every grammar of placeholders can do: parse a message, and write one."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import count
from typing import NamedTuple

import regex

#: Conversions that take the same type of value, as `%x` and `%u` do.
_ALIKE = str.maketrans("ioxXeEFgGr", "duuufffffs")


class FormatError(ValueError):
    """A text is not a valid format string."""


class Placeholder(NamedTuple):
    """A part of a message that the program replaces, as the message writes it."""

    text: str
    #: The name or number, and the type, of each argument. An empty name takes the next one.
    arguments: tuple[tuple[str, str], ...] = ()
    #: Whether it must keep its order among such placeholders, as `%s` and `{}` must.
    positional: bool = False


#: A message is a sequence of placeholders and unescaped texts.
Part = str | Placeholder

#: The placeholder that takes each argument, by the argument's name or number and its type.
Arguments = dict[tuple[str, str], str]


class Grammar(ABC):
    @abstractmethod
    def parse(self, message: str) -> list[Part]:
        """Split a message into unescaped texts and placeholders, or raise `FormatError`."""

    @abstractmethod
    def escape(self, text: str) -> str:
        """Write a text so that no part of it is taken for a placeholder."""

    def write(self, parts: Iterable[Part]) -> str:
        """Return the message that has these parts. No two texts may be adjacent."""
        return "".join(self.escape(part) if isinstance(part, str) else part.text for part in parts)

    def fit(self, message: str) -> "Grammar | None":
        """Return the grammar to read this message with, or `None` if the message breaks it."""
        return None if self.arguments(message) is None else self

    def arguments(self, message: str) -> Arguments | None:
        """Return the arguments that a message takes, or `None` if it is not valid."""
        try:
            return arguments_of(self.parse(message))
        except FormatError:
            return None


@dataclass(frozen=True)
class Syntax(Grammar):
    """A grammar that one pattern describes, in verbose mode. What it does not match is text.

    A match is an escape if it has the group `literal`, an error if it has `stray`, and otherwise a
    placeholder. That takes an argument for each capture of `name`, whose type is in `type`, and an
    integer for each `star`. It is positional if one of those is unnumbered, or if it has `ordered`.
    """

    pattern: str
    escaped: Callable[[str], str]
    #: Gives the text for which an escape stands.
    unescaped: Callable[[str], str] = lambda escape: escape[0]
    #: The type of an argument that states none.
    untyped: str = "{}"
    #: Whether a message may have both numbered arguments and unnumbered ones.
    mixes: bool = False

    def parse(self, message: str) -> list[Part]:
        parts: list[Part] = []
        texts, done = [], 0
        for match in self._compiled.finditer(message):
            groups = match.capturesdict()
            if groups.get("stray"):
                raise FormatError(f"{match[0]!r} at {match.start()} starts no placeholder.")
            texts.append(message[done : match.start()])
            done = match.end()
            if groups.get("literal"):
                texts.append(self.unescaped(match[0]))
            else:
                parts += ["".join(texts), self._placeholder(match[0], groups)]
                texts.clear()
        parts.append("".join([*texts, message[done:]]))
        names = {name for part in placeholders_in(parts) for name, _ in part.arguments}
        if not self.mixes and "" in names and any(map(str.isdecimal, names)):
            raise FormatError("Some arguments are numbered, and some are not.")
        return [part for part in parts if part]

    def escape(self, text: str) -> str:
        return self.escaped(text)

    @cached_property
    def _compiled(self) -> regex.Pattern[str]:
        return regex.compile(self.pattern, regex.VERBOSE | regex.DOTALL)

    def _placeholder(self, text: str, groups: dict[str, list[str]]) -> Placeholder:
        kind = "".join(groups.get("type", ()))
        kind = kind[:-1] + kind[-1:].translate(_ALIKE) or self.untyped
        arguments = [(star.strip("*$"), "d") for star in groups.get("star", ())]
        arguments += [(name, kind) for name in groups.get("name", ())]
        positional = bool(groups.get("ordered")) or any(not name for name, _ in arguments)
        return Placeholder(text, tuple(arguments), positional)


@dataclass(frozen=True)
class Layered(Grammar):
    """Several grammars at once, for a message that has a flag for each."""

    layers: tuple[Grammar, ...]

    def parse(self, message: str) -> list[Part]:
        parts: list[Part] = [message]
        for layer in self.layers:
            parsed = (layer.parse(part) if isinstance(part, str) else [part] for part in parts)
            parts = [part for inner in parsed for part in inner]
        return parts

    def escape(self, text: str) -> str:
        for layer in reversed(self.layers):
            text = layer.escape(text)
        return text

    def fit(self, message: str) -> Grammar | None:
        valid = tuple(layer for layer in self.layers if layer.fit(message))
        if len(valid) > 1 and Layered(valid).arguments(message) is not None:
            return Layered(valid)
        return valid[0] if valid else None


def placeholders_in(parts: Iterable[Part]) -> list[Placeholder]:
    return [part for part in parts if isinstance(part, Placeholder)]


def arguments_of(parts: Iterable[Part]) -> Arguments:
    """Collect the arguments, and number those without a name: `%s` from 1, and `{}` from 0."""
    places, fields = count(1), count()
    return {
        (name or str(next(fields if kind == "{}" else places)), kind): placeholder.text
        for placeholder in placeholders_in(parts)
        for name, kind in placeholder.arguments
    }


def doubling(characters: str) -> Callable[[str], str]:
    """Return the escape that writes each of these characters twice."""
    table = {ord(character): character * 2 for character in characters}
    return lambda text: text.translate(table)


def spacing(pattern: str) -> Callable[[str], str]:
    """Return the escape of a syntax that has none: a space after what would start a placeholder."""
    return partial(regex.sub, pattern, r"\g<0> ")
