"""Drawing a derivation as indented text or Graphviz, from its (depth, rule) list in preorder."""

from collections.abc import Iterable, Iterator

from mtfarm.core.hiero.grammar import Rule
from mtfarm.core.io.graphviz import quoted


def indented(tree: Iterable[tuple[int, Rule]]) -> Iterator[str]:
    return (f"{'  ' * depth}{rule}" for depth, rule in tree)


def graphviz(tree: Iterable[tuple[int, Rule]]) -> Iterator[str]:
    yield from ("digraph {", "  ordering=out; node [shape=box, style=rounded]")
    path: list[int] = []
    for number, (depth, rule) in enumerate(tree):
        path[depth:] = [number]
        lines = "\\n".join(map(quoted, str(rule).split(" ||| ", 2)))
        yield f'  {number} [label="{lines}"]'
        if depth:
            yield f"  {path[-2]} -> {number}"
    yield "}"
