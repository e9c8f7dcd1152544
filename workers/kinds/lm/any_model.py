"""What holds for a language model of any kind: vocabularies, interpolation and perplexity."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

from mtfarm.core.errors import InputError
from mtfarm.core.systems.language_models import load_lm, scoring_queue
from mtfarm.core.text.convention import BOUNDARIES
from mtfarm.workers.context import Context
from mtfarm.workers.device_stats import queue_report
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits
from mtfarm.workers.kinds.data.tokens import encode_stored, words_of
from mtfarm.workers.texts import read_text

if TYPE_CHECKING:
    from mtfarm.core.lm.interface import LanguageModel
    from mtfarm.core.text.encoded import Encoded
    from mtfarm.core.text.tokenizer import Tokenizer


@dataclass(frozen=True, kw_only=True)
class TextJob(Job):
    """A job that trains on a text.

    Its vocabulary is that of the model or text `vocabulary`, or else the `shortlist` most frequent
    words, or else all words.
    """

    text: Input
    vocabulary: Input | None = None
    shortlist: int | None = None
    boundaries: int = BOUNDARIES

    def read(self, context: Context) -> tuple["Encoded", "Tokenizer", Collection[str] | None]:
        """The text, the form of its words, and the vocabulary if that is fixed."""
        text = context.inputs[self.text]
        encoded, words = encode_stored(context, text), words_of(text)
        if self.vocabulary:
            return encoded, words, _listed(context, context.inputs[self.vocabulary], words, encoded)
        return encoded, words, encoded.most_frequent(self.shortlist) if self.shortlist else None


@dataclass(frozen=True)
class Interpolate(InstantJob):
    kind = "interpolate"
    title = "interpolating"
    product = "lm"

    members: tuple[Input, ...]
    weights: tuple[float, ...] | None

    @property
    def traits(self) -> Traits:
        neural = scoring_queue(*(member.traits.engine for member in self.members)) == "gpu"
        return replace(self.members[0].traits, engine="neural" if neural else "mixture")

    def derive(self, inputs: Inputs) -> Result:
        members = [inputs[member] for member in self.members]
        weights = {"weights": self.weights and list(self.weights)}
        pseudo = any(inputs.stats(member).get("pseudo") for member in self.members)
        mixture = {"engine": "mixture", "words": members[0]["words"], "members": members}
        return Result(mixture | weights, weights | {"pseudo": pseudo})


@dataclass(frozen=True)
class FitMixture(Job):
    """Gives a mixture the weights under which a text is likeliest."""

    kind = "fit_mixture"
    title = "interpolating"
    product = "lm"
    traits_of = "mixture"

    mixture: Input
    dev: Input

    @property
    def queue(self) -> str:
        return scoring_queue(self.mixture.traits.engine)

    def run(self, context: Context) -> Result:
        from mtfarm.core.lm.mixture import Mixture, likeliest_weights

        lm = context.inputs[self.mixture]
        model = Mixture([load_lm(member, context.runtime) for member in lm["members"]])
        if model.pseudo:
            raise InputError(
                "A bidirectional model's likelihood cannot choose weights. Leave dev= out, and "
                "rescore will choose them by its metric, or give weights=."
            )
        text = _text_for(model, lm["words"], context.inputs[self.dev], context)
        if not len(text.ids):
            raise InputError("The dev text has no words to choose weights on.")
        weights = {"weights": likeliest_weights(model.member_scores(text, context))}
        return Result(lm | weights, context.inputs.stats(self.mixture) | weights)


@dataclass(frozen=True)
class Perplexity(Job):
    kind = "perplexity"
    title = "scoring"

    lm: Input
    text: Input
    vocabulary: Input | None

    @property
    def queue(self) -> str:
        return scoring_queue(self.lm.traits.engine)

    def run(self, context: Context) -> Result:
        from mtfarm.core.lm.interface import perplexity
        from mtfarm.core.text.tokenizer import Tokenizer

        model = load_lm(lm := context.inputs[self.lm], context.runtime)
        text, fixed = _text_for(model, lm["words"], context.inputs[self.text], context), None
        if self.vocabulary:
            fixed = _listed(
                context, context.inputs[self.vocabulary], Tokenizer(**lm["words"]), text
            )
        stats: Json = perplexity(model, text, context, fixed)
        stats |= queue_report("gpu") if self.queue == "gpu" else {}
        doubt = "This is a pseudo-perplexity, which compares only with other bidirectional models'."
        return Result({}, stats | {"warnings": [doubt]} if model.pseudo else stats)


def _text_for(model: "LanguageModel", words: Json, text: Json, context: Context) -> "Encoded":
    """A text in the model's tokens."""
    from mtfarm.core.text.token_ids import encode_text
    from mtfarm.core.text.tokenizer import Tokenizer

    return encode_text(read_text(context.store, text), Tokenizer(**words), model.frequency)


def _listed(context: Context, given: Json, words: "Tokenizer", text: "Encoded") -> Collection[str]:
    """Return the vocabulary of a model or a text, with the joiner variants that `text` has."""
    from mtfarm.core.text.tokenizer import JOINER

    if "engine" in given:
        return load_lm(given, context.runtime).known
    given = given | {"lowercase": words.lowercase}
    listed = set(encode_stored(context, given).words)
    if given["tokenized"] == words.tokenized:
        return listed
    return listed | {token for token in text.words if token.strip(JOINER) in listed}
