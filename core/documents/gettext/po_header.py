"""What a catalogue's header says of its language and its plurals, and what it must come to say."""

import re
from collections.abc import Mapping, Sequence

from mtfarm.core.documents.gettext.po_syntax import Catalogue
from mtfarm.core.errors import InputError
from mtfarm.core.text.languages import is_language, normal_code, parse_language
from mtfarm.core.text.plural_rules import PluralForms, parse_plural_forms, usual_plural_forms

#: What templates have where a catalogue has its language.
_NO_LANGUAGE = re.compile(r"(?i)\W*(?:language|lang|ll|ll_cc|xx|xx_xx|c|posix|und|none)?\W*")

#: The rule that gettext follows where a header has none.
DEFAULT_RULE = usual_plural_forms("en")


def language_in(fields: Mapping[str, str]) -> str | None:
    """Return the language from gettext's field, or else from Qt's or from older Poedit's."""
    for code in fields.get("Language", ""), fields.get("X-Language", ""):
        if not _NO_LANGUAGE.fullmatch(code[:100]):
            return normal_code(code)
    # Many translations have kept the English of the template that Poedit made them from.
    if (name := fields.get("X-Poedit-Language", "English")) == "English":
        return None
    name += f" ({fields.get('X-Poedit-Country', '')})"
    return normal_code(name) if normal_code(name) != name else None


def rule_in(fields: Mapping[str, str]) -> PluralForms | None:
    return parse_plural_forms(fields.get("Plural-Forms", ""))


def is_template(catalogue: Catalogue, langs: tuple[str, str], *, alone: bool) -> bool:
    """Whether the catalogue is no translation: it is empty, or is in the source language.

    One that names the source language may reword a few messages. If it has other words for most,
    its header is wrong or its `msgid`s are keys. One that names none and is `alone`, with no other
    target, may well be a translation if it repeats only a few.
    """
    filled = [entry for entry in catalogue.messages if any(entry.targets)]
    reworded = rewordings(catalogue)
    if not (stated := language_in(catalogue.fields)):
        repeats = not reworded and len(filled) == len(catalogue.messages)
        return not filled or (repeats and not (alone and (len(filled) < 5 or is_language(*langs))))
    if is_language(stated, langs[1]) or not is_language(stated, langs[0]):
        return False
    return reworded <= max(len(filled) / 2, len(catalogue.messages) / 10)


def rewordings(catalogue: Catalogue) -> int:
    """Count the messages whose translations have other words than their sources."""
    return sum(not {*own.targets} <= {*own.source.texts, ""} for own in catalogue.messages)


def check_language(catalogue: Catalogue, langs: tuple[str, str]) -> None:
    if (stated := language_in(catalogue.fields)) and not is_language(stated, langs[1]):
        raise InputError(
            f"{catalogue.file.name} has the target language {stated}, and the system translates "
            f"{'→'.join(langs)}. Use another system or another file, or correct its header."
        )


def rule_for(catalogue: Catalogue, langs: tuple[str, str], *, template: bool) -> PluralForms:
    """Return the rule by which the catalogue's plurals are filled, which is its own if possible."""
    stated, rule = language_in(catalogue.fields), rule_in(catalogue.fields)
    usual = usual_plural_forms(_plural_language(None if template else stated, langs[1]))
    sizes = {len(own.targets) for own in catalogue.messages if own.is_plural and any(own.targets)}
    if not rule:
        return DEFAULT_RULE if sizes == {2} and len(usual) != 2 and not template else usual
    inherited = rule.samples in (DEFAULT_RULE.samples, usual_plural_forms(langs[0]).samples)
    if template:
        return usual if stated or inherited else rule
    # A copy of a template may still have the template's rule, with too few forms.
    return usual if inherited and not stated and not sizes and len(usual) > len(rule) else rule


def header_changes(
    catalogue: Catalogue, rule: PluralForms | None, language: str | None
) -> dict[str, str]:
    """Return the fields to set, so that the header names a charset, and any `rule` and language."""
    changes = {"Language": language.replace("-", "_")} if language else {}
    if rule and rule != rule_in(catalogue.fields):
        changes["Plural-Forms"] = rule.text
    if not re.search(r"charset=\s*(?!CHARSET)\w", catalogue.fields.get("Content-Type", "")):
        codec = catalogue.file.codec
        charset = "UTF-8" if codec.startswith("utf-16") else codec.upper().replace("ISO8", "ISO-8")
        changes["Content-Type"] = f"text/plain; charset={charset}"
    return changes


def in_rule(forms: Sequence[str], theirs: PluralForms, ours: PluralForms) -> list[str]:
    """Return a plural's forms in the order of another rule, by the numbers that they serve."""
    forms = [*forms, *[""] * len(theirs)]
    unused = theirs.samples.index(()) if () in theirs.samples else theirs.form_of(5)
    return [forms[theirs.form_of(own[0]) if own else unused] for own in ours.samples]


def refines(ours: PluralForms, theirs: PluralForms) -> bool:
    """Whether all the numbers of each of our forms take one form under their rule too."""
    return all(len(set(map(theirs.form_of, numbers))) < 2 for numbers in ours.samples)


def _plural_language(stated: str | None, target: str) -> str:
    """Prefer the file's locale if it has a region, since Portugal's rule is not Brazil's."""
    return parse_language(stated) if stated and re.search("-[A-Z]{2}", stated) else target
