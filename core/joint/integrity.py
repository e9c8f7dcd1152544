"""Checking a joint model's folder. The decoders' kernels index its weights by its units."""

from pathlib import Path

from mtfarm.core.align.integrity import check_aligner
from mtfarm.core.io.checks import check_integer
from mtfarm.core.io.integrity import require
from mtfarm.core.joint.model import FILE, read_about, read_shortlists
from mtfarm.core.joint.network import JointNetwork
from mtfarm.core.neural.integrity import check_shortlist, check_weights
from mtfarm.core.neural.language.shortlist import MAX_WORDS
from mtfarm.core.neural.settings import SIZES


def check_joint(folder: Path) -> str:
    """Check the folder, and return the model's architecture."""
    about, (source, target) = read_about(folder), read_shortlists(folder)
    widths = [shape.width for shape in SIZES.values()]
    require(about["width"] in widths, f"{FILE} has a width that is none of mtfarm's sizes")
    for shortlist in source, target:
        check_shortlist(shortlist)
        check_integer("size in shortlist.json", shortlist.size, 0, MAX_WORDS)
    network = JointNetwork(about["arch"], (source.units, target.units), about["width"], 0)
    check_weights(network, folder)
    check_aligner(folder / "aligner")
    return str(about["arch"])
