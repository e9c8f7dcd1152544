"""Putting systems of different language pairs under one name."""

from dataclasses import dataclass

from mtfarm.core.systems.multilingual import BundleSystem
from mtfarm.core.text.language_pairs import joint_langs
from mtfarm.workers.job import Input, Inputs, InstantJob, Json, Result, Traits

#: The stats of a member that its row of `pairs` repeats, if it has them.
_FIGURES = ("chosen", "dev_bleu", "test_bleu", "taken_back", "glossary", "memory")


@dataclass(frozen=True)
class Bundle(InstantJob):
    """`unchanged` numbers the members that come from another bundle, which gave their warnings."""

    kind = "bundle"
    title = "adding"
    product = "system"

    members: tuple[Input, ...]
    unchanged: tuple[int, ...] = ()

    @property
    def traits(self) -> Traits:
        first = self.members[0].traits
        pairs = tuple((member.traits.langs[0], member.traits.langs[1]) for member in self.members)
        form = first.tokenized, first.lowercase
        return Traits(joint_langs(pairs), *form, engine=BundleSystem.engine, pairs=pairs)

    def derive(self, inputs: Inputs) -> Result:
        tree = BundleSystem.of([{"job": job.id, "tree": inputs[job]} for job in self.members])
        stats: Json = {"pairs": [], "warnings": []}
        for number, job in enumerate(self.members):
            own, (source, target) = inputs.stats(job), job.traits.langs
            figures = {key: own[key] for key in _FIGURES if key in own}
            stats["pairs"].append({"source": source, "target": target, "id": job.id, **figures})
            for key in () if number in self.unchanged else ("warnings", "fallbacks"):
                for text in own.get(key, ()):
                    stats.setdefault(key, []).append(f"{source}→{target}: {text}")
        for key in "glossary", "memory":
            if sizes := [row[key] for row in stats["pairs"] if key in row]:
                stats[key] = sum(sizes)
        return Result(tree, stats)
