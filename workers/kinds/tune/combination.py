"""Making combined systems. All but an ensemble start with their first weights, to be tuned."""

import json
import re
from dataclasses import dataclass, replace
from typing import ClassVar

from mtfarm.core.align.settings import MAX_WORDS, AlignSettings
from mtfarm.core.combine.settings import ConfusionSettings, RiskSettings, first_weights
from mtfarm.core.errors import InputError
from mtfarm.core.systems import System
from mtfarm.core.systems.base import form_of, joint_protection
from mtfarm.core.systems.confusion import ConfusionSystem
from mtfarm.core.systems.ensemble import EnsembleSystem
from mtfarm.core.systems.mbr import MbrSystem
from mtfarm.core.text.convention import BOUNDARIES, Convention
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits, encode_fields
from mtfarm.workers.kinds.data.corpora import Side
from mtfarm.workers.kinds.data.tokens import convention_of, load_sides
from mtfarm.workers.kinds.translate.plan import Translate
from mtfarm.workers.texts import read_text

_IBM1 = AlignSettings("ibm1", agreement=False, prefix=0)


@dataclass(frozen=True)
class Combination(Job):
    makes: ClassVar[type[System]]

    members: tuple[Input, ...]

    @property
    def traits(self) -> Traits:
        return replace(self.members[0].traits, engine=self.makes.engine, lms=())

    def system(self, inputs: Inputs, search: Json) -> Json:
        trees = [inputs[member] for member in self.members]
        seen = {blob["sha256"]: blob for tree in trees for blob in tree["seen"]}
        return self.makes.json(
            **form_of(trees[0]),
            search=search,
            seen=list(seen.values()),
            members=[{"job": member.id, "tree": inputs[member]} for member in self.members],
        )


@dataclass(frozen=True)
class Ensemble(Combination, InstantJob):
    kind = "ensemble"
    title = "combining"
    product = "system"
    makes = EnsembleSystem

    def derive(self, inputs: Inputs) -> Result:
        trees = [inputs[member] for member in self.members]
        pieces = r"(\.model|/(languages|units)\.json|/tokenizer/.*)$"
        vocabularies = (
            [b["sha256"] for b in t["files"] if re.search(pieces, b["path"])] for t in trees
        )
        if len(set(map(frozenset, vocabularies))) > 1:
            raise InputError(
                "The systems of an ensemble need one vocabulary. Train them on the same corpus "
                "with the same units= and vocabulary_size=, "
                "or fine-tune one of them, or else use combine."
            )
        system = self.system(inputs, trees[0]["search"])
        if protect := joint_protection(*(tree.get("protect") for tree in trees)):
            system["protect"] = protect
        return Result(system, {"members": len(trees)})


@dataclass(frozen=True)
class PrepareRisk(Combination, InstantJob):
    kind = "prepare_risk"
    title = "combining"
    makes = MbrSystem

    search: RiskSettings
    weights: Json

    def derive(self, inputs: Inputs) -> Result:
        system = self.system(inputs, encode_fields(self.search)) | {"weights": self.weights}
        return Result(system, {"members": len(self.members)})


@dataclass(frozen=True)
class PrepareConfusion(Combination):
    """Learns matches from the members' `translations` of dev. `synonyms` is a text."""

    kind = "prepare_confusion"
    title = "combining"
    makes = ConfusionSystem

    translations: tuple[Input, ...]
    synonyms: Input | None
    lms: tuple[Input, ...]
    lexicon: Input | None
    weights: Json
    search: ConfusionSettings
    boundaries: int = BOUNDARIES

    @property
    def traits(self) -> Traits:
        return replace(super().traits, lms=tuple(lm.id for lm in self.lms))

    def run(self, context: Context) -> Result:
        from mtfarm.core.combine.tokens import Wording
        from mtfarm.core.combine.word_matches import Likeness, learn_matches, synonym_groups
        from mtfarm.core.text.tokenizer import Tokenizer

        store, inputs = context.store, context.inputs
        system = self.system(inputs, encode_fields(self.search))
        form = Tokenizer.target(Convention(**system["convention"]))
        synonyms = []
        if self.synonyms:
            synonyms = synonym_groups(read_text(store, inputs[self.synonyms]), form)
        lines = zip(*(read_text(store, inputs[job]) for job in self.translations), strict=True)
        wordings = (Wording(texts, form) for texts in lines)
        learned = learn_matches(wordings, Likeness(form.lang, synonyms))
        file = context.scratch / "matches.json"
        file.write_text(json.dumps({"synonyms": synonyms, "learned": learned}))
        system |= {
            "boundaries": self.boundaries,
            "matches": context.keep(file),
            "lms": [inputs[lm] for lm in self.lms],
            "lexicon": inputs[self.lexicon] if self.lexicon else None,
            "weights": self.weights,
        }
        stats: Json = {"members": len(self.members), "learned_matches": len(learned)}
        if self.lexicon and (long := inputs.stats(self.lexicon).get("too_long")):
            doubt = f"The lexicon lacks pairs with over {MAX_WORDS} tokens on a side: {long:,}."
            stats |= {"lexicon_too_long": long, "untold_warnings": [doubt]}
        return Result(system, stats)


def prepare_confusion(
    members: tuple[Input, ...],
    dev: Input,
    synonyms: Input | None = None,
    lms: tuple[Input, ...] = (),
    lexicon: Input | None = None,
) -> PrepareConfusion:
    translations = tuple(Translate(member, Side(dev, 0), 1) for member in members)
    weights = first_weights(len(members), len(lms), bool(lexicon))
    return PrepareConfusion(
        members, translations, synonyms, lms, lexicon, weights, ConfusionSettings()
    )


@dataclass(frozen=True)
class TrainLexicon(Job):
    """IBM 1 in both directions, on whole words."""

    kind = "train_lexicon"
    title = "aligning words"

    tokens: Input
    settings: AlignSettings = _IBM1

    def run(self, context: Context) -> Result:
        from mtfarm.core.align.forced import train_aligner

        tokens, folder = context.inputs[self.tokens], context.folder("lexicon")
        model = train_aligner(*load_sides(context.store, tokens), context, self.settings)
        model.save(folder)
        form = encode_fields(convention_of(tokens["texts"]))
        lexicon = {"files": context.keep_folder(folder), "convention": form}
        return Result(lexicon, {"too_long": model.stats["too_long"]})
