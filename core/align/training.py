"""Word alignment by EM, in both directions at once.

`align` does it all in one call. `sharded.py` runs the same four steps as separate jobs.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

import numpy as np

from mtfarm.core.align import fertility, hmm, ibm
from mtfarm.core.align.bitext import Bitext
from mtfarm.core.align.cooccurrence import first_lexicon
from mtfarm.core.align.counts import Counts, count_batch
from mtfarm.core.align.forms import as_forms, twins
from mtfarm.core.align.hill_climbing import Climb
from mtfarm.core.align.lexicon import ONE, estimate
from mtfarm.core.align.links import Links
from mtfarm.core.align.model import Model
from mtfarm.core.align.posterior_links import link_batch
from mtfarm.core.align.posteriors import Parameters
from mtfarm.core.align.settings import FERTILITY_MODELS, MAX_WORDS, MODELS, AlignSettings
from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.text.encoded import Encoded

_Result = TypeVar("_Result")


def align(
    source: Encoded, target: Encoded, settings: AlignSettings, host: Host
) -> tuple[Links, dict[str, Any]]:
    """The links of every pair, and statistics."""
    passes = len(settings.schedule) + 1
    text, model = train(source, target, settings, host, passes)
    links = decode(text, model, settings, host, (passes - 1, passes))
    return links, model.stats | {"links": len(links.source)}


def train(
    source: Encoded, target: Encoded, settings: AlignSettings, host: Host, passes: int
) -> tuple[Bitext, Model]:
    """Run EM, and return the text and the model. `passes` is the total for progress reports."""
    text, model = begin(source, target, settings, host)
    for done in range(len(settings.schedule)):
        model = maximize(model, expect(text, model, settings, host, (done, passes)), settings)
    return text, model


def begin(
    source: Encoded, target: Encoded, settings: AlignSettings, host: Host
) -> tuple[Bitext, Model]:
    """The text to train on, and the model that EM starts from."""
    if len(source) != len(target):
        raise InputError(
            f"The source has {len(source):,} sentences and the target has {len(target):,}. "
            "Alignment needs one translation for each sentence."
        )
    lengths = np.diff(source.starts), np.diff(target.starts)
    empty = np.minimum(*lengths) == 0
    too_long = (np.maximum(*lengths) > MAX_WORDS) & ~empty
    source, target = (as_forms(s, ~(empty | too_long), settings.prefix) for s in (source, target))
    text = Bitext(source.ids, source.starts, target.ids, target.starts)
    lexicon = first_lexicon(text, len(source.words), len(target.words), host)
    parameters = Parameters(
        lexicon, np.full(2, ibm.FIRST_TENSION), np.tile(hmm.first_weights(), (2, 1))
    )
    stats = {
        "pairs": text.pairs,
        "empty": int(empty.sum()),
        "too_long": int(too_long.sum()),
        "source_tokens": len(text.source),
        "target_tokens": len(text.target),
        "iterations": [],
    }
    tables = None
    if settings.model in FERTILITY_MODELS:
        tables = fertility.first_tables(source, target, with_classes=settings.model != "ibm3")
    return text, Model(parameters, source.words, target.words, stats, tables)


def expect(
    text: Bitext,
    model: Model,
    settings: AlignSettings,
    host: Host,
    passes: tuple[int, int] = (0, 1),
) -> Counts:
    """Run the next iteration's E-step. `passes` is (done, total), for progress reports."""
    name = _next_iteration(model, settings)
    counts, climb = zero_counts(model, settings), _climb(model, settings)
    choices = model.parameters, MODELS.index(name), settings.agreement, climb
    for found in _over_batches(lambda b: count_batch(b, *choices), text, host, passes, name):
        counts.add_batch(found)
    return counts


def zero_counts(model: Model, settings: AlignSettings) -> Counts:
    return Counts.zeros(model.parameters.lexicon, model.tables if _climb(model, settings) else None)


def maximize(model: Model, counts: Counts, settings: AlignSettings) -> Model:
    """The M-step, from the counts of the whole corpus."""
    name = _next_iteration(model, settings)
    lexicon, tensions, jumps = model.parameters
    lexicon = estimate(lexicon, *counts[:3], twins(model.source_forms, model.target_forms))
    if name == "ibm2":
        tensions = np.array(list(map(ibm.estimate_tension, tensions, counts.statistics)))
    elif name == "hmm":
        jumps = np.array(list(map(hmm.estimate_weights, jumps, counts.statistics)))
    tokens = model.stats["target_tokens"], model.stats["source_tokens"]
    forward, reverse = (
        round(math.exp(-total / ONE / max(size, 1)), 4)
        for total, size in zip(counts.log_likelihoods, tokens, strict=True)
    )
    iteration = {
        "model": name,
        "forward_perplexity": forward,
        "reverse_perplexity": reverse,
        "entries": len(lexicon.targets),
    }
    stats = model.stats | {"iterations": [*model.stats["iterations"], iteration]}
    if climb := _climb(model, settings):
        model = replace(model, tables=fertility.estimate(climb.tables.classes, counts.tallies))
    return replace(model, parameters=Parameters(lexicon, tensions, jumps), stats=stats)


def decode(
    text: Bitext,
    model: Model,
    settings: AlignSettings,
    host: Host,
    passes: tuple[int, int] = (0, 1),
) -> Links:
    """The links that a trained model gives."""
    number = MODELS.index(settings.model)
    climb = Climb(model.tables, number, -1) if model.tables else None
    choices = number, settings.symmetrize, settings.threshold, climb
    return Links.concatenate(
        _over_batches(
            lambda batch: link_batch(batch, model.parameters, *choices), text, host, passes, "links"
        )
    )


def _next_iteration(model: Model, settings: AlignSettings) -> str:
    return settings.schedule[len(model.stats["iterations"])]


def _climb(model: Model, settings: AlignSettings) -> Climb | None:
    """Return this iteration's hill climbing, or None if no fertility model comes next."""
    name, following, *_ = [*settings.schedule[len(model.stats["iterations"]) :], settings.model]
    if not model.tables or following not in FERTILITY_MODELS:
        return None
    return Climb(model.tables, MODELS.index(name), MODELS.index(following))


def _over_batches(
    work: Callable[[Bitext], _Result], text: Bitext, host: Host, passes: tuple[int, int], note: str
) -> Iterator[_Result]:
    batches = len(text.batch_starts()) - 1
    for done, result in enumerate(in_threads(work, text.batches(), host), 1):
        host.progress(passes[0] + done / batches, passes[1], note)
        yield result
