"""N-gram language models: `{"engine": "ngram", "words", "files"}`, where `words` is a `Words`."""

from collections.abc import Collection
from dataclasses import asdict, dataclass
from typing import TYPE_CHECKING

from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.text.convention import BOUNDARIES
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Inputs, InstantJob, Job, Json, Result, Traits
from mtfarm.workers.kinds.tokens import words_of
from mtfarm.workers.texts import read_text

if TYPE_CHECKING:
    from mtfarm.core.text.encoded import Encoded


@dataclass(frozen=True)
class TrainLm(Job):
    """The vocabulary is that of a model or text, or the `shortlist` most frequent words, or all."""

    kind = "train_lm"
    product = "lm"

    text: Input
    settings: LmSettings
    vocabulary: Input | None = None
    shortlist: int | None = None
    boundaries: int = BOUNDARIES

    @property
    def traits(self) -> Traits:
        text = self.text.traits
        return Traits(text.langs, text.tokenized, text.lowercase, engine="ngram")

    def run(self, context: Context) -> Result:
        from mtfarm.core.lm.kneser_ney import estimate
        from mtfarm.core.text.encoding import encode_text

        text = context.inputs[self.text]
        encoded = encode_text(read_text(context.store, text), words := words_of(text))
        stats = estimate(
            encoded,
            self.settings,
            folder := context.folder("lm"),
            scratch=context.scratch,
            host=context,
            vocabulary=self._fixed_words(context, encoded),
        )
        if encoded.words[0] == "<s>":
            stats["warnings"].append(
                "The text starts with <s>, which counts as an ordinary word. Remove its sentence "
                "markers: the model adds its own."
            )
        files = context.keep_folder(folder)
        return Result({"engine": "ngram", "words": asdict(words), "files": files}, stats)

    def _fixed_words(self, context: Context, text: "Encoded") -> Collection[str] | None:
        from mtfarm.core.lm.query import NgramModel
        from mtfarm.core.text.encoding import encode_text
        from mtfarm.core.text.words import JOINER

        if self.vocabulary is None:
            return None if self.shortlist is None else text.most_frequent(self.shortlist)
        given = context.inputs[self.vocabulary]
        if "engine" in given:
            return NgramModel.load(context.files_of(self.vocabulary)).ids.keys()
        given = given | {"lowercase": context.inputs[self.text]["lowercase"]}
        words = set(encode_text(read_text(context.store, given), words_of(given)).words)
        if given["tokenized"] == context.inputs[self.text]["tokenized"]:
            return words
        return words | {token for token in text.words if token.strip(JOINER) in words}


@dataclass(frozen=True)
class ImportLm(InstantJob):
    """A model that a client has converted and stored. The id depends on its content."""

    kind = "import_lm"
    product = "lm"

    model: Json
    stats: Json

    @property
    def traits(self) -> Traits:
        words = self.model["words"]
        return Traits((words["lang"],), words["tokenized"], words["lowercase"], engine="ngram")

    def derive(self, inputs: Inputs) -> Result:
        return Result(self.model, self.stats)


@dataclass(frozen=True)
class Perplexity(Job):
    kind = "perplexity"

    lm: Input
    text: Input

    def run(self, context: Context) -> Result:
        from mtfarm.core.lm.query import NgramModel
        from mtfarm.core.lm.scoring import perplexity
        from mtfarm.core.text.encoding import encode_text
        from mtfarm.core.text.words import Words

        model = NgramModel.load(context.files_of(self.lm))
        words = Words(**context.inputs[self.lm]["words"])
        lines = read_text(context.store, context.inputs[self.text])
        return Result({}, perplexity(model, encode_text(lines, words, model.frequency), context))
