"""Checking the parts of a saved system, each once and as a worker will find it.

Each method takes a part as `system.json` names it. PyTorch is loaded only for a network.
"""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numpy as np

from mtfarm.core.align.integrity import check_aligner
from mtfarm.core.errors import InputError
from mtfarm.core.hiero.integrity import check_grammar
from mtfarm.core.io.integrity import check_array, check_range, check_words, require
from mtfarm.core.joint.model import FILE as JOINT_FILE
from mtfarm.core.lm.integrity import check_ngrams
from mtfarm.core.phrase.integrity import check_table
from mtfarm.core.phrase.table import PhraseTable
from mtfarm.core.systems.runtime import Json
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.encoded import load_array
from mtfarm.core.translate.match_index import check_index
from mtfarm.core.translate.nbest_file import load_lists

_Found = TypeVar("_Found")


class DamagedPart(InputError):
    """The fault is in a model's files, and not in `system.json`."""


class PartChecks:
    def __init__(self, folder: Path, scratch: Path) -> None:
        self._folder, self._scratch = folder, scratch
        self._found: dict[object, Any] = {}

    def table(self, part: Json) -> PhraseTable:
        return self.run(check_table, part)

    def grammar(self, part: Json, tokenized: bool) -> PhraseTable:
        return self.run(check_grammar, part, tokenized)

    def ngrams(self, part: Json) -> None:
        require(JOINT_FILE not in part["files"], "an n-gram model has the files of a joint one")
        self.run(check_ngrams, part)

    def aligner(self, part: Json) -> None:
        self.run(check_aligner, part)

    def memory(self, part: Json) -> None:
        self.run(_check_memory, part)

    def match_index(self, part: Json) -> None:
        self.run(check_index, part)

    def translator(self, part: Json) -> Convention:
        from mtfarm.core.neural.integrity import check_translator

        return self.run(check_translator, part).convention

    def language_network(self, part: Json) -> None:
        from mtfarm.core.neural.integrity import check_language_model

        self.run(check_language_model, part)

    def joint(self, part: Json) -> str:
        """Check a joint model, and return its architecture."""
        from mtfarm.core.joint.integrity import check_joint

        return self.run(check_joint, part)

    def fingerprints(self, part: Json) -> None:
        self.run(_check_fingerprints, part, single=True)

    def matches(self, part: Json) -> None:
        self.run(_check_matches, part, single=True)

    def lines(self, part: Json) -> int:
        """Check a chunk of text, and return its number of lines."""
        return self.run(_count_lines, part, single=True)

    def lists(self, part: Json) -> int:
        """Check a file of n-best lists, and return their number."""
        return self.run(_count_lists, part, single=True)

    def index(self, part: Json, sizes: tuple[int, ...]) -> None:
        """Check the index of outputs whose files have so many lists."""
        self.run(_check_index, part, sizes, single=True)

    def run(
        self, check: Callable[..., _Found], part: Json, *arguments: object, single: bool = False
    ) -> _Found:
        """Check a view of the part without its unlisted files, since some loaders look for any."""
        name, files = part["$folder"], list(part["files"])
        expected = {"$folder": name, "files": part["files"]} | ({"single": True} if single else {})
        require(part == expected and (len(files) == 1 or not single), f"it misdescribes {name}")
        if (key := (check, json.dumps(part), arguments)) not in self._found:
            view, real = Path(tempfile.mkdtemp(dir=self._scratch)), self._folder / name
            for file in files:
                (view / file).parent.mkdir(parents=True, exist_ok=True)
                (view / file).symlink_to((real / file).absolute())
            try:
                self._found[key] = check(view / files[0] if single else view, *arguments)
            except (ImportError, MemoryError):
                raise
            except Exception as error:  # Each library has its own ways to refuse a file.
                kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
                cause = f"{kind}{error!s:.500}".replace(str(view), str(real))
                raise DamagedPart(f"{real} cannot be imported. {cause}") from None
        return cast(_Found, self._found[key])


def _check_memory(folder: Path) -> None:
    """Refuse a memory in which looking up a source could fail or give a broken text."""
    hashes, places = (load_array(folder / f"{name}.npy") for name in ("hashes", "places"))
    check_array("hashes.npy", hashes, np.int64, None)
    check_array("places.npy", places, np.int64, len(hashes), 2)
    require(hashes[:-1] < hashes[1:], "hashes.npy is not sorted")
    text = (folder / "targets.bin").read_bytes().decode().encode()
    check_range("places.npy", places, 0, len(text))
    # In UTF-8, each byte of a character but its first starts with the bits 10.
    whole = np.frombuffer(text + b" ", np.uint8)[places] >> 6 != 0b10
    require(whole & (places[:, :1] < places[:, 1:]), "places.npy does not mark whole texts")


def _check_fingerprints(file: Path) -> None:
    check_array(file.name, load_array(file), np.uint64, None)


def _check_matches(file: Path) -> None:
    matches = json.loads(file.read_bytes())
    require(matches.keys() == {"synonyms", "learned"}, f"{file.name} has other keys")
    for group in matches["synonyms"] + matches["learned"]:
        check_words(f"A group in {file.name}", group)


def _count_lines(file: Path) -> int:
    return file.read_bytes().decode().count("\n")


def _count_lists(file: Path) -> int:
    require(all(lists := load_lists(file)), f"{file.name} has an empty list")
    return len(lists)


def _check_index(file: Path, sizes: tuple[int, ...]) -> None:
    check_array(file.name, index := np.ascontiguousarray(load_array(file)), np.int64, 3, None)
    hashes, files, places = index
    require(hashes[:-1] <= hashes[1:], f"{file.name} is not sorted")
    check_range(file.name, files, 0, len(sizes) - 1)
    require((places >= 0) & (places < np.array(sizes)[files]), f"{file.name} points outside a file")
