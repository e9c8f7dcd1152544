"""An alignment model, at any point of its training, and its folder."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from mtfarm.core.align.fertility import Tables
from mtfarm.core.align.lexicon import Lexicon
from mtfarm.core.align.posteriors import Parameters
from mtfarm.core.io.versions import read_versioned
from mtfarm.core.text.encoded import load_array

FORMAT = 1

_POSITION_ARRAYS = Parameters._fields[1:]


@dataclass(frozen=True)
class Model:
    """An alignment model, whose words are the forms of `forms.py`, with its training `stats`."""

    parameters: Parameters
    source_forms: list[str]
    target_forms: list[str]
    stats: dict[str, Any]
    #: The fertility and placement tables of IBM 3 to 5.
    tables: Tables | None = None

    @classmethod
    def load(cls, folder: Path) -> Self:
        about = read_versioned(folder / "alignment.json", FORMAT)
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
