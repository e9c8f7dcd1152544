"""The grammars of programs' format strings, and the choice of one for a message."""

from mtfarm.core.text.placeholders.grammar import FormatError, Grammar, Placeholder
from mtfarm.core.text.placeholders.registry import grammar_of_file, grammar_of_flags

__all__ = ["FormatError", "Grammar", "Placeholder", "grammar_of_file", "grammar_of_flags"]
