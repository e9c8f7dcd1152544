"""What a catalogue's header says of its language and its plurals."""

import re
from collections.abc import Mapping

from mtfarm.core.text.languages import normal_code
from mtfarm.core.text.plural_rules import PluralForms, parse_plural_forms

#: What templates have where a catalogue has its language.
_NO_LANGUAGE = re.compile(r"(?i)\W*(?:language|lang|ll|ll_cc|xx|xx_xx|c|posix|und|none)?\W*")


def language_in(fields: Mapping[str, str]) -> str | None:
    """Return the language from gettext's field, or else from Qt's or from older Poedit's."""
    poedit = fields.get("X-Poedit-Language", "")
    # Many translations have kept the English of the template that Poedit made them from.
    poedit = f"{poedit} ({fields.get('X-Poedit-Country', '')})" * (poedit not in ("", "English"))
    for code in fields.get("Language", ""), fields.get("X-Language", ""):
        if not _NO_LANGUAGE.fullmatch(code[:100]):
            return normal_code(code)
    return normal_code(poedit) if normal_code(poedit) != poedit else None


def rule_in(fields: Mapping[str, str]) -> PluralForms | None:
    return parse_plural_forms(fields.get("Plural-Forms", ""))
