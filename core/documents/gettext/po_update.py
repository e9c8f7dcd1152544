"""Updating a catalogue: finding and writing the entries that it lacks or has yet to translate.

The catalogue is an input alone, or an earlier target together with a newer input or draft, which is
called `given`. Whatever is not a `Gap` is copied.
"""

from bisect import bisect_left
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from operator import attrgetter

from mtfarm.core.documents.document import Document, Later
from mtfarm.core.documents.gettext import po_drafts, po_header
from mtfarm.core.documents.gettext.po_drafts import Draft, match_notes_in
from mtfarm.core.documents.gettext.po_syntax import Catalogue, Entry, Key
from mtfarm.core.errors import InputError
from mtfarm.core.text.format_arguments import differing_arguments


@dataclass(frozen=True, slots=True)
class Gap:
    """A message that gets a translation."""

    #: Where it goes in the catalogue. An added entry has an empty span.
    span: tuple[int, int]
    #: The entry whose source and comments are written.
    entry: Entry
    #: The catalogue's entry with that `msgid`, which may be retired or have another plural.
    old: Entry | None
    #: The given entry with that source, with its forms in the catalogue's order.
    offer: Entry | None


#: Gets a gap, its message's number and the forms that stay. Returns what will give all the forms,
#: or `None` if it has none.
Drafter = Callable[[Gap, int, Mapping[int, str]], Callable[[], Draft] | None]


class Update:
    """`template` says that the only file, or else the `given` one, has no translations to keep."""

    def __init__(
        self, catalogue: Catalogue, given: Catalogue | None, langs: tuple[str, str], template: bool
    ) -> None:
        self.catalogue, self._given, self._langs = catalogue, given, langs
        self._is_new, self._template = template and not given, template
        if not self._is_new:
            po_header.check_language(catalogue, langs)
        if given and len({entry.domain for entry in given.messages}) > 1:
            raise InputError(f"{given.file.name} has several domains. Give each a file of its own.")
        self.rule = po_header.rule_for(catalogue, langs, template=self._is_new)
        self._given_rule = (given and po_header.rule_in(given.fields)) or self.rule
        self._references = not catalogue.messages or "\n#:" in catalogue.file.text
        self.gaps = sorted(self._gaps(), key=attrgetter("span"))

    def fill(self, document: Document, drafter: Drafter) -> None:
        """Give the document the catalogue's text, and an edit for each gap and for the header."""
        document.write_into(self.catalogue.file)
        document.encode = self.catalogue.encode
        writes, added, messages = [], 0, self.catalogue.messages
        for gap in self.gaps:
            before = bisect_left(messages, gap.span[0], key=lambda entry: entry.span[0])
            if write := self._writer(gap, before + added + 1, document, drafter):
                writes.append((gap, write))
                added += not gap.old or gap.old.obsolete
        if writes:
            self._edit_header(document, any(gap.entry.is_plural for gap, _ in writes))
        for gap, write in writes:
            if gap.old:
                document.edit(*gap.span, write)
                continue
            for piece in (_blank_line, write) if gap.span[0] else (write, _blank_line):
                document.edit(*gap.span, piece)

    def _gaps(self) -> Iterator[Gap]:
        """Yield the open entries, and the given ones that are absent, each after its forerunner."""
        catalogue, given = self.catalogue, dict[Key, Entry]()
        for entry in self._given.messages if self._given else ():
            given.setdefault(entry.key, entry)
        known = {entry.key: entry for entry in catalogue.entries if entry.obsolete}
        for old in catalogue.messages:
            known[old.key] = old
            if self._is_new or po_drafts.needs_draft(old, self.rule):
                new = given.get(old.key, old)
                # Only an entry with nothing of a person's follows a change in its plural.
                follows = new.source != old.source and not self._kept(old)
                entry = new if follows else old
                offered = new is not old and new.source == entry.source
                yield Gap(old.span, entry, old, self._offer(new) if offered else None)
        place = catalogue.end_of(catalogue.header) if catalogue.header else 0
        for key, new in given.items():
            if (found := known.get(key)) and not found.obsolete:
                place = catalogue.end_of(found)
            else:
                yield Gap(found.span if found else (place, place), new, found, self._offer(new))

    def _offer(self, entry: Entry) -> Entry | None:
        if self._template or not any(entry.targets) or po_drafts.is_outdated(entry):
            return None
        if not entry.is_plural or self._given_rule.samples == self.rule.samples:
            return entry
        forms = tuple(po_header.in_rule(entry.targets, self._given_rule, self.rule))
        notes, flags = list(entry.notes), entry.flags
        if po_drafts.drafted_forms(entry):
            draft = Draft(forms, po_drafts.REMEMBERED in notes, False, match_notes_in(notes))
            notes = po_drafts.marked(notes, draft, ())
        if not po_header.refines(self.rule, self._given_rule):
            flags = ("fuzzy", *flags)
        return replace(entry, targets=forms, notes=tuple(notes), flags=flags)

    def _kept(self, entry: Entry | None) -> dict[int, str]:
        """Return the forms that a person wrote for the entry's present source."""
        if not entry or self._is_new or po_drafts.is_outdated(entry):
            return {}
        return po_drafts.own_forms(entry)

    def _writer(self, gap: Gap, number: int, document: Document, drafter: Drafter) -> Later | None:
        """Return what writes the entry: a person's work if that is whole, or else a draft."""
        entry, old = gap.entry, gap.old
        same = old if old and old.source == entry.source else None
        work = same if self._kept(same) else gap.offer
        kept, notes = self._kept(work), list((old or entry).notes)
        if old and work and work is not old:
            shared = set(work.notes)
            notes = [note for note in po_drafts.unmarked(notes) if note not in shared]
            notes += work.notes
        if work and (forms := self._finished(work, kept)):
            fuzzy = work.fuzzy or (work.obsolete and not self._fits(work, entry))
            write = partial(self._written, gap, forms, fuzzy, notes)
        elif later := drafter(gap, number, kept):
            write = partial(self._drafted, gap, later, kept, notes)
        elif not old:
            empty = [""] * (len(self.rule) if entry.is_plural else 1)
            return partial(self._written, gap, empty, False, notes)
        else:
            return None
        if old and any(old.targets):
            document.redrafted += old.fuzzy and not old.obsolete
            lost = set(po_drafts.own_forms(old).values()) - {*kept.values(), *old.source.texts}
            document.replaces |= bool(lost)
        return write

    def _finished(self, work: Entry, kept: Mapping[int, str]) -> list[str] | None:
        """Return a person's forms if they need no draft, with one for each unused form too."""
        if not kept:
            return None
        if not work.is_plural or po_drafts.is_unfinished(work):
            return list(work.targets)
        if work.fuzzy or any(own and n not in kept for n, own in enumerate(self.rule.samples)):
            return None
        return [*work.targets, *[kept[self.rule.form_of(5)]] * (len(self.rule) - len(work.targets))]

    def _fits(self, retired: Entry, entry: Entry) -> bool:
        """Whether a retired translation still compiles, under today's flags and plural rule."""
        if entry.is_plural and len(retired.targets) > len(self.rule):
            return False
        is_new = any(own.endswith("-format") and own not in retired.flags for own in entry.flags)
        source = entry.source.texts[-1]
        return not (is_new and any(differing_arguments(source, own) for own in retired.targets))

    def _drafted(
        self, gap: Gap, later: Callable[[], Draft], kept: Mapping[int, str], notes: list[str]
    ) -> str:
        draft = later()
        notes = po_drafts.marked(notes, draft, kept)
        return self._written(gap, list(draft.forms), not draft.approved, notes)

    def _written(self, gap: Gap, forms: list[str], fuzzy: bool, notes: list[str]) -> str:
        if self._given and gap.entry is not gap.old:
            own = (row for row in gap.entry.extracted if self._references or row[1] != ":")
            entry = replace(gap.entry, extracted=tuple(own))
            return self._given.copied(entry, forms, fuzzy=fuzzy, notes=notes)
        return self.catalogue.edited(gap.entry, forms, fuzzy=fuzzy, notes=notes)

    def _edit_header(self, document: Document, adds_plurals: bool) -> None:
        catalogue = self.catalogue
        language = self._langs[1] if self._is_new or not catalogue.header else None
        needs_rule = adds_plurals or (self._is_new and "Plural-Forms" in catalogue.fields)
        needs_rule |= any(own.is_plural and any(own.targets) for own in catalogue.messages)
        changes = po_header.header_changes(catalogue, self.rule if needs_rule else None, language)
        if not catalogue.header:
            document.edit(0, 0, lambda: catalogue.header_with(changes) + "\n\n")
        elif changes:
            document.edit(*catalogue.header.span, partial(catalogue.header_with, changes))


def _blank_line() -> str:
    return "\n\n"
