"""A joint model's folder.

joint.json             the `format`, `arch` and `width`
weights.safetensors
source/, target/       each side's shortlist
aligner/               links the pairs that do not come from a decoder
"""

from pathlib import Path
from typing import Any

from mtfarm.core.io.versions import check_architecture, read_versioned
from mtfarm.core.joint.settings import ARCHITECTURES
from mtfarm.core.neural.language.shortlist import Shortlist

FORMAT = 1
FILE = "joint.json"


def read_about(folder: Path) -> dict[str, Any]:
    about = read_versioned(folder / FILE, FORMAT)
    check_architecture(folder, about["arch"], ARCHITECTURES)
    return about


def read_shortlists(folder: Path) -> tuple[Shortlist, Shortlist]:
    return Shortlist.load(folder / "source"), Shortlist.load(folder / "target")
