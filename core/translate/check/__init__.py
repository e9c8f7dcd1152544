"""Checking a finished translation against its source.

The check shares no code with protecting, so that a mistake there cannot hide itself here. A false
alarm costs a second search and may pick a worse hypothesis, so a doubtful case passes.
"""

import html
import re
from functools import cached_property

from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate.check import choices
from mtfarm.core.translate.check.brackets import unbalanced
from mtfarm.core.translate.check.codes import Scanned, scan
from mtfarm.core.translate.check.fault import Fault as Fault
from mtfarm.core.translate.check.letters import Letters, unknown_characters
from mtfarm.core.translate.check.locales import language
from mtfarm.core.translate.check.negation import lost_negation
from mtfarm.core.translate.check.omissions import dropped_sentence
from mtfarm.core.translate.check.placeholders import differing_placeholders
from mtfarm.core.translate.check.quantities import Quantities
from mtfarm.core.translate.check.repetition import repetition
from mtfarm.core.translate.check.signs import Signs
from mtfarm.core.translate.check.tags import damaged_tags
from mtfarm.core.translate.check.untranslated import left_untranslated

#: What a text must have to hold a code, a number or a sign.
_SPECIAL = re.compile(
    r"""[^a-zA-Z ,.;!?'"()’‘“”„«»¿¡–—…。，、！？\xa0À-ÖØ-öø-˿Ͱ-ϿЀ-ԯא-תء-ٟ぀-ヿ一-鿿가-힣-]"""
)
_OPTION_OR_HOST = re.compile(r"(?<!\w)-[-a-zA-Z]|www\.")
_PUNCTUATION = re.compile(r"""[,;:!?()\[\]"“”„«»¿¡…–—*\ufffc。，、！？।،؟]|\.(?!\w)""")
_INVISIBLE = re.compile("[\xad\u200b\u200e\u200f\u202a-\u202e\u2060\u2066-\u2069]")


class Check:
    """What one source demands of its translations.

    A translation that a person has `approved` is free in its wording. It may also drop an
    argument, as "un fichier" does, since the memory takes none that would break its format.
    """

    def __init__(self, source: str, rules: TextRules, *, approved: bool = False) -> None:
        self._rules, self._approved = rules, approved
        self._from, self._into = language(rules.source_lang), language(rules.target_lang)
        self._source = self._prose = source = self._cleaned(source)
        #: The signs and units that a translation must have, as the source writes them.
        self.signs: list[str] = []
        self._plain = not rules.patterns and _is_plain(source)
        self._chooses = not self._plain and choices.has_choice(source)
        self._branches: dict[str, Check] = {}
        if not self._plain:
            self._prose = self._scanned.prose
            self._signs = Signs(self._prose, self._from, self._into)
            self.signs = self._signs.written
        self._letters = None if source.isascii() else Letters.of(self._prose, self._from)

    def losses(self, target: str) -> list[Fault]:
        """Return the faults in the source's placeholders, tags, numbers, signs and characters."""
        if self._plain:
            return self._letters.lost(target) if self._letters else []
        target = self._cleaned(target)
        if self._chooses:
            return self._in_branches(target, wording=False)
        return self._losses(self._scan(target))

    def faults(self, target: str) -> list[Fault]:
        """Return the losses, and then every other fault."""
        if self._approved:
            return self.losses(target)
        target = self._cleaned(target)
        if self._chooses:
            return self._in_branches(target, wording=True)
        if self._plain and _is_plain(target):
            return self.losses(target) + self._wording(target)
        scanned = self._scan(target)
        return self._losses(scanned) + self._wording(scanned.prose)

    @cached_property
    def _scanned(self) -> Scanned:
        return scan(self._source, self._from, self._rules.patterns)

    @cached_property
    def _quantities(self) -> Quantities:
        return Quantities(self._prose, self._from, self._into, self._rules)

    def _cleaned(self, text: str) -> str:
        """Remove what a reader does not see, and undo the escapes of Moses's tokenizer."""
        if self._rules.tokenized:
            text = html.unescape(text)
        if self._rules.lowercase:
            text = text.lower()
        return text if text.isprintable() else _INVISIBLE.sub("", text)

    def _scan(self, target: str) -> Scanned:
        return scan(target, self._into, self._rules.patterns, self._scanned)

    def _losses(self, target: Scanned) -> list[Fault]:
        source, found = self._scanned, []
        if source.codes or target.codes:
            found += differing_placeholders(source, target, arguments=not self._approved)
            found += damaged_tags(source, target)
        found += self._quantities.differing(target.prose)
        if not self._plain:
            found += self._signs.lost(target.prose)
        if self._letters:
            found += self._letters.lost(target.prose)
        return found + unknown_characters(source.text, target.text)

    def _wording(self, target: str) -> list[Fault]:
        """Return the faults in the words and punctuation of a text without its codes."""
        source, langs = self._prose, (self._from, self._into)
        ours, theirs = _PUNCTUATION.sub(" ", source).split(), _PUNCTUATION.sub(" ", target).split()
        caseless = self._rules.lowercase
        return [
            *dropped_sentence(source, target, *langs, caseless),
            *left_untranslated(source, target, ours, theirs, *langs, caseless),
            *lost_negation(source, target, ours, *langs),
            *repetition(ours, target, theirs, *langs),
            *unbalanced(source, target),
        ]

    def _in_branches(self, target: str, *, wording: bool) -> list[Fault]:
        """Check each sentence that a plural or a choice can become against its own source."""
        if broken := choices.differing_choices(self._source, target):
            return broken
        found: dict[str, Fault] = {}
        for key, source, text in choices.branches(self._source, target):
            if key not in self._branches:
                self._branches[key] = Check(source, self._rules, approved=self._approved)
            check = self._branches[key]
            for fault in check.faults(text) if wording else check.losses(text):
                if fault.kind != "number" or choices.serves_many(key):
                    found.setdefault(fault.kind, fault)
        return list(found.values())


def _is_plain(text: str) -> bool:
    """Test quickly whether the text surely has no code, number or sign."""
    if _SPECIAL.search(text):
        return False
    return not (("-" in text or "www." in text) and _OPTION_OR_HOST.search(text))
