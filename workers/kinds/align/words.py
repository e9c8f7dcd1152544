"""Word alignment. An alignment is the result of `EncodeCorpus`, with the files of its `links`.

A small corpus is aligned in one job. A large one is cut into shards, and then each iteration of EM
is a `count_links` for each shard and one `estimate_links`. The links are the same either way.
"""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING

from mtfarm.core.align.settings import MAX_WORDS, SHARD_BATCHES, AlignSettings
from mtfarm.core.select.dropped_data import left_out
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result
from mtfarm.workers.kinds.data.tokens import load_sides
from mtfarm.workers.texts import read_text

if TYPE_CHECKING:
    from mtfarm.core.align.links import Links
    from mtfarm.core.align.pharaoh import Lengths


@dataclass(frozen=True)
class Align(Job):
    kind = "align"
    title = "aligning words"
    product = "alignment"
    plans = ("shard_bitext", "align_shards")
    traits_of = "tokens"

    tokens: Input
    settings: AlignSettings
    shard_batches: int = SHARD_BATCHES

    def run(self, context: Context) -> Result | Job:
        from mtfarm.core.align import sharded, training

        tokens = context.inputs[self.tokens]
        source, target = load_sides(context.store, tokens)
        if sharded.is_large(source, target, self.shard_batches):
            shards = ShardBitext(self.tokens, self.settings, self.shard_batches)
            return AlignShards(self.tokens, shards, shards, self.settings, 0)
        return _alignment(context, tokens, *training.align(source, target, self.settings, context))


@dataclass(frozen=True)
class ImportAlignment(Job):
    """Checks and stores a user's alignment. `lines` is a text of `i-j` links."""

    kind = "import_alignment"
    title = "importing"
    product = "alignment"
    traits_of = "tokens"

    tokens: Input
    lines: Input

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.align.pharaoh import check_links, parse_links

        tokens, name = context.inputs[self.tokens], "The file of links"
        links = parse_links(read_text(context.store, context.inputs[self.lines]), name)
        check_links(links, lengths := lengths_of(context.store, tokens), name)
        stats: Json = {"pairs": len(links), "links": len(links.source)}
        stats["warnings"] = doubts_about(context.store, tokens, links)
        unlinked = int(((np.diff(links.starts) == 0) & (np.minimum(*lengths) > 0)).sum())
        why = "since the file has no links for them."
        stats["warnings"] += left_out(unlinked, len(links), "pairs", why)
        return _alignment(context, tokens, links, stats)


@dataclass(frozen=True)
class ShardBitext(Job):
    """Gives the `shards`, and the `model` that EM starts from."""

    kind = "shard_bitext"
    title = "aligning words"

    tokens: Input
    settings: AlignSettings
    shard_batches: int

    def run(self, context: Context) -> Result:
        from mtfarm.core.align.sharded import prepare

        count = prepare(
            *load_sides(context.store, context.inputs[self.tokens]),
            self.settings,
            lambda shard: context.folder(str(shard)),
            model := context.folder("model"),
            context,
            self.shard_batches,
        )
        shards = [context.keep_folder(context.scratch / str(shard)) for shard in range(count)]
        return Result({"shards": shards, "model": context.keep_folder(model)}, {})


@dataclass(frozen=True)
class AlignShards(Job):
    """Plans the next pass over the shards, once `model` has had `iterations`."""

    kind = "align_shards"
    title = "aligning words"
    plans = ("count_links", "estimate_links", "align_shards", "link_shard", "join_links")

    tokens: Input
    shards: Input
    model: Input
    settings: AlignSettings
    iterations: int

    def run(self, context: Context) -> Job:
        numbers = range(len(context.inputs[self.shards]["shards"]))
        trained = self.iterations == len(self.settings.schedule)
        step = LinkShard if trained else CountLinks
        parts = tuple(step(self.shards, number, self.model, self.settings) for number in numbers)
        if trained:
            return JoinLinks(self.tokens, self.model, parts)
        model = EstimateLinks(self.model, parts, self.settings)
        return replace(self, model=model, iterations=self.iterations + 1)


@dataclass(frozen=True)
class _ShardJob(Job):
    shards: Input
    number: int
    model: Input
    settings: AlignSettings

    def _folders(self, context: Context) -> tuple[Path, Path]:
        shard = context.store.fetch_folder(context.inputs[self.shards]["shards"][self.number])
        return shard, context.files_of(self.model, "model")


@dataclass(frozen=True)
class CountLinks(_ShardJob):
    kind = "count_links"
    title = "aligning words"

    def run(self, context: Context) -> Result:
        from mtfarm.core.align.sharded import count_shard

        count_shard(*self._folders(context), self.settings, out := context.folder("out"), context)
        return Result({"files": context.keep_folder(out)}, {})


@dataclass(frozen=True)
class LinkShard(_ShardJob):
    kind = "link_shard"
    title = "aligning words"

    def run(self, context: Context) -> Result:
        from mtfarm.core.align.sharded import link_shard

        link_shard(*self._folders(context), self.settings, out := context.folder("out"), context)
        return Result({"files": context.keep_folder(out)}, {})


@dataclass(frozen=True)
class EstimateLinks(Job):
    kind = "estimate_links"
    title = "aligning words"

    model: Input
    counts: tuple[Input, ...]
    settings: AlignSettings

    def run(self, context: Context) -> Result:
        from mtfarm.core.align.sharded import merge_counts

        model, out = context.files_of(self.model, "model"), context.folder("model")
        merge_counts(model, map(context.files_of, self.counts), self.settings, out)
        return Result({"model": context.keep_folder(out)}, {})


@dataclass(frozen=True)
class JoinLinks(Job):
    kind = "join_links"
    title = "aligning words"

    tokens: Input
    model: Input
    parts: tuple[Input, ...]

    def run(self, context: Context) -> Result:
        from mtfarm.core.align.sharded import join_links

        model = context.files_of(self.model, "model")
        links, stats = join_links(model, map(context.files_of, self.parts))
        return _alignment(context, context.inputs[self.tokens], links, stats)


def load_links(store: Store, alignment: Json) -> "Links":
    from mtfarm.core.align.links import Links

    return Links.load(store.fetch_folder(alignment["links"]))


def lengths_of(store: Store, tokens: Json) -> "Lengths":
    import numpy as np

    source, target = load_sides(store, tokens)
    return np.diff(source.starts), np.diff(target.starts)


def doubts_about(store: Store, tokens: Json, links: "Links") -> list[str]:
    """Warn if the links seem to index space-separated words, and not a raw corpus's tokens."""
    if tokens["texts"][0]["tokenized"]:
        return []
    chances, sample = 0, list(links[:1000])
    for side, lengths in enumerate(lengths_of(store, tokens)):
        lines = read_text(store, tokens["texts"][side])
        for pair, line, length in zip(sample, lines, lengths, strict=False):
            spaced = len(line.split())
            if any(link[side] >= spaced for link in pair):
                return []
            chances += bool(pair and length > spaced)
    doubt = (
        "These links seem to count what spaces separate, and a raw corpus has its punctuation as "
        "tokens of their own. Add the corpus with tokenized=True."
    )
    return [doubt] if chances >= 10 else []


def _alignment(context: Context, tokens: Json, links: "Links", stats: Json) -> Result:
    links.save(folder := context.folder("links"))
    warnings = stats.get("warnings", [])
    if long := stats.get("too_long"):
        warnings.append(f"Pairs with over {MAX_WORDS} tokens on a side have no links: {long:,}.")
    return Result(tokens | {"links": context.keep_folder(folder)}, stats | {"warnings": warnings})
