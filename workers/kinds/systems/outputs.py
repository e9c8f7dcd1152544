"""Adding other people's translations and n-best lists as a system, and answering from them."""

import time
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from itertools import islice

from mtfarm.core.errors import InputError
from mtfarm.core.io.plurals import counted
from mtfarm.core.rescore.output_checks import constant_features, doubts_about
from mtfarm.core.systems.base import Task
from mtfarm.core.systems.outputs import OutputsSystem
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.translate.moses_nbest import parse_nbest
from mtfarm.db.store import Blob
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result, Traits
from mtfarm.workers.kinds.data.tokens import convention_of
from mtfarm.workers.kinds.translate.shards import (
    Shard,
    keep_lists,
    shard_result,
    shards_of,
)
from mtfarm.workers.records import keep_array
from mtfarm.workers.texts import read_chunk, read_text


@dataclass(frozen=True)
class AddOutputs(Job):
    """Each file has its `chunks` of text, whether it is `nbest` lists, and for how many `lines`."""

    kind = "add_outputs"
    title = "adding"
    product = "system"

    corpora: tuple[Input, ...]
    files: tuple[Json, ...]

    @property
    def traits(self) -> Traits:
        return replace(self.corpora[0].traits, references=0, engine=OutputsSystem.engine)

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.text.hashes import line_hashes

        files, places, index, hypotheses = list[Blob](), dict[str, int](), [], 0
        features, constant, warnings = dict[str, None](), list[set[str]](), list[str]()
        sources = [context.inputs[corpus]["sides"][0]["chunks"] for corpus in self.corpora]
        if any(sources.count(source) > 1 for source in sources):
            raise InputError("Two of the corpora have the same source. Give one file for it.")
        for corpus, file in zip(self.corpora, self.files, strict=True):
            source = (sides := context.inputs[corpus]["sides"])[0]
            check_count("A file", file, "the corpus", source["lines"])
            answers = _lists_in(context, file)
            for number, shard in enumerate(shards_of(source)):
                lines = shard.read(context.store, source["lang"])
                lists = list(islice(answers, len(lines)))
                index += [(key, len(files), n) for n, key in enumerate(line_hashes(lines).tolist())]
                places.setdefault(_name(shard), len(files))
                files.append(keep_lists(context, lists, f"lists{len(files)}"))
                hypotheses += sum(map(len, lists))
                features |= {n: None for found in lists for h in found for n in h.features}
                if number == 0:
                    reference = list(islice(read_text(context.store, sides[1]), len(lines)))
                    warnings += doubts_about(lists, lines, reference, source["lowercase"])
                    constant.append(constant_features(lists))
        if lacking := sorted(set.union(*constant) - set.intersection(*constant)):
            warnings.append(
                f"Only some of the files have {', '.join(lacking[:3])}, so weights that are tuned "
                "on one do not fit the others. Give each the same features."
            )
        table = keep_array(context, "index", np.array(sorted(index), np.int64).T)
        system = OutputsSystem.json(search={}, seen=[])
        system |= {"convention": asdict(convention_of(sides)), "lists": files, "places": places}
        stats = {"lines": len(index), "hypotheses": hypotheses, "features": list(features)}
        stats["warnings"] = list(dict.fromkeys(warnings))
        return Result(system | {"index": table}, stats)


@dataclass(frozen=True)
class RecallShard(Job):
    kind = "recall_shard"
    title = "translating"

    system: Input
    shard: Shard
    nbest: int

    def run(self, context: Context) -> Result:
        system, started = OutputsSystem(context.inputs[self.system]), time.monotonic()
        if not (found := system.known(_name(self.shard), self.nbest, context.runtime)):
            lines = self.shard.read(context.store, system.convention.source_lang)
            found = system.step(Task(lines, self.nbest), (), context.runtime)
        return shard_result(context, found, started)


def check_count(name: str, file: Json, corpus: str, lines: int) -> None:
    if file["lines"] != lines:
        unit = "n-best list" if file["nbest"] else "line"
        hint = " Blank lines count, and n-best lists must start the file." * (not file["nbest"])
        raise InputError(
            f"{name} has {counted(file['lines'], unit)} and {corpus} has "
            f"{lines:,} lines. Give one translation, or one list, for each.{hint}"
        )


def _lists_in(context: Context, file: Json) -> Iterator[list[Hypothesis]]:
    lines = (line for chunk in file["chunks"] for line in read_chunk(context.store, chunk))
    if file["nbest"]:
        return parse_nbest(lines, "The n-best file")
    return ([Hypothesis(line, 0.0, {})] for line in lines)


def _name(shard: Shard) -> str:
    whole = f"{shard.chunk['file']['sha256']} {shard.start} {shard.end}"
    return f"{whole} less some" if shard.skipped else whole
