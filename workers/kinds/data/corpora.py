"""Texts and corpora. A corpus is `{"sides": [source, target, more references…]}` of texts.

It may have `columns` too, as `workers/columns.py` describes them. So may a text that is its side.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from mtfarm.core.errors import InputError
from mtfarm.core.io.plurals import counted
from mtfarm.workers.columns import column_chunks, with_columns
from mtfarm.workers.job import Input, Inputs, InstantJob, Json, Result, Traits
from mtfarm.workers.texts import manifest


def text_result(text: Json) -> Result:
    return Result(text, {"lines": text["lines"], "words": text["words"]})


def corpus_result(sides: Sequence[Json], **more: object) -> Result:
    source, target, *_ = sides
    words = {"source_words": source["words"], "target_words": target["words"]}
    stats = {"lines": source["lines"], **words, "references": len(sides) - 1}
    return Result({"sides": list(sides), **more}, stats)


def check_line_counts(
    counts: Sequence[tuple[str, int]], rule: str = "A corpus needs one translation for each line."
) -> None:
    """Refuse sides of unequal length. `counts` has each one's name and lines, the source first."""
    (source, expected), *targets = counts
    for target, found in targets:
        if found != expected:
            raise InputError(
                f"{target} has {counted(found, 'line')} and {source} has {expected:,}. " + rule
            )


@dataclass(frozen=True)
class AddText(InstantJob):
    """Chunks that a client has stored. The id depends on their content, not on any path."""

    kind = "add_text"
    title = "adding"
    product = "text"

    chunks: tuple[Json, ...]
    lang: str
    tokenized: bool
    lowercase: bool = False

    @property
    def traits(self) -> Traits:
        return Traits((self.lang,), self.tokenized, self.lowercase)

    def derive(self, inputs: Inputs) -> Result:
        form = {"lang": self.lang, "tokenized": self.tokenized, "lowercase": self.lowercase}
        return text_result(manifest(self.chunks, form))


@dataclass(frozen=True)
class AddCorpus(InstantJob):
    """Without `columns` of its own, it has those of the first side that has any."""

    kind = "add_corpus"
    title = "adding"
    product = "corpus"

    sides: tuple[Input, ...]
    lowercase: bool
    columns: tuple[Json, ...] = field(default=(), metadata={"legacy": ()})

    @property
    def traits(self) -> Traits:
        source, target, *_ = (side.traits for side in self.sides)
        langs = source.langs + target.langs
        return Traits(langs, source.tokenized, self.lowercase, references=len(self.sides) - 1)

    def derive(self, inputs: Inputs) -> Result:
        texts: list[Json] = [inputs[side] | {"lowercase": self.lowercase} for side in self.sides]
        names = ["the source", *["The target"] * (len(texts) - 1)]
        check_line_counts([(name, text["lines"]) for name, text in zip(names, texts, strict=True)])
        columns = self.columns or next((own["columns"] for own in texts if "columns" in own), ())
        sides = [manifest(text["chunks"], text) for text in texts]
        return corpus_result(sides, **with_columns(columns))


@dataclass(frozen=True)
class Side(InstantJob):
    """A corpus's source (0), its target (1) or a further reference."""

    kind = "side"
    title = "adding"
    product = "text"

    corpus: Input
    index: int

    @property
    def traits(self) -> Traits:
        traits = self.corpus.traits
        return replace(traits, langs=(traits.langs[min(self.index, 1)],), references=0)

    def derive(self, inputs: Inputs) -> Result:
        corpus = inputs[self.corpus]
        return text_result(corpus["sides"][self.index] | with_columns(column_chunks(corpus)))


def reversed_corpus(corpus: Input) -> AddCorpus:
    return AddCorpus((Side(corpus, 1), Side(corpus, 0)), corpus.traits.lowercase)


@dataclass(frozen=True)
class Concatenate(InstantJob):
    kind = "concatenate"
    title = "adding"
    product = "corpus"
    traits_of = "first"

    first: Input
    second: Input

    def derive(self, inputs: Inputs) -> Result:
        first, second = inputs[self.first], inputs[self.second]
        sides = zip(first["sides"], second["sides"], strict=True)
        columns = with_columns(column_chunks(first) + column_chunks(second))
        return corpus_result([manifest(a["chunks"] + b["chunks"], a) for a, b in sides], **columns)
