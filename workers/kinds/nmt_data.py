"""Preparing a corpus for neural training."""

from dataclasses import asdict, dataclass
from pathlib import Path

from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Result, Traits
from mtfarm.workers.kinds.systems import keep_fingerprints
from mtfarm.workers.kinds.tokens import convention_of
from mtfarm.workers.texts import read_text


@dataclass(frozen=True)
class PrepareNmt(Job):
    """Learns the subwords and turns the corpus into ids. Every architecture shares the result."""

    kind = "prepare_nmt"

    corpus: Input
    vocabulary_size: int | None
    init: Input | None
    units: str

    @property
    def traits(self) -> Traits:
        return self.corpus.traits

    def run(self, context: Context) -> Result:
        from mtfarm.core.neural.data import prepare

        store = context.store
        source, target, *_ = sides = context.inputs[self.corpus]["sides"]
        convention = convention_of(sides)
        stats = prepare(
            lambda: zip(read_text(store, source), read_text(store, target), strict=True),
            convention,
            folder := context.folder("data"),
            vocabulary_size=self.vocabulary_size,
            init=model_folder(context, self.init),
            host=context,
            units=self.units,
        )
        seen = [keep_fingerprints(context, source)]
        seen += context.inputs[self.init]["seen"] if self.init else []
        files = context.keep_folder(folder)
        return Result({"files": files, "convention": asdict(convention), "seen": seen}, stats)


def model_folder(context: Context, system: Input | None) -> Path | None:
    return context.files_of(system) if system else None
