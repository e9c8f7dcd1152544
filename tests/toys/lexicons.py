"""An alignment model's lexicon, in a form that a test can compare with a worked example."""

import numpy as np

from mtfarm.core.align.lexicon import FORWARD


def lexicon_of(model, direction=FORWARD):
    """The probability of each (source form, target form), in the order of the entries."""
    lexicon = model.parameters.lexicon
    sources = np.repeat(model.source_forms, np.diff(lexicon.starts))
    pairs = zip(sources, np.take(model.target_forms, lexicon.targets), strict=True)
    return dict(zip(pairs, lexicon.probabilities[:-1, direction].tolist(), strict=True))
