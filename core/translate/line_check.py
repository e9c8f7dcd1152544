"""The check of whole lines, with a glossary's terms."""

from dataclasses import dataclass

from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate.check import Check, Fault
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.term_places import missing


@dataclass(frozen=True)
class LineCheck:
    rules: TextRules
    glossary: Glossary | None = None

    def faults(self, source: str, target: str, *, approved: bool = False) -> list[Fault]:
        """Return a line's faults. One that is `approved` came from a memory."""
        found = Check(source, self.rules, approved=approved).faults(target)
        if self.glossary and (lacking := missing(target, self.glossary.in_line(source))):
            names = ", ".join(list(dict.fromkeys(term.targets[0] for term in lacking))[:10])
            found.append(Fault("term", f"A term is missing: {names}"))
        return found + self.forbidden(source, target)

    def forbidden(self, source: str, target: str) -> list[Fault]:
        """Return the fault of a line that has forbidden terms."""
        found = self.glossary.forbidden_in(source, target) if self.glossary else []
        return [Fault("term", f"A term is forbidden: {', '.join(found[:10])}")] if found else []
