"""Loading whichever kind of vocabulary a folder holds."""

from pathlib import Path

from mtfarm.core.neural.added_characters import Added
from mtfarm.core.neural.units import Units
from mtfarm.core.neural.vocabulary import IMPORTED, UNITS_FILE, Pieces, Vocabulary


def load_pieces(folder: Path) -> Pieces:
    if (folder / UNITS_FILE).exists():
        return Units.load(folder).with_characters(Added.load(folder))
    if not (folder / IMPORTED).exists():
        return Vocabulary.load(folder).with_characters(Added.load(folder))
    from mtfarm.core.neural.pretrained.pieces import PretrainedPieces  # It loads Transformers.

    return PretrainedPieces(folder)
