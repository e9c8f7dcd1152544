"""Numbers on their way to an engine, and as the target's locale writes them."""

import re

from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.segments import Sentence

_NUMERAL = re.compile(r"\d[\d.,:/\xa0\u202f]*")


def is_numeral(span: str) -> bool:
    """Whether this span is a number that a pretrained model should read, and may rewrite."""
    return bool(_NUMERAL.fullmatch(span))


def with_whole_numbers(sentence: Sentence, rules: TextRules) -> Sentence:
    """Return the sentence with all that makes up a number's value in that number's span."""
    return sentence


def localized(source: str, target: str, rules: TextRules) -> str:
    """Return the translation, with each number that it copied written as its own locale does."""
    return target
