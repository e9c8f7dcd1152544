"""What term bases and spreadsheets say to forbid a term, or to prefer it.

Each says it as a status with a value, such as `administrativeStatus` and `deprecatedTerm-admn-sts`,
or as a flag, such as `forbidden` and `true`.
"""

import re

#: Starts the target of a glossary's pair if it must not be used. No text has this character.
FORBIDDEN = "\x15"

_STATUS = re.compile(
    r"(?:stat(?:us|ut|e|o)|estado|authori[sz]ation|usage|acceptability|termtype|terminfo|flags"
    r"|verwendung)$"
)
_BARRED = re.compile(
    r"(?<!not)(?<!non)(?:forbid|deprecat|supersed|obsolet|prohib|reject|banned|blacklist|blocklist"
    r"|outdated|notrecommended|notallowed|notpermitted|donotuse|dontuse|nottobeused|avoid|nonterm"
    r"|verboten|veraltet|abgelehnt|nichtverwenden|nichtempfohlen|unzulässig|unwort|interdit"
    r"|déconseillé|obsolète|vietato)"
)
_PREFERRED = re.compile(r"(?<!not)(?<!non)(?:preferred|bevorzugt|vorzug)")
_YES = ("true", "yes", "y", "1", "x", "ja", "wahr", "oui", "vrai", "sí")
_SIGNS = re.compile(r"[\W_]+")


def is_status(name: str) -> bool:
    """Whether a field or a column of this name can forbid a term."""
    return bool(_STATUS.search(name := _letters(name)) or _BARRED.match(name.removeprefix("is")))


def forbids(name: str, value: str) -> bool:
    return _says(_BARRED, name, value)


def prefers(name: str, value: str) -> bool:
    return _says(_PREFERRED, name, value)


def _says(words: re.Pattern[str], name: str, value: str) -> bool:
    name, value = _letters(name.rpartition(":")[2]), _letters(value)
    if words.search(name):
        return value in _YES or value == name
    found = words.search(value) if _STATUS.search(name) else None
    # A note on usage may be a sentence about another word, as in "Avoid Feile".
    is_note = name.endswith(("usage", "verwendung"))
    return bool(found and not (is_note and len(value) > len(found[0]) + 4))


def _letters(text: str) -> str:
    return _SIGNS.sub("", text[:200]).casefold()
