"""One part of a corpus that is split for training and testing."""

from dataclasses import dataclass
from itertools import compress

from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Result, Traits
from mtfarm.workers.kinds.corpora import corpus_result
from mtfarm.workers.texts import manifest, read_text, write_chunks


@dataclass(frozen=True)
class Split(Job):
    """Part 0 is what remains when parts 1, 2, … of the given sizes are held out."""

    kind = "split"
    product = "corpus"

    pool: Input
    sizes: tuple[float, ...]
    seed: int
    part: int

    @property
    def traits(self) -> Traits:
        return self.pool.traits

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.holdout import assign_parts

        store, sides = context.store, context.inputs[self.pool]["sides"]
        source, target = (read_text(store, side) for side in sides[:2])
        chosen = assign_parts(source, target, self.sizes, self.seed) == self.part
        np.save(numbers := context.scratch / "line_numbers.npy", np.flatnonzero(chosen))
        texts = [
            manifest(write_chunks(store, compress(read_text(store, side), chosen)), side)
            for side in sides
        ]
        selection = {"method": "split", "line_numbers": context.keep(numbers)}
        return corpus_result(texts, selection=selection)
