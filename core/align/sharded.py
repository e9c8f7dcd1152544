"""Alignment as separate jobs, which gives the same links and statistics as `training.align`.

    prepare
    for each item of `settings.schedule`: count_shard on every shard, then merge_counts
    link_shard on every shard, then join_links

Each step reads folders that earlier steps wrote, and fills empty ones. A model's folder knows which
iteration comes next.
"""

from collections.abc import Callable, Iterable
from itertools import pairwise
from pathlib import Path
from typing import Any

from mtfarm.core.align import training
from mtfarm.core.align.bitext import Bitext
from mtfarm.core.align.counts import Counts
from mtfarm.core.align.links import Links
from mtfarm.core.align.model import Model
from mtfarm.core.align.settings import SHARD_BATCHES, AlignSettings
from mtfarm.core.io.host import Host
from mtfarm.core.text.encoded import Encoded


def is_large(source: Encoded, target: Encoded, shard_batches: int = SHARD_BATCHES) -> bool:
    """Whether the corpus has work for more than one shard."""
    text = Bitext(source.ids, source.starts, target.ids, target.starts)
    return len(text.batch_starts()) - 1 > shard_batches


def prepare(
    source: Encoded,
    target: Encoded,
    settings: AlignSettings,
    shard_folder: Callable[[int], Path],
    model_folder: Path,
    host: Host,
    shard_batches: int = SHARD_BATCHES,
) -> int:
    """Write the first model, and each shard `n` in `shard_folder(n)`. Return how many there are."""
    text, model = training.begin(source, target, settings, host)
    model.save(model_folder)
    firsts = text.batch_starts()[:-1:shard_batches]
    for shard, (first, end) in enumerate(pairwise([*firsts, text.pairs])):
        text.part(first, end).save(shard_folder(shard))
    return len(firsts)


def count_shard(shard: Path, model: Path, settings: AlignSettings, out: Path, host: Host) -> None:
    """Write one shard's expected counts."""
    training.expect(Bitext.load(shard), Model.load(model), settings, host).save(out)


def merge_counts(model: Path, counts: Iterable[Path], settings: AlignSettings, out: Path) -> None:
    """Write the next model, from the counts of every shard, in any order."""
    previous = Model.load(model)
    total = training.zero_counts(previous, settings)
    for folder in counts:
        total.add(Counts.load(folder))
    training.maximize(previous, total, settings).save(out)


def link_shard(shard: Path, model: Path, settings: AlignSettings, out: Path, host: Host) -> None:
    """Write one shard's links."""
    training.decode(Bitext.load(shard), Model.load(model), settings, host).save(out)


def join_links(model: Path, links: Iterable[Path]) -> tuple[Links, dict[str, Any]]:
    """What `align` returns, from the links of every shard, in order."""
    joined = Links.concatenate(map(Links.load, links))
    return joined, Model.load(model).stats | {"links": len(joined.source)}
