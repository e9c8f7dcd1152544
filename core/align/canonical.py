"""Renumbering an aligner's words in sorted order.

Training numbers them as they first occur, so its vocabularies spell the corpus's first sentences.
"""

from dataclasses import replace

import numpy as np

from mtfarm.core.align.lexicon import Lexicon
from mtfarm.core.align.model import Model
from mtfarm.core.jit.arrays import inverse, starts_of


def canonical_aligner(model: Model) -> Model:
    """Sort the vocabularies and entries of a model without fertilities. Its links do not change."""
    sources, targets = (
        np.array(sorted(range(len(forms)), key=forms.__getitem__), np.int64)
        for forms in (model.source_forms, model.target_forms)
    )
    old = model.parameters.lexicon
    sizes, columns = np.diff(old.starts), inverse(targets)[old.targets]
    entries = np.lexsort((columns, inverse(sources).repeat(sizes)))
    lexicon = Lexicon(
        starts_of(sizes[sources]),
        columns[entries],
        old.probabilities[np.append(entries, len(entries))],
        old.null_targets[targets],
        old.null_sources[sources],
    )
    return replace(
        model,
        parameters=model.parameters._replace(lexicon=lexicon),
        source_forms=sorted(model.source_forms),
        target_forms=sorted(model.target_forms),
    )
