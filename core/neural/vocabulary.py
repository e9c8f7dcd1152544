"""Text as word pieces, without loss: SentencePiece's BPE (Kudo and Richardson 2018).

Both languages share one vocabulary. A character that has no piece is spelled in bytes.
"""

import copy
import io
import re
import unicodedata
from abc import ABC, abstractmethod
from array import array
from bisect import bisect_right
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property
from itertools import accumulate, chain
from pathlib import Path
from typing import Protocol, Self

import sentencepiece

from mtfarm.core.neural.added_characters import Added
from mtfarm.core.neural.attention import without_punctuation
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.whitespace import space_separated
from mtfarm.core.translate.engine import Carries

PAD, UNKNOWN, START, END = range(4)

FILE = "sentencepiece.model"

#: The file of a vocabulary of other `units`.
UNITS_FILE = "units.json"

MAX_PIECES, STRETCH = 256, 3

#: The file that marks the vocabulary of a pretrained model.
IMPORTED = "languages.json"

_SPACE = "▁"  # How SentencePiece writes a space. In a user's text it is spelled in bytes.
CONTROLS = "".join(map(chr, [*range(0x20), 0x7F]))
_RESERVED = 4 + 256 + len(MARKS)
_MARK = re.compile(f"[{MARKS}]")
_CACHED_WORDS = 1 << 17
_LARGE_SCRIPT = 100

#: Text without spaces is cut into lengths that BPE can take.
_LONGEST_WORD = 100

# A word after a mark gets one more space, so that it has its usual pieces even inside a tag.
_BEFORE_WORD = re.compile(rf"(?<=[{MARKS}])(?= *\w)")
_ADDED_SPACE = re.compile(rf"(?<=[{MARKS}]) (?= *\w)")


class Pieces(Protocol):
    """Turns text into ids and back."""

    carries: Carries
    #: The pieces of `MARKS`. A vocabulary of tokenized text has none.
    marks: list[int]
    #: Pieces that a translation never holds.
    banned: list[int]
    #: Pieces that a translation holds at most as often as its source.
    copied: list[int]
    #: The most pieces in a sentence that is trained on, and that a source's piece may become.
    longest: int
    stretch: int
    added: Added

    def save(self, folder: Path) -> None: ...

    def lacks(self, character: str, *, source: bool = True) -> bool:
        """Whether the network would lose this character on that side, or has never had it."""

    def with_characters(self, added: Added) -> Self:
        """Return the vocabulary with these as its added characters."""

    def __len__(self) -> int: ...

    def encode(self, text: str) -> list[int]:
        """The pieces of a source, then `END`."""

    def encode_target(self, text: str) -> list[int]: ...

    def decode(self, ids: Iterable[int]) -> str: ...

    def words(self, ids: list[int], text: str, *, source: bool) -> list[int]:
        """Which of the text's space-separated words each of its pieces is in, or -1 for none."""


def count_words(sentences: Iterable[str]) -> Counter[str]:
    """Count what single spaces separate. No piece of our vocabularies spans two such words."""
    return Counter(chain.from_iterable(sentence.split(" ") for sentence in sentences))


class _PackedWords(dict[str, bytes]):
    """Each word's ids as the bytes of an array. It starts afresh when it has too many words."""

    def __init__(self, split: Callable[[str], list[int]]) -> None:
        self._split = split

    def __missing__(self, word: str) -> bytes:
        if len(self) >= _CACHED_WORDS:
            self.clear()
        return self.setdefault(word, array("i", self._split(f" {word}")).tobytes())


class Spelled(ABC):
    """The `Pieces` of our own models. A text is its pieces' `spellings`, one after another."""

    carries = Carries.PLACEHOLDERS
    longest, stretch = MAX_PIECES, STRETCH
    added = Added()

    def __init__(self, spellings: list[bytes], marks: list[int]) -> None:
        self._spellings, self.marks = spellings, marks
        self._sizes = [len(spelling.replace(b" ", b"")) for spelling in spellings]
        self.banned = [PAD, UNKNOWN, START, *self._byte_ids("\n\r")]
        self.copied = sorted({*marks, *self._byte_ids(CONTROLS)} - {*self.banned})

    def save(self, folder: Path) -> None:
        self.added.save(folder)

    @abstractmethod
    def _split(self, text: str) -> list[int]: ...

    @abstractmethod
    def _byte_ids(self, text: str) -> list[int]: ...

    def __len__(self) -> int:
        return len(self._spellings)

    def lacks(self, character: str, *, source: bool = True) -> bool:
        """A script of thousands of letters does not fit, so its rare ones are learned as bytes."""
        if any(
            character in own for own in (self._characters, self.added.source, self.added.target)
        ):
            return False
        return not (unicodedata.category(character) == "Lo" and self._has_large_script)

    def with_characters(self, added: Added) -> Self:
        (extended := copy.copy(self)).added = added
        return extended

    @cached_property
    def _characters(self) -> set[str]:
        """Those that its pieces have. The piece of a byte does not count."""
        single = set(self._byte_ids("".join(map(chr, range(0x80)))))
        texts = (text for piece, text in enumerate(self._spellings) if piece not in single)
        return {c for text in texts for c in text.decode(errors="ignore")}

    @cached_property
    def _has_large_script(self) -> bool:
        return sum(unicodedata.category(c) == "Lo" for c in self._characters) >= _LARGE_SCRIPT

    def encode(self, text: str) -> list[int]:
        return [*self._split(self._spaced(text)), END]

    encode_target = encode

    def caching_encoder(self) -> Callable[[str], Sequence[int]]:
        """An `encode` for a whole corpus, which remembers the pieces of the words that it meets."""
        packed, end = _PackedWords(self._split).__getitem__, array("i", [END]).tobytes()

        def encode(text: str) -> Sequence[int]:
            words = self._spaced(text)[1:].split(" ")
            return array("i", b"".join(map(packed, words)) + end)

        return encode

    def decode(self, ids: Iterable[int]) -> str:
        """The inverse of `encode`. Bytes that spell no character, or forge a mark, are dropped."""
        ids = list(ids)
        text = b"".join(map(self._spellings.__getitem__, ids)).decode(errors="ignore")
        if self.marks:
            text = _MARK.sub(lambda m: m[0] if self.marks[MARKS.index(m[0])] in ids else "", text)
            text = _ADDED_SPACE.sub("", text)
        return text.removeprefix(" ")

    def words(self, ids: list[int], text: str, *, source: bool) -> list[int]:
        ends = list(accumulate(len(word.encode()) for word in space_separated(text)))
        starts = accumulate(self._sizes_of(ids, text)[:-1], initial=0)
        words = [n if (n := bisect_right(ends, start)) < len(ends) else -1 for start in starts]
        return without_punctuation(words, (self._spellings[n].decode(errors="ignore") for n in ids))

    def _sizes_of(self, ids: list[int], text: str) -> list[int]:
        """The bytes of the text, but for spaces, that each piece stands for."""
        return [self._sizes[piece] for piece in ids]

    def _spaced(self, text: str) -> str:
        return " " + (_BEFORE_WORD.sub(" ", text) if self.marks and _MARK.search(text) else text)


class Vocabulary(Spelled):
    """Word pieces."""

    def __init__(self, model: bytes) -> None:
        self._model = model
        self._pieces = sentencepiece.SentencePieceProcessor(model_proto=model)
        self._space_sign = self._byte_ids(_SPACE)
        marks = [piece for piece in map(self._pieces.piece_to_id, MARKS) if piece != UNKNOWN]
        super().__init__([self._spelling(piece) for piece in range(len(self._pieces))], marks)

    @classmethod
    def learn(cls, words: Mapping[str, int], size: int, *, marks: bool) -> Self:
        """Learn at most `size` pieces from `count_words`. With `marks`, each mark is a piece."""
        rows = list(_training_rows(words, letters=(size - _RESERVED) * 3 // 4 - 1))
        model = io.BytesIO()
        sentencepiece.SentencePieceTrainer.train(
            sentence_iterator=iter(rows or [" a\t1"]),
            input_format="tsv",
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
        super().save(folder)
        (folder / FILE).write_bytes(self._model)

    def _split(self, text: str) -> list[int]:
        first, *others = text.split(_SPACE)
        ids: list[int] = self._pieces.encode(first)
        for part in others:
            ids += self._space_sign + self._pieces.encode(part)
        return ids

    def _byte_ids(self, text: str) -> list[int]:
        return [self._pieces.piece_to_id(f"<0x{byte:02X}>") for byte in text.encode()]

    def _spelling(self, piece: int) -> bytes:
        name: str = self._pieces.id_to_piece(piece)
        if self._pieces.is_byte(piece):
            return bytes([int(name[1:-1], 16)])
        return name.replace(_SPACE, " ").encode() if piece > END else b""


def _training_rows(words: Mapping[str, int], letters: int) -> Iterator[str]:
    """The words and their counts for SentencePiece, in at most so many different `letters`.

    A word is cut at each character that is to have no piece.
    """
    characters = set("".join(words))
    blanks = characters & set(CONTROLS + _SPACE + MARKS)
    if len(characters) - len(blanks) > letters:
        counts = Counter[str]()
        for word, count in words.items():
            for character in word:
                counts[character] += count
        blanks.update([c for c, _ in counts.most_common() if c not in blanks][max(letters, 0) :])
    spaces = dict.fromkeys(map(ord, blanks), " ")
    for word, count in words.items():
        for part in [word] if blanks.isdisjoint(word) else word.translate(spaces).split(" "):
            for start in range(0, len(part), _LONGEST_WORD):
                yield f" {part[start : start + _LONGEST_WORD]}\t{count}"
