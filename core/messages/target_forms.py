"""Giving a message's plurals the forms of the target language, each still in the source's words."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from decimal import Decimal
from functools import cache
from itertools import islice

from mtfarm.core.messages import laravel
from mtfarm.core.messages.tree import (
    MAX_DEPTH,
    MAX_SELECTORS,
    Branch,
    Code,
    Count,
    MalformedError,
    Node,
    Nodes,
    Selector,
    joined,
    walk,
)
from mtfarm.core.text.plural_rules import CATEGORIES, Number, categories, category
from mtfarm.core.text.spans import find_spans

#: How many samples a branch keeps. The later ones serve if its sentence has the first already.
_SAMPLES = 12


class TargetForms:
    """`nodes` is the message with the target's forms. It is `changed` if those are not its own."""

    def __init__(self, nodes: Nodes, langs: tuple[str, str]) -> None:
        self._langs, self._selectors, self.changed = langs, 0, False
        self.nodes = self._message(nodes, 0)

    def _message(self, nodes: Nodes, depth: int) -> Nodes:
        merged = _merged(nodes)
        return tuple(self._selector(n, depth + 1) if isinstance(n, Selector) else n for n in merged)

    def _selector(self, selector: Selector, depth: int) -> Selector:
        self._selectors += 1  # Merging two selectors repeats and nests those between them.
        if depth > MAX_DEPTH or self._selectors > 10 * MAX_SELECTORS:
            raise MalformedError
        own = [replace(old, body=self._message(old.body, depth)) for old in selector.branches]
        branches = own
        if selector.kind == "forms":
            branches = list(self._forms(own, selector.count))
        elif selector.kind in ("plural", "selectordinal"):
            found = {branch.key: branch for branch in self._categories(own, selector)}
            order = [branch.key for branch in own]
            if found.keys() - order:
                order = [key for key in order if key[0] == "="] + list(CATEGORIES)
            branches = [found[key] for key in order if key in found]
        needed = {(branch.key, id(branch.body)) for branch in branches if not branch.optional}
        self.changed |= needed != {(branch.key, id(branch.body)) for branch in own}
        self.changed |= selector.kind == "forms" and len(branches) != len(own)
        return replace(selector, branches=tuple(branches))

    def _categories(self, own: list[Branch], selector: Selector) -> Iterator[Branch]:
        ordinal, bodies = selector.kind == "selectordinal", {b.key: b.body for b in own}
        ours, theirs = (categories(lang, ordinal=ordinal) for lang in self._langs)

        def key_of(number: Number) -> str:
            name = category(number, self._langs[0], ordinal=ordinal)
            return name if name in bodies else "other"

        exact = {key: Decimal(key[1:]) - selector.count.offset for key in bodies if key[0] == "="}
        for key, number in exact.items():
            yield Branch(key, bodies[key], (number,) if number >= 0 else ())
        # ICU never takes the `zero` of an English message, but Flutter does.
        foreign = bodies.keys() - ours.keys() - exact.keys() - {"other"}
        yield from (Branch(key, bodies[key]) for key in foreign - theirs.keys())
        answered = set(exact.values())
        for name, numbers in theirs.items():
            free = [number for number in numbers if number not in answered]
            if name in foreign and len(numbers) == 1:
                yield Branch(name, bodies[name], numbers)
            elif free or name in bodies:
                key, samples = _source_of(free or numbers, key_of, bodies, selector.count)
                optional = name not in bodies and ours.keys() == theirs.keys()
                yield Branch(name, bodies[key], samples, optional)

    def _forms(self, own: list[Branch], count: Count) -> Iterator[Branch]:
        ours, theirs = map(laravel.plural_forms, self._langs)
        if len(own) != len(ours):
            raise MalformedError
        bodies = {str(form): branch.body for form, branch in enumerate(own)}
        for numbers in theirs.samples:
            key, samples = _source_of(numbers, lambda n: str(ours.form_of(int(n))), bodies, count)
            yield Branch("", bodies[key], samples)


def _source_of(
    numbers: Sequence[Number],
    key_of: Callable[[Number], str],
    bodies: Mapping[str, Nodes],
    count: Count,
) -> tuple[str, tuple[Number, ...]]:
    """Return the key of the branch to translate for a form that serves `numbers`, and its samples.

    Russian's form for 1 also serves 21, so it cannot come from `a file`, which shows no count.
    """

    @cache
    def shown(key: str) -> tuple[bool, int]:
        nodes = list(walk(bodies[key]))
        texts = (node for node in nodes if isinstance(node, str))
        spans = sum(span.lastgroup != "number" for text in texts for span in find_spans(text))
        codes = [node for node in nodes if isinstance(node, Code)]
        return any(code.count == count for code in codes), len(codes) + spans

    key = key_of(numbers[0])
    if numbers[0] == 1 and not shown(key)[0]:
        higher = next((key_of(n) for n in numbers if n > 1 and key_of(n) != key), key)
        key = max(key, higher, key=shown)
    return key, tuple(islice((n for n in numbers if key_of(n) == key), _SAMPLES))


def _merged(nodes: Nodes) -> Nodes:
    """Make one selector of those that must agree, as for `is` and `file` in one sentence."""
    found: list[Node] = []
    for node in nodes:
        first = None
        if isinstance(node, Selector):
            first = next((n for n, other in enumerate(found) if _agree(other, node)), None)
        if first is None:
            found.append(node)
            continue
        earlier, between = found[first], found[first + 1 :]
        assert isinstance(earlier, Selector) and isinstance(node, Selector)
        later = {branch.key: branch.body for branch in node.branches}
        branches = tuple(
            replace(own, body=joined([*own.body, *between, *later[own.key]]))
            for own in earlier.branches
        )
        found[first:] = [replace(earlier, branches=branches)]
    return tuple(found)


def _agree(one: Node, other: Selector) -> bool:
    return (
        isinstance(one, Selector)
        and (one.kind, one.count) == (other.kind, other.count)
        and {branch.key for branch in one.branches} == {branch.key for branch in other.branches}
    )
