"""The self-check: a search must agree with the plain one on a small batch before it is used.

In half precision two sound searches can part at a near tie and end in different translations. So
the check asks that each total is the one that the network gives those pieces, which fails if a
cache or a graph is wrong, and that most translations score as well as the plain search's.
"""

import random
from statistics import fmean, median

import torch

from mtfarm.core.io.host import Host
from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.precision import computing_in
from mtfarm.core.neural.search import Lengths, Search, beam_search
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.neural.vocabulary import END

#: How far a log probability may be off for each piece. Rounding has come to a twentieth of it.
TOLERANCE = {"float32": 0.002, "float16": 0.02, "bfloat16": 0.1}

#: The fewest and the most pieces of a translation in the check.
_LEAST, _MOST = 18, 24


def random_sources(model: Model, lengths: list[int]) -> list[list[int]]:
    """They are the same in every call, and hold none of the first ids, which are special."""
    chance, pieces = random.Random(0), range(8, len(model.vocabulary))
    longest = model.config.max_source_pieces
    return [[*chance.choices(pieces, k=min(n, longest) - 1), END] for n in lengths]


@torch.no_grad()
def disagreement(search: Search, model: Model) -> str | None:
    """How the search differs from the plain one, as a clause, or `None` if it agrees.

    Every other sentence is cut off early, so that the rest move to other rows. Those must then be
    long enough to need a second span of the cache.
    """
    settings, device, vocabulary = SearchSettings(), model.device, model.vocabulary
    sources = random_sources(model, [10 + n // 4 for n in range(24)])
    lengths = Lengths(_LEAST, [_MOST, 2] * (len(sources) // 2))
    lists = search.search(sources, settings, 1, Host(), lambda: None, False, lengths)[::2]
    if not all(found and _LEAST <= len(found[0].ids) <= _MOST for found in lists):
        return "it did not end every sentence within its limits"
    ours = [found[0] for found in lists]
    if {piece for hypothesis in ours for piece in hypothesis.ids} & {*vocabulary.banned}:
        return "it wrote a piece that is banned"
    source = pad(sources[::2], device)
    with computing_in(search.precision, device):
        totals = model.network.score(source, pad([each.ids for each in ours], device)).tolist()
        plain = beam_search(
            model.network,
            source,
            torch.full([len(source)], _MOST, device=device),
            settings,
            banned=vocabulary.banned,
            copied=vocabulary.copied,
            least=_LEAST,
        )
    pairs = zip(ours, totals, strict=True)
    error = fmean(abs(each.log_probability - total) / len(each.ids) for each, total in pairs)
    if not error <= (tolerance := TOLERANCE[search.precision]):
        return f"its log probabilities were off by {error:.2g} for each piece"
    if not all(plain):
        return "the plain search did not end every sentence"
    loss = median(found[0].score - each.score for found, each in zip(plain, ours, strict=True))
    if not loss <= tolerance:
        return f"half its translations scored {loss:.2g} lower for each piece"
    return None
