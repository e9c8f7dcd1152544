"""What a model attends to as it writes a translation, for a heat map."""

from collections import Counter
from collections.abc import Iterable, Iterator
from typing import Any

import torch

from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.engine import Translator
from mtfarm.core.neural.vocabulary import UNKNOWN, Pieces
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.training_pairs import training_pairs
from mtfarm.core.translate.engine import Carries

#: A pair with more pieces on a side has no map.
MAX_PIECES = 80

_SHOWN = dict.fromkeys(map(ord, MARKS), "⟨⟩")


@torch.no_grad()
def heat_maps(translator: Translator, pairs: Iterable[tuple[str, str]]) -> Iterator[dict[str, Any]]:
    """For each sentence: its `line`, its pieces, and a row of per cents for each target piece."""
    model = translator.model
    pieces, config = model.vocabulary, model.config
    for line, pair in enumerate(pairs if model.network.attends else ()):
        marks = pieces.carries is not Carries.NOTHING
        for source, target in training_pairs([pair], config.convention, Counter(), marks):
            sides = pieces.encode(source), pieces.encode_target(target)
            if max(map(len, sides)) > MAX_PIECES:
                continue
            read, written = (pad([ids], model.device) for ids in sides)
            with translator.computing():
                weights = model.network.attention(model.network.encode(read), written)[0]
            rows = weights[1:] if config.attends_behind else weights[:-1]
            across, down = ([_label(pieces, piece) for piece in ids[:-1]] for ids in sides)
            percents = (100 * rows.float()).round().int().tolist()
            yield {"line": line, "source": [*across, "⏎"], "target": down, "weights": percents}


def _label(pieces: Pieces, piece: int) -> str:
    """A dot is a space, or one byte of a character."""
    text = "⟨?⟩" if piece == UNKNOWN else pieces.decode([piece])
    return text.translate(_SHOWN).strip() or "·"
