"""Joining a text's shards into larger ones, which fill a GPU."""

import math
from dataclasses import replace

from mtfarm.core.systems import system_of
from mtfarm.workers.job import Json
from mtfarm.workers.kinds.translate.shards import SHARD_LINES, Shard

#: The most lines in a shard that also passes through a CPU, whose steps must stay short.
MAX_MIXED_LINES = 2_000


def sized_for(shards: list[Shard], tree: Json, nbest: int, capacity: Json) -> list[Shard]:
    """The shards in which this system is to translate these lines, on a farm of this capacity.

    They stay as they are unless a GPU will get them, and for other people's outputs and tools,
    which answer shard by shard. Otherwise they grow, up to a chunk of the text, as long as there
    is one for each GPU, and for each core too if the system has steps on the CPU.
    """
    systems = list(system_of(tree).walk())
    queues = {queue for system in systems for queue in system.queues}
    if not (capacity["gpus"] and "gpu" in queues and all(own.joins_shards for own in systems)):
        return shards
    most, devices = systems[0].most_lines(nbest), capacity["gpus"]
    if "cpu" in queues:
        most, devices = min(most, MAX_MIXED_LINES), max(devices, capacity["cores"])
    share = sum(shard.lines for shard in shards) / devices
    return merged(shards, min(most, SHARD_LINES * math.ceil(share / SHARD_LINES)))


def merged(shards: list[Shard], lines: int) -> list[Shard]:
    """Join the shards that follow each other in a chunk, as long as they have at most `lines`."""
    joined = shards[:1]
    for shard in shards[1:]:
        last = joined[-1]
        if (
            last.chunk == shard.chunk
            and last.end <= shard.start
            and last.lines + shard.lines <= lines
        ):
            skipped = (*last.skipped, *range(last.end, shard.start), *shard.skipped)
            joined[-1] = replace(last, end=shard.end, skipped=skipped)
        else:
            joined.append(shard)
    return joined
