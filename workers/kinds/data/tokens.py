"""Texts and corpora as word ids, which is how the statistical models read them."""

from dataclasses import dataclass
from typing import TYPE_CHECKING

from mtfarm.core.text.convention import BOUNDARIES, NORMALIZING, Convention
from mtfarm.db.store import Store
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result, Traits
from mtfarm.workers.texts import read_text

if TYPE_CHECKING:
    from mtfarm.core.text.encoded import Encoded
    from mtfarm.core.text.tokenizer import Tokenizer


@dataclass(frozen=True)
class EncodeCorpus(Job):
    """Gives the ids of both `sides`, their `texts`, and the version of the word `boundaries`.

    Raw text also has the version of its `normalizing`, unless 0.1.0 encoded it.
    """

    kind = "encode_corpus"
    title = "preparing"

    corpus: Input
    boundaries: int = BOUNDARIES

    @property
    def traits(self) -> Traits:
        corpus = self.corpus.traits
        return Traits(corpus.langs, corpus.tokenized, corpus.lowercase, corpus=self.corpus.id)

    def run(self, context: Context) -> Result:
        from mtfarm.core.text.token_ids import encode_pairs

        texts = context.inputs[self.corpus]["sides"][:2]
        sides, convention = [], convention_of(texts)
        if convention.tokenized:
            encoded = tuple(encode_stored(context, text) for text in texts)
        else:
            source, target = (read_text(context.store, text) for text in texts)
            encoded = encode_pairs(source, target, convention)
        for name, side in zip(("source", "target"), encoded, strict=True):
            side.save(folder := context.folder(name))
            sides.append(context.keep_folder(folder))
        versions = {"boundaries": self.boundaries}
        versions |= {} if convention.tokenized else {"normalizing": NORMALIZING}
        return Result({"sides": sides, "texts": texts} | versions, {})


def encode_stored(context: Context, text: Json) -> "Encoded":
    """A text's tokens. If it is tokenized, they are read straight from its bytes."""
    from mtfarm.core.text.interning import intern_chunks, lowercased

    if not text["tokenized"]:
        from mtfarm.core.text.token_ids import encode_text

        return encode_text(read_text(context.store, text), words_of(text))
    encoded = intern_chunks((context.store.read(c["file"]) for c in text["chunks"]), context)
    return lowercased(encoded, text["lang"]) if text["lowercase"] else encoded


def convention_of(texts: list[Json]) -> Convention:
    """The form of a corpus that has these sides."""
    source, target, *_ = texts
    return Convention(source["lang"], target["lang"], source["tokenized"], source["lowercase"])


def load_sides(store: Store, tokens: Json) -> tuple["Encoded", "Encoded"]:
    from mtfarm.core.text.encoded import Encoded

    source, target = (Encoded.load(store.fetch_folder(side)) for side in tokens["sides"])
    return source, target


def words_of(text: Json) -> "Tokenizer":
    from mtfarm.core.text.tokenizer import Tokenizer

    return Tokenizer(text["lang"], text["tokenized"], text["lowercase"])
