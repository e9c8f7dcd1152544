"""Sentence alignment. Its result is a corpus with `matches`, a record for each bead:

[file, source sentences, target sentences, confidence]
"""

from collections import Counter
from dataclasses import dataclass
from itertools import islice
from typing import TYPE_CHECKING

from mtfarm.core.errors import InputError
from mtfarm.core.sentence_align.settings import MAX_SENTENCES, PairingSettings
from mtfarm.core.text.languages import spaces_sentences
from mtfarm.workers.context import Context
from mtfarm.workers.job import Input, Job, Json, Result, Traits
from mtfarm.workers.kinds.data.corpora import corpus_result
from mtfarm.workers.records import keep_records
from mtfarm.workers.texts import manifest, read_text, write_chunks

if TYPE_CHECKING:
    from mtfarm.core.sentence_align.aligner import Bead


@dataclass(frozen=True)
class AlignSentences(Job):
    """Aligns the sentences of documents, whose paragraphs are concatenated in the two texts.

    Each of `files` has a `name`, and its number of `lines` on each side.
    """

    kind = "align_sentences"
    title = "aligning sentences"
    product = "corpus"
    version = 2

    source: Input
    target: Input
    files: tuple[Json, ...]
    lowercase: bool
    settings: PairingSettings
    left_out: tuple[str, ...]

    @property
    def traits(self) -> Traits:
        source, target = self.source.traits, self.target.traits
        return Traits(source.langs + target.langs, source.tokenized, self.lowercase, references=1)

    def run(self, context: Context) -> Result:
        from mtfarm.core.sentence_align.aligner import align_sentences
        from mtfarm.core.text.tokenizer import Tokenizer

        texts = context.inputs[self.source], context.inputs[self.target]
        (source, ours), (target, theirs) = (self._read(context, texts, side) for side in (0, 1))
        first, second = (Tokenizer(text["lang"], text["tokenized"], True) for text in texts)
        sizes = list(zip(ours, theirs, strict=True))
        beads = align_sentences(source, target, sizes, (first, second), context)
        kept = [b for b in beads if b.source and b.target and self._is_sure(b)]
        if not kept:
            raise InputError(
                "No sentences match with enough confidence. Check that the documents translate "
                "each other, or lower min_confidence. If each line is one sentence, give "
                "split=False, or --no-split."
            )
        sides = []
        for side, (text, sentences) in enumerate(zip(texts, (source, target), strict=True)):
            space = " " * (text["tokenized"] or spaces_sentences(text["lang"]))
            spans = ((bead.source, bead.target)[side] for bead in kept)
            lines = (space.join(sentences[span.start : span.stop]) for span in spans)
            form = text | {"lowercase": self.lowercase}
            sides.append(manifest(write_chunks(context.store, lines), form))
        records = (
            [
                self.files[bead.document]["name"],
                source[bead.source.start : bead.source.stop],
                target[bead.target.start : bead.target.stop],
                round(bead.confidence, 4),
            ]
            for bead in beads
        )
        value, stats = corpus_result(sides, matches=keep_records(context, "matches.jsonl", records))
        copies = [b for b in kept if source[b.source.start] == target[b.target.start]]
        return Result(value, stats | self._stats(beads, kept, copies, sizes))

    def _read(
        self, context: Context, texts: tuple[Json, Json], side: int
    ) -> tuple[list[str], list[int]]:
        """A side's sentences, and how many each document has."""
        from mtfarm.core.sentence_align.paragraphs import sentences_in

        lines, sentences, sizes = read_text(context.store, texts[side]), list[str](), []
        for file in self.files:
            own = islice(lines, file["lines"][side])
            found = list(sentences_in(own, texts[side]["lang"]) if self.settings.split else own)
            if len(found) > MAX_SENTENCES:
                raise InputError(
                    f"{file['name']} has over {MAX_SENTENCES:,} sentences, which is the limit. "
                    "Divide it into a folder of files."
                )
            sentences += found
            sizes.append(len(found))
        return sentences, sizes

    def _is_sure(self, bead: "Bead") -> bool:
        return round(bead.confidence, 4) >= self.settings.min_confidence

    def _stats(
        self,
        beads: list["Bead"],
        kept: list["Bead"],
        copies: list["Bead"],
        sizes: list[tuple[int, int]],
    ) -> Json:
        kinds = Counter(f"{len(bead.source)}-{len(bead.target)}" for bead in beads)
        pairs, same = (Counter(bead.document for bead in some) for some in (kept, copies))
        doubts = {
            "Under half of the sentences found a translation": [
                n for n, size in enumerate(sizes) if 2 * pairs[n] < min(size)
            ],
            "Most sentences are untranslated, which `clean` would drop,": [
                n for n in same if 2 * same[n] > pairs[n]
            ],
        }
        warnings = list(self.left_out)
        for doubt, numbers in doubts.items():
            if names := ", ".join(self.files[n]["name"] for n in numbers[:5]):
                more = f" and {len(numbers) - 5:,} more" * (len(numbers) > 5)
                warnings.append(f"{doubt} in {names}{more}.")
        return {
            "files": len(self.files),
            "kinds": dict(sorted(kinds.items())),
            "doubtful": len(beads) - kinds["1-0"] - kinds["0-1"] - len(kept),
            "warnings": warnings,
        }
