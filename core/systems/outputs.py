"""Other people's translations and n-best lists, as a system that answers from them.

It has a file of `lists` for each shard of its corpora, and under `places` each shard's name, by
which a farm answers a known text line for line. Any other line, such as one of a part that was
split off, is looked up in the `index`: rows of a source line's hash, a file and a place in it.
"""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_integer
from mtfarm.core.systems.base import System, Task, Translated
from mtfarm.core.systems.runtime import Runtime
from mtfarm.core.translate.engine import Hypothesis

if TYPE_CHECKING:
    from mtfarm.core.systems.saved.tree_checks import TreeChecks


class OutputsSystem(System):
    engine = "outputs"
    keys = ("lists", "places", "index")
    by_place = True
    joins_shards = False

    def load(self, runtime: Runtime) -> object:
        from mtfarm.core.text.encoded import load_array

        runtime.read(load_array, self.tree["index"])
        return [self._lists(number, runtime) for number in range(len(self.tree["lists"]))]

    def known(self, shard: str, nbest: int, runtime: Runtime) -> Translated | None:
        """Return the lists of the shard that has this name, if it is one of its own."""
        if (number := self.tree["places"].get(shard)) is None:
            return None
        return Translated([found[:nbest] for found in self._lists(number, runtime)])

    def step(self, task: Task, below: Sequence[Translated], runtime: Runtime) -> Translated:
        """Of equal source lines in its corpora, the first answers."""
        from mtfarm.core.text.casing import lower
        from mtfarm.core.text.encoded import load_array
        from mtfarm.core.text.hashes import line_hashes, look_up

        lines, convention = task.lines, self.convention
        if convention.lowercase:
            lines = [lower(line, convention.source_lang) for line in lines]
        hashes, files, places = runtime.read(load_array, self.tree["index"])
        rows = look_up(hashes, line_hashes(lines))
        for line, row in zip(lines, rows, strict=True):
            if row < 0 and line.strip():
                raise InputError(
                    f"These outputs have no translation of {line!r:.80}. They know only the "
                    "corpora that add_outputs was given."
                )
        answers: dict[int, list[Hypothesis]] = {}
        for number in set(files[rows].tolist()):
            lists = self._lists(number, runtime)
            answers |= {
                row: lists[places[row]][: task.nbest] for row in rows[files[rows] == number]
            }
        blank, found = [Hypothesis("", 0.0, {})], zip(lines, rows, strict=True)
        return Translated([answers[row] if line.strip() else blank for line, row in found])

    def check(self, checks: "TreeChecks") -> None:
        sizes = tuple(map(checks.parts.lists, checks.listed(self.tree, "lists")))
        for number in self.tree["places"].values():
            check_integer("Each of places", number, 0, len(sizes) - 1)
        checks.parts.index(self.tree["index"], sizes)

    def _lists(self, number: int, runtime: Runtime) -> list[list[Hypothesis]]:
        from mtfarm.core.translate.nbest_file import load_lists

        return runtime.read(load_lists, self.tree["lists"][number])
