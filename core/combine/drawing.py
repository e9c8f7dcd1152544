"""A sentence's confusion network for Graphviz."""

from collections.abc import Iterator

from mtfarm.core.combine.confusion import Decoded
from mtfarm.core.io.graphviz import quoted
from mtfarm.core.text.tokenizer import JOINER


def draw_network(decoded: Decoded) -> Iterator[str]:
    """Draw the best path's network, with that path in red. An arc shows a word and its voters."""
    wording, paths = decoded.wording, decoded.paths
    best = next((n for n, text in enumerate(decoded.texts) if text), 0)
    primary, places = paths.primaries[best], slice(*paths.starts[best : best + 2])
    words = wording.words[paths.tokens[places]]
    chosen = dict(zip(paths.slots[places].tolist(), words.tolist(), strict=True))
    slots = range(*decoded.bounds[primary : primary + 2])
    yield "digraph network {"
    yield f'  rankdir=LR; label="primary: member {primary}";'
    yield '  node [shape=circle, label="", width=0.15];'
    for place, slot in enumerate(slots):
        voters: dict[int, list[int]] = {}
        for member, token in enumerate(decoded.slots[slot].tolist()):
            voters.setdefault(int(wording.words[token]) if token >= 0 else -1, []).append(member)
        for word, members in voters.items():
            token, span = wording.spellings[wording.spelled[decoded.slots[slot, members[0]]]]
            text = "ε" if word < 0 else span or token.strip(JOINER) or token
            label = rf"{quoted(text)}\n{' '.join(map(str, members))}"
            style = ", style=bold, color=red" if word == chosen.get(slot, -1) else ""
            yield f'  {place} -> {place + 1} [label="{label}"{style}];'
    yield "}"
