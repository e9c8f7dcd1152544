"""Validating the folder of an aligner in a saved system: a joint model's, or a lexical scorer's."""

from pathlib import Path

import numpy as np

from mtfarm.core.align.hmm import JUMPS
from mtfarm.core.align.lexicon import FLOOR
from mtfarm.core.align.model import Model
from mtfarm.core.io.integrity import check_array, check_range, check_starts, check_words, require


def check_aligner(folder: Path) -> None:
    model = Model.load(folder)
    require(model.tables is None, "The aligner has fertilities, which no system's aligner has")
    check_words("source_forms in alignment.json", model.source_forms)
    check_words("target_forms in alignment.json", model.target_forms)
    lexicon, tensions, jumps = model.parameters
    sources, targets = len(model.source_forms), len(model.target_forms)
    check_array("targets.npy", lexicon.targets, np.int32, None)
    check_range("targets.npy", lexicon.targets, 0, targets - 1)
    check_starts("starts.npy", lexicon.starts, sources, len(lexicon.targets))
    check_array("tensions.npy", tensions, np.float64, 2)
    for name, values, shape in [
        ("probabilities.npy", lexicon.probabilities, [len(lexicon.targets) + 1, 2]),
        ("null_sources.npy", lexicon.null_sources, [sources]),
        ("null_targets.npy", lexicon.null_targets, [targets]),
        ("jumps.npy", jumps, [2, JUMPS]),
    ]:
        check_array(name, values, np.float32, *shape)
        check_range(name, values, FLOOR / 2, 1)  # The HMM divides by sums of them.
