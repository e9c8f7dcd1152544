"""What confusion networks and MBR share: their `members` translate each line, and then vote."""

from collections.abc import Callable, Sequence
from dataclasses import replace

from mtfarm.core.systems.base import System, Task, Translated
from mtfarm.core.systems.guidance import load_glossary
from mtfarm.core.systems.runtime import Json, Runtime
from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate.engine import Hypothesis

#: Each member's list for one line.
Votes = Sequence[Sequence[Hypothesis]]

#: Makes the list of one source line from the votes.
Vote = Callable[[str, Votes], list[Hypothesis]]


class Combination(System):
    takes_terms = True

    @property
    def parts(self) -> list[Json]:
        return list(self.tree["members"])

    @property
    def children(self) -> list[tuple[Json, int]]:
        return [(member, self.tree["search"].get("nbest", 1)) for member in self.parts]

    def load(self, runtime: Runtime) -> object:
        return self.voting(1, runtime)

    def voting(self, nbest: int, runtime: Runtime) -> Vote:
        raise NotImplementedError

    def step(self, task: Task, below: Sequence[Translated], runtime: Runtime) -> Translated:
        """A member that failed on a line has no say in it. If all failed, so has the combination.

        Where the vote loses a term, a number, a sign or a placeholder, the line falls back to the
        first member that has them all.
        """
        from mtfarm.core.translate.candidates import without_losses
        from mtfarm.core.translate.glossary import with_terms

        vote, blank = self.voting(task.nbest, runtime), [Hypothesis("", 0.0, {})]
        glossary, result = load_glossary(task.glossary, self.convention, runtime), Translated([])
        rules = self.rules_for(task)
        for line, source in enumerate(task.lines):
            found = [member.lists[line] for member in below]
            votes = [blank if line in member.failures else member.lists[line] for member in below]
            if all(own is blank for own in votes):
                chosen, result.failures[line] = found[0], below[0].failures[line]
            else:
                chosen = vote(source, votes)
            # A member's features are not the combination's, and would mislead its tuning.
            bests = [[replace(own[0], features={})] for own in votes if own is not blank]
            if not rules.verbatim:
                chosen = _localized(source, chosen, votes, rules)
                chosen = without_losses(source, [chosen, *bests], rules)
            if glossary:
                chosen = with_terms(source, [chosen, *bests], glossary)
            result.lists.append(_marked_cut(chosen, found))
            runtime.host.progress(line + 1, len(task.lines))
        return result


def _localized(
    source: str, combined: list[Hypothesis], members: Votes, rules: TextRules
) -> list[Hypothesis]:
    """Mend the numbers of each new text. A vote can part a `3:30` from its `nachmittags`."""
    from mtfarm.core.translate.numbers import localized

    given, distinct = {h.text for found in members for h in found}, dict[str, Hypothesis]()
    for own in combined:
        text = own.text if own.text in given else localized(source, own.text, rules)
        distinct.setdefault(text, replace(own, text=text))
    return list(distinct.values())


def _marked_cut(combined: list[Hypothesis], members: Votes) -> list[Hypothesis]:
    """A hypothesis is cut if it is a member's cut one, or if every member's best is cut."""
    texts = {h.text for found in members for h in found if h.cut}
    every = all(found[0].cut for found in members)
    return [replace(h, cut=True) if every or h.text in texts else h for h in combined]
