"""An alignment model, at any point of its training, and its folder."""

import json
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from mtfarm.core.align.fertility import Tables
from mtfarm.core.align.lexicon import Lexicon
from mtfarm.core.align.posteriors import Parameters
from mtfarm.core.errors import InputError
from mtfarm.core.text.encoded import load_array

FORMAT = 1

_POSITION_ARRAYS = Parameters._fields[1:]


class Translation(NamedTuple):
    source: str
    target: str
    forward: float  # t(target | source)
    reverse: float  # t(source | target)


@dataclass(frozen=True)
class Model:
    """The lexicon's words are forms (see `forms.py`). `stats` describe the corpus and training."""

    parameters: Parameters
    source_forms: list[str]
    target_forms: list[str]
    stats: dict[str, Any]
    #: Those of IBM 3 to 5.
    tables: Tables | None = None

    @classmethod
    def load(cls, folder: Path) -> Self:
        about = json.loads((folder / "alignment.json").read_bytes())
        if about["format"] > FORMAT:
            raise InputError(
                f"The alignment model in {folder} has format {about['format']}, and this version "
                f"reads up to {FORMAT}. Upgrade mtfarm."
            )
        lexicon = Lexicon(*(load_array(folder / f"{name}.npy") for name in Lexicon._fields))
        positions = (load_array(folder / f"{name}.npy") for name in _POSITION_ARRAYS)
        parameters = Parameters(lexicon, *positions)
        files = [folder / f"{name}.npy" for name in Tables._fields]
        tables = Tables(*map(load_array, files)) if files[0].exists() else None
        return cls(parameters, about["source_forms"], about["target_forms"], about["stats"], tables)

    def save(self, folder: Path) -> None:
        positions = {name: getattr(self.parameters, name) for name in _POSITION_ARRAYS}
        positions |= self.tables._asdict() if self.tables else {}
        for name, array in (self.parameters.lexicon._asdict() | positions).items():
            np.save(folder / f"{name}.npy", array)
        about = {
            "format": FORMAT,
            "stats": self.stats,
            "source_forms": self.source_forms,
            "target_forms": self.target_forms,
        }
        (folder / "alignment.json").write_bytes(json.dumps(about, ensure_ascii=False).encode())

    def translations(self) -> Iterator[Translation]:
        """The lexicon, with each source form's translations together, and the likeliest first."""
        lexicon = self.parameters.lexicon
        for word, source in enumerate(self.source_forms):
            row = slice(*lexicon.starts[word : word + 2])
            entries = zip(
                lexicon.targets[row].tolist(), lexicon.probabilities[row].tolist(), strict=True
            )
            for target, both in sorted(entries, key=lambda entry: entry[1], reverse=True):
                yield Translation(source, self.target_forms[target], *both)
