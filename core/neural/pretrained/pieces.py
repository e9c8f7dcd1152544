"""A pretrained model's tokenizer, in our ids: its own plus `SHIFT`, with END for its last.

`languages.json` has the tokenizer's class, the `prefix` of each source, and the model's codes for
the `source` and `target` languages, if it has any. Its own files are in `tokenizer/`.

The pieces of the characters that fine-tuning has added follow all of the tokenizer's own.
"""

import copy
import json
import re
import shutil
import unicodedata
import warnings
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any, Self

import transformers

from mtfarm.core.errors import InputError
from mtfarm.core.neural.added_characters import Added
from mtfarm.core.neural.attention import without_punctuation
from mtfarm.core.neural.pretrained.lost_letters import GAP
from mtfarm.core.neural.vocabulary import END, IMPORTED, MAX_PIECES, STRETCH
from mtfarm.core.text.tokenizer import space_separated
from mtfarm.core.translate.engine import Carries

SHIFT = END + 1

#: Each class that may be loaded, and its files beside `SETTINGS`.
TOKENIZERS = {
    "T5Tokenizer": ["tokenizer.json", "spiece.model"],
    "MarianTokenizer": ["source.spm", "target.spm", "vocab.json", "target_vocab.json"],
    "M2M100Tokenizer": ["sentencepiece.bpe.model", "vocab.json"],
    "NllbTokenizer": ["tokenizer.json", "sentencepiece.bpe.model"],
}
SETTINGS = ["tokenizer_config.json", "special_tokens_map.json", "added_tokens.json"]

#: What is taken from `tokenizer_config.json`, with every key that ends in "_token". Others can name
#: files or code.
_KEPT = {"added_tokens_decoder", "additional_special_tokens", "extra_special_tokens", "extra_ids"}
_KEPT |= {"separate_vocabs", "language_codes", "num_madeup_words", "clean_up_tokenization_spaces"}

_SPACE = "▁"

#: A character for private use, which no vocabulary has.
_UNKNOWN = "\U000f0000"

#: Tokenizers replace characters by their compatibility forms, and these kinds then lose a meaning.
_MEANINGFUL = ("<super>", "<sub>", "<fraction>", "<circle>")

#: T5's tokenizer gives unknown characters this id, which in MADLAD ends the sentence.
_T5_UNKNOWN = 2


def copy_tokenizer(name: str, source: Path, folder: Path) -> None:
    (folder := folder / "tokenizer").mkdir(parents=True, exist_ok=True)
    for file in TOKENIZERS[name] + SETTINGS:
        if (source / file).is_file():
            shutil.copyfile(source / file, folder / file)
    for path in filter(Path.is_file, (folder / file for file in SETTINGS[:2])):
        path.write_text(json.dumps(_harmless(path)))


def load_tokenizer(name: str, folder: Path, **options: Any) -> Any:
    files = {file.name: file for file in (folder / "tokenizer").iterdir()}
    if (
        name not in TOKENIZERS
        or files.keys() - {*TOKENIZERS[name], *SETTINGS}
        or any(
            _harmless(files[f]) != json.loads(files[f].read_bytes())
            for f in files.keys() & SETTINGS[:2]
        )
    ):
        raise InputError("This model's tokenizer is not as mtfarm stored it.")
    # Marian's tokenizer asks for a package that it never uses.
    with warnings.catch_warnings(action="ignore"):
        tokenizer = getattr(transformers, name).from_pretrained(folder / "tokenizer", **options)
    if name == "T5Tokenizer" and tokenizer.unk_token_id != _T5_UNKNOWN:
        backend = tokenizer.backend_tokenizer
        scores = list(map(tuple, json.loads(backend.to_str())["model"]["vocab"]))
        backend.model = type(backend.model)(scores, tokenizer.unk_token_id, False)
    return tokenizer


def was_misread(name: str, tokenizer: Any) -> bool:
    """Whether 0.1.0 took this tokenizer's ids wrongly, so that its results must not be reused."""
    unusual_t5 = name == "T5Tokenizer" and tokenizer.unk_token_id != _T5_UNKNOWN
    return unusual_t5 or bool(getattr(tokenizer, "target_encoder", None))


def _harmless(file: Path) -> dict[str, Any]:
    settings = json.loads(file.read_bytes())
    return {key: value for key, value in settings.items() if key in _KEPT or key.endswith("_token")}


class PretrainedPieces:
    """`Pieces`."""

    carries = Carries.NOTHING
    longest, stretch = MAX_PIECES, STRETCH

    def __init__(self, folder: Path) -> None:
        self._folder, self._about = folder, json.loads((folder / IMPORTED).read_bytes())
        source, target = self._about["source"], self._about["target"]
        codes = {"src_lang": source.strip("_"), "tgt_lang": target.strip("_")} if target else {}
        self._tokenizer = tokenizer = load_tokenizer(self._about["tokenizer"], folder, **codes)
        self.end, self.pad = tokenizer.eos_token_id, tokenizer.pad_token_id
        #: The model's ids that follow the decoder's first input: the target language's, if any.
        self.language: list[int] = tokenizer.convert_tokens_to_ids([target] if target else [])
        self._special = {*tokenizer.all_special_tokens, source, target} - {tokenizer.unk_token}
        #: A Marian model may have a second vocabulary for its target, with ids of its own.
        self._target_ids: dict[str, int] | None = getattr(tokenizer, "target_encoder", None)
        self.marks: list[int] = []
        self.copied: list[int] = []
        self._target_pad = (self._target_ids or {}).get(tokenizer.pad_token, self.pad)
        self._unknown = {True: tokenizer.unk_token_id}
        self._unknown[False] = (self._target_ids or {}).get(
            tokenizer.unk_token, self._unknown[True]
        )
        self._lacked: dict[tuple[str, bool], bool] = {}
        self._take(Added.load(folder))
        self._prefix = len(self.encode("")) - 1

    def save(self, folder: Path) -> None:
        shutil.copyfile(self._folder / IMPORTED, folder / IMPORTED)
        copy_tokenizer(self._about["tokenizer"], self._folder / "tokenizer", folder)
        self.added.save(folder)

    def __len__(self) -> int:
        return len(self._tokenizer) + len(self._added_ids)

    @cached_property
    def first_added(self) -> int:
        """The model's id for the first added character."""
        codes = getattr(self._tokenizer, "lang_token_to_id", {}).values()  # M2M100 counts none.
        return max(len(self._tokenizer), len(self._target_ids or ()), max(codes, default=0) + 1)

    def lacks(self, character: str, *, source: bool = True) -> bool:
        added = self.added.source if source else self.added.target
        return character not in added and self._tokenizer_lacks(character, source)

    def with_characters(self, added: Added) -> Self:
        (extended := copy.copy(self))._take(added)
        return extended

    def nearest(self, character: str, *, source: bool) -> list[int]:
        """Return the model's id of the unknown piece, and of any letter that is like this one."""
        base = unicodedata.normalize("NFKD", character)[0]
        like = (c for c in (character.lower(), base) if not self._tokenizer_lacks(c, source))
        return [self._unknown[source], *self._theirs(next(like, ""), source)[-1:]]

    def ours(self, ids: Iterable[int]) -> list[int]:
        return [END if piece == self.end else piece + SHIFT for piece in ids]

    def encode(self, text: str) -> list[int]:
        hidden, runs = self._hidden(self._about["prefix"] + text, source=True)
        ids = self._tokenizer(hidden, verbose=False).input_ids
        return self.ours(self._with_added(ids, runs, source=True))

    def encode_target(self, text: str) -> list[int]:
        hidden, runs = self._hidden(text, source=False)
        return [*self.ours(self._with_added(self._theirs(hidden, False), runs, source=False)), END]

    def decode(self, ids: Iterable[int], *, gaps: bool = False) -> str:
        """With `gaps`, the text has a `GAP` for each unknown piece."""
        own = [piece - SHIFT for piece in ids if SHIFT <= piece < SHIFT + len(self._names)]
        unknown, special = self._unknown[False], self._tokenizer.all_special_tokens
        added = bool(self._added_ids) and max(own, default=0) >= self.first_added
        if not (self._target_ids or added or (gaps and unknown in own)):
            return str(self._tokenizer.decode(own, skip_special_tokens=True))
        # Transformers drops the unknown piece, and takes the source's special ids for the target's.
        names = [GAP if gaps and piece == unknown else self._names[piece] for piece in own]
        text = "".join(name for name in names if name not in special and name not in self._special)
        return text.replace(_SPACE, " ").strip()

    def has_gaps(self, ids: Sequence[int]) -> bool:
        return self._unknown[False] + SHIFT in ids

    def words(self, ids: list[int], text: str, *, source: bool) -> list[int]:
        names = self._source_names if source else self._names
        words, word, last = [], -1, len(space_separated(text)) - 1
        for place, piece in enumerate(piece - SHIFT for piece in ids):
            if (
                place < self._prefix * source
                or not 0 <= piece < len(names)
                or names[piece] in self._special
            ):
                words.append(-1)
            else:
                word += word < 0 or names[piece].startswith(_SPACE)
                words.append(min(word, last))
        pieces = (names[n - SHIFT] if own >= 0 else "" for n, own in zip(ids, words, strict=True))
        return without_punctuation(words, pieces)

    def _take(self, added: Added) -> None:
        self.added = added
        self._added_ids = {c: self.first_added + n for n, c in enumerate(added.characters)}
        for name in "_names", "_source_names":
            vars(self).pop(name, None)
        # The new pieces began as copies of the unknown one. Those of the source alone would be
        # written in its place, and those of the target replace it.
        unwritten = [self._added_ids[c] for c in set(added.source).difference(added.target)]
        unwritten += [self._target_pad, *[self._unknown[False]] * bool(added.target)]
        self.banned = sorted(piece + SHIFT for piece in unwritten)

    def _theirs(self, text: str, source: bool) -> list[int]:
        given = {"text" if source else "text_target": text}
        return list(self._tokenizer(**given, add_special_tokens=False, verbose=False).input_ids)

    def _tokenizer_lacks(self, character: str, source: bool) -> bool:
        if (character, source) not in self._lacked:
            ids, names = (
                self._theirs(character, source),
                self._source_names if source else self._names,
            )
            changed = unicodedata.decomposition(character).startswith(_MEANINGFUL)
            changed &= character not in "ªº" and not any(character in names[n] for n in ids)
            self._lacked[character, source] = changed or self._unknown[source] in ids
        return self._lacked[character, source]

    def _hidden(self, text: str, *, source: bool) -> tuple[str, list[str]]:
        """Make each run of characters that the tokenizer lacks one unknown, if any was added.

        Return the text and those runs.
        """
        if set(self.added.source if source else self.added.target).isdisjoint(text):
            return text, []
        lacking = "".join(c for c in set(text) if self._tokenizer_lacks(c, source))
        run = re.compile(f"[{re.escape(lacking)}]+")
        return run.sub(_UNKNOWN, text), run.findall(text)

    def _with_added(self, ids: list[int], runs: list[str], *, source: bool) -> list[int]:
        """Spell out each run in place of its unknown piece."""
        if not runs or ids.count(unknown := self._unknown[source]) != len(runs):
            return ids
        spelled = ([self._added_ids.get(c, unknown) for c in run] for run in runs)
        return [own for piece in ids for own in (next(spelled) if piece == unknown else [piece])]

    @cached_property
    def _names(self) -> list[str]:
        """The target's pieces, by their ids."""
        return self._and_added(_by_id(self._target_ids)) if self._target_ids else self._source_names

    @cached_property
    def _source_names(self) -> list[str]:
        if self._target_ids:
            return self._and_added(_by_id(self._tokenizer.encoder))
        names = self._tokenizer.convert_ids_to_tokens(list(range(len(self._tokenizer))))
        return self._and_added([name or "" for name in names])

    def _and_added(self, names: list[str]) -> list[str]:
        if not self._added_ids:
            return names
        return [*names, *[""] * (self.first_added - len(names)), *self._added_ids]


def _by_id(ids: dict[str, int]) -> list[str]:
    return sorted(ids, key=ids.__getitem__)
