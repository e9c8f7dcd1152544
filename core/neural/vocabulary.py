"""Text as word pieces, without loss: SentencePiece's BPE (Kudo and Richardson 2018).

Both languages share one vocabulary. A character that has no piece is spelled in bytes.
"""

import io
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Self

import sentencepiece

from mtfarm.core.engine import MARKS

PAD, UNKNOWN, START, END = range(4)

FILE = "sentencepiece.model"

_SPACE = "▁"  # How SentencePiece writes a space. In a user's text it is spelled in bytes.
_CONTROLS = "".join(map(chr, [*range(0x20), 0x7F]))
_RESERVED = 4 + 256 + len(MARKS)
_MARK = re.compile(f"[{MARKS}]")

# A word after a mark gets one more space, so that it has its usual pieces even inside a tag.
_BEFORE_WORD = re.compile(rf"(?<=[{MARKS}])(?= *\w)")
_ADDED_SPACE = re.compile(rf"(?<=[{MARKS}]) (?= *\w)")


class Vocabulary:
    """Turns text into ids and back."""

    def __init__(self, model: bytes) -> None:
        self._model = model
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=model)
        self._spellings = [self._spelling(piece) for piece in range(len(self._pieces))]
        self._space_sign = self._byte_ids(_SPACE)
        #: The pieces of `MARKS`. A vocabulary of tokenized text has none.
        self.marks: list[int] = [
            piece for piece in map(self._pieces.piece_to_id, MARKS) if piece != UNKNOWN
        ]
        #: Pieces that a translation never holds.
        self.banned = [PAD, UNKNOWN, START, *self._byte_ids("\n\r")]
        #: Pieces that a translation holds at most as often as its source.
        self.copied = sorted({*self.marks, *self._byte_ids(_CONTROLS)} - {*self.banned})

    @classmethod
    def learn(cls, sentences: Sequence[str], size: int, *, marks: bool) -> Self:
        """Learn at most `size` pieces. With `marks`, each of `MARKS` is a piece."""
        counts: Counter[str] = Counter()
        for sentence in sentences:
            counts.update(sentence)
        letters = [c for c, _ in counts.most_common() if c not in _CONTROLS + _SPACE + MARKS]
        alphabet = set(letters[: (size - _RESERVED) * 3 // 4])
        blanks = {ord(character): " " for character in counts.keys() - alphabet}
        words = Counter(
            word[start : start + 100]  # Text without spaces is cut into lengths that BPE can take.
            for sentence in sentences
            for word in sentence.translate(blanks).split(" ")
            for start in range(0, len(word), 100)
        )
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=(f" {word}" for word in words.elements()) if words else iter([" a"]),
            model_writer=model,
            model_type="bpe",
            vocab_size=size,
            hard_vocab_limit=False,
            character_coverage=1.0,
            byte_fallback=True,
            split_digits=True,
            normalization_rule_name="identity",
            remove_extra_whitespaces=False,
            add_dummy_prefix=False,
            user_defined_symbols=list(MARKS) if marks else [],
            pad_id=PAD,
            unk_id=UNKNOWN,
            bos_id=START,
            eos_id=END,
            num_threads=1,
            minloglevel=2,
        )
        return cls(model.getvalue())

    @classmethod
    def load(cls, folder: Path) -> Self:
        return cls((folder / FILE).read_bytes())

    def save(self, folder: Path) -> None:
        (folder / FILE).write_bytes(self._model)

    def __len__(self) -> int:
        return len(self._spellings)

    def encode(self, text: str) -> list[int]:
        """The pieces of the text, then `END`."""
        if self.marks:
            text = _BEFORE_WORD.sub(" ", text)
        first, *others = f" {text}".split(_SPACE)
        ids: list[int] = self._pieces.encode(first)
        for part in others:
            ids += self._space_sign + self._pieces.encode(part)
        return [*ids, END]

    def decode(self, ids: Iterable[int]) -> str:
        """The inverse of `encode`. Bytes that spell no character, or forge a mark, are dropped."""
        ids = list(ids)
        text = b"".join(self._spellings[piece] for piece in ids).decode(errors="ignore")
        if self.marks:
            text = _MARK.sub(lambda m: m[0] if self.marks[MARKS.index(m[0])] in ids else "", text)
            text = _ADDED_SPACE.sub("", text)
        return text.removeprefix(" ")

    def _byte_ids(self, text: str) -> list[int]:
        return [self._pieces.piece_to_id(f"<0x{byte:02X}>") for byte in text.encode()]

    def _spelling(self, piece: int) -> bytes:
        name: str = self._pieces.id_to_piece(piece)
        if self._pieces.is_byte(piece):
            return bytes([int(name[1:-1], 16)])
        return name.replace(_SPACE, " ").encode() if piece > END else b""
