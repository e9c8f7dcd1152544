"""Some of the lines of a corpus or text: a part of a split, a selection, or what is clean.

Each is an ordinary corpus or text, with a `selection` that has its `method` and `line_numbers`.
"""

from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, ClassVar

from mtfarm.core.errors import InputError
from mtfarm.core.select.settings import METHODS
from mtfarm.core.text.convention import BOUNDARIES
from mtfarm.workers.columns import column_lines, with_columns
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result, decode_fields
from mtfarm.workers.kinds.data.corpora import corpus_result, text_result
from mtfarm.workers.kinds.data.tokens import words_of
from mtfarm.workers.records import keep_array
from mtfarm.workers.texts import manifest, read_text, write_chunks

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


@dataclass(frozen=True)
class Subset(Job):
    product: ClassVar[str | None] = "corpus"
    traits_of = "pool"

    pool: Input

    def sides(self, context: Context) -> list[Json]:
        pool = context.inputs[self.pool]
        return list(pool.get("sides", [pool]))

    def keep(
        self, context: Context, method: str, chosen: "NDArray[np.bool_]", stats: Json
    ) -> Result:
        import numpy as np

        store, numbers = context.store, keep_array(context, "line_numbers", np.flatnonzero(chosen))
        texts = [
            manifest(write_chunks(store, compress(read_text(store, side), chosen)), side)
            for side in self.sides(context)
        ]
        value, sizes = corpus_result(texts) if len(texts) > 1 else text_result(*texts)
        if columns := context.inputs[self.pool].get("columns"):
            value |= with_columns(
                write_chunks(store, compress(column_lines(store, columns), chosen))
            )
        selection = {"method": method, "line_numbers": numbers}
        return Result(value | {"selection": selection}, sizes | stats)


@dataclass(frozen=True)
class Split(Subset):
    """Part 0 is what remains when parts 1, 2, … of the given sizes are held out."""

    kind = "split"
    title = "splitting"

    sizes: tuple[float, ...]
    seed: int
    part: int

    def run(self, context: Context) -> Result:
        from mtfarm.core.text.holdout import assign_parts

        source, target = (read_text(context.store, side) for side in self.sides(context)[:2])
        parts = assign_parts(source, target, self.sizes, self.seed)
        return self.keep(context, "split", parts == self.part, {})


@dataclass(frozen=True)
class Sample(Subset):
    kind = "sample"
    title = "splitting"

    pairs: int
    seed: int

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.text.sampling import shuffled

        ranks = shuffled(np.arange(self.sides(context)[0]["lines"]), self.seed)
        return self.keep(context, "sample", ranks < self.pairs, {})


@dataclass(frozen=True)
class Exclude(Subset):
    """Drops the pairs whose source sentence is also in one of the `others`."""

    kind = "exclude"
    title = "splitting"

    others: tuple[Input, ...]

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.text.holdout import fingerprints

        sources = (context.inputs[corpus]["sides"][0] for corpus in (self.pool, *self.others))
        ours, *theirs = (fingerprints(read_text(context.store, source)) for source in sources)
        if not (chosen := ~np.isin(ours, np.concatenate(theirs))).any():
            raise InputError(
                "Every pair of the corpus is in dev or test, so none is left to train on."
            )
        return self.keep(context, "exclude", chosen, {})


@dataclass(frozen=True)
class Select(Subset):
    """Selects lines for the text `like`, given `known`. `settings` are the method's fields."""

    kind = "select"
    title = "selecting"

    like: Input | None
    known: Input | None
    method: str
    words: int | None
    settings: Json
    boundaries: int = BOUNDARIES

    def run(self, context: Context) -> Result:
        import numpy as np

        from mtfarm.core.select.selection import select

        store, (source, *targets) = context.store, self.sides(context)
        numbers, stats = select(
            read_text(store, source),
            read_text(store, targets[0]) if targets else None,
            read_text(store, context.inputs[self.like]) if self.like else None,
            read_text(store, context.inputs[self.known]) if self.known else (),
            words_of(source),
            self.method,
            decode_fields(METHODS[self.method], self.settings),
            self.words,
            context,
        )
        chosen = np.zeros(source["lines"], bool)
        chosen[numbers] = True
        return self.keep(context, self.method, chosen, stats)


@dataclass(frozen=True)
class SelectText(Select):
    kind = "select_text"
    product = "text"
