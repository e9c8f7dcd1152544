"""Forced alignment of pairs that a model was not trained on, such as those of n-best lists."""

from dataclasses import replace

import numpy as np

from mtfarm.core.align.bitext import Bitext
from mtfarm.core.align.forms import in_known_forms
from mtfarm.core.align.links import Links
from mtfarm.core.align.model import Model
from mtfarm.core.align.settings import MAX_WORDS, AlignSettings
from mtfarm.core.align.training import decode, train
from mtfarm.core.io.host import Host
from mtfarm.core.text.encoded import Encoded

#: Stored models were trained with these, so they stay as they are.
SETTINGS = AlignSettings("hmm", prefix=4)


def train_aligner(
    source: Encoded, target: Encoded, host: Host, settings: AlignSettings = SETTINGS
) -> Model:
    return train(source, target, settings, host, len(settings.schedule))[1]


def link_pairs(model: Model, source: Encoded, target: Encoded, host: Host) -> Links:
    """Align new pairs with a trained model. Unknown words share one id without translations."""
    lengths = np.diff(source.starts), np.diff(target.starts)
    kept = (np.minimum(*lengths) > 0) & (np.maximum(*lengths) <= MAX_WORDS)
    text = Bitext(
        *in_known_forms(source, model.source_forms, kept, SETTINGS.prefix),
        *in_known_forms(target, model.target_forms, kept, SETTINGS.prefix),
    )
    lexicon = model.parameters.lexicon
    lexicon = lexicon._replace(
        starts=np.append(lexicon.starts, lexicon.starts[-1]),
        null_targets=np.append(lexicon.null_targets, lexicon.probabilities[-1, 0]),
        null_sources=np.append(lexicon.null_sources, lexicon.probabilities[-1, 1]),
    )
    parameters = model.parameters._replace(lexicon=lexicon)
    return decode(text, replace(model, parameters=parameters), SETTINGS, host)
