"""A pretrained model's tokenizer, in our ids: its own plus `SHIFT`, with END for its last.

`languages.json` has the tokenizer's class, the `prefix` of each source, and the model's codes for
the `source` and `target` languages, if it has any. Its own files are in `tokenizer/`.
"""

import json
import shutil
import warnings
from collections.abc import Iterable
from functools import cached_property
from pathlib import Path
from typing import Any

import transformers

from mtfarm.core.errors import InputError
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
        self.banned = [(self._target_ids or {}).get(tokenizer.pad_token, self.pad) + SHIFT]
        self._prefix = len(self.encode("")) - 1

    def save(self, folder: Path) -> None:
        shutil.copyfile(self._folder / IMPORTED, folder / IMPORTED)
        copy_tokenizer(self._about["tokenizer"], self._folder / "tokenizer", folder)

    def __len__(self) -> int:
        return len(self._tokenizer)

    def ours(self, ids: Iterable[int]) -> list[int]:
        return [END if piece == self.end else piece + SHIFT for piece in ids]

    def encode(self, text: str) -> list[int]:
        return self.ours(self._tokenizer(self._about["prefix"] + text, verbose=False).input_ids)

    def encode_target(self, text: str) -> list[int]:
        ids = self._tokenizer(text_target=text, add_special_tokens=False, verbose=False).input_ids
        return [*self.ours(ids), END]

    def decode(self, ids: Iterable[int]) -> str:
        own = [piece - SHIFT for piece in ids if SHIFT <= piece < SHIFT + len(self._names)]
        if not self._target_ids:
            return str(self._tokenizer.decode(own, skip_special_tokens=True))
        # Transformers would take the source's special ids for those of the target.
        special = self._tokenizer.all_special_tokens
        names = [self._names[piece] for piece in own if self._names[piece] not in special]
        return str(self._tokenizer.spm_target.decode_pieces(names)).replace(_SPACE, " ").strip()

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
        return words

    @cached_property
    def _names(self) -> list[str]:
        """The target's pieces, by their ids."""
        return _by_id(self._target_ids) if self._target_ids else self._source_names

    @cached_property
    def _source_names(self) -> list[str]:
        if self._target_ids:
            return _by_id(self._tokenizer.encoder)
        names = self._tokenizer.convert_ids_to_tokens(list(range(len(self))))
        return [name or "" for name in names]


def _by_id(ids: dict[str, int]) -> list[str]:
    return sorted(ids, key=ids.__getitem__)
