"""Reading a phrase-based `moses.ini`.

Whatever is not known to leave the model as it is, is refused by name. Options of Moses's own
pruning, output and speed are ignored. This module imports neither NumPy nor Numba, so that a
client can read the file and upload those that it names.
"""

import math
import os
import re
from collections import Counter, defaultdict
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mtfarm.core.errors import InputError
from mtfarm.core.phrase.settings import (
    MAX_DISTORTION,
    REORDERING_FEATURES,
    SearchSettings,
    lm_features,
    table_features,
)
from mtfarm.core.text.reading import read_lines

#: Moses's features that have one value and no file, and our names for them.
PLAIN_FEATURES = {
    "UnknownWordPenalty": "unknown",
    "WordPenalty": "word_penalty",
    "PhrasePenalty": "phrase_penalty",
    "Distortion": "distortion",
}
TABLE, REORDERING = "PhraseDictionaryMemory", "LexicalReordering"

#: Moses looks up no longer source phrase unless it is told to.
DEFAULT_PHRASE_LENGTH = 20

_LMS = ("KENLM", "SRILM", "IRSTLM")
_BINARY_TABLES = re.compile("PhraseDictionary(Compact|Binary|OnDisk)|ProbingPT")
_BINARY_LMS = (b"mmap lm ", b"blmt", b"Qblmt", b"SRILM_BINARY")
_ARPA_COUNT = re.compile(r"\s*ngram\s+([0-9]{1,3})\s*=")
_UNLIMITED = 100_000
_OFF = ("0", "false", "no", "n")

_ANY_FEATURES_ARGUMENTS = ("name", "num-features", "tuneable", "verbosity", "filterable")
_ARGUMENTS = {
    TABLE: ("path", "input-factor", "output-factor", "table-limit", "cache-size"),
    REORDERING: ("path", "input-factor", "output-factor", "type"),
    **dict.fromkeys(_LMS, ("path", "factor", "order", "lazyken", "load")),
    **dict.fromkeys(PLAIN_FEATURES, ()),
}
_SWITCHES = ("oov-feature", "per-phrase-table", "sparse")

_READ_OPTIONS = re.compile(
    "feature|weight|input-factors|distortion-limit|max-phrase-length|stack|cube-pruning-pop-limit"
)
_IGNORED_OPTIONS = re.compile(
    "(print|report|include|server|session|n-best|cube-pruning|mbr|lmbr|unknown-word)-.*"
    "|output-(?!factors).*|.*-threshold|.*translation(-all)?-details|max-.*trans-opt.*"
    "|min(phr|lexr)-memory|stack-diversity|disable-discarding|labeled-n-best-list|lattice-samples"
    "|alignment-output-file|sort-word-alignment|factor-delimiter|xml-brackets|clean-lm-cache"
    "|verbose|threads|description|no-cache|input-file|start-translation-id|server|serial|daemon"
)
#: The values with which an option leaves the model as it is. For any other option they are `_OFF`.
_NEUTRAL_VALUES = {
    "mapping": ("0 T 0", "T 0"),
    "search-algorithm": ("0", "1"),
    "xml-input": ("pass-through",),
    "output-factors": ("0",),
}


@dataclass(frozen=True)
class MosesModel:
    """What a `moses.ini` describes. Its files exist, and its paths are absolute.

    `scores` and `max_phrase_length` are for `moses_tables.import_tables`. `weights` has every
    feature of `settings.default_weights`, with zero for those that the file lacks. `warnings` say
    how translations may still differ from Moses's.
    """

    phrase_table: Path
    reordering_table: Path | None
    lms: tuple[Path, ...]
    scores: int
    max_phrase_length: int
    weights: dict[str, float]
    search: SearchSettings
    warnings: tuple[str, ...]


class _Line(NamedTuple):
    text: str
    where: str

    def error(self, problem: str) -> InputError:
        return InputError(f"{self.where}: {problem}.")

    def integer(self, name: str, text: str, low: int, high: int) -> int:
        if not re.fullmatch("[-+]?[0-9]{1,18}", text) or not low <= int(text) <= high:
            raise self.error(
                f"{name} must be a whole number from {low:,} to {high:,}, not {text!r:.40}"
            )
        return int(text)


class _Feature(NamedTuple):
    kind: str
    arguments: dict[str, str]  # "name" is always there.
    line: _Line

    def integer(self, key: str, low: int, high: int, default: int | None = None) -> int:
        if default is not None and key not in self.arguments:
            return default
        return self.line.integer(key, self.required(key), low, high)

    def required(self, key: str) -> str:
        if key not in self.arguments:
            raise self.line.error(f"{self.kind} needs {key}=")
        return self.arguments[key]


_Sections = defaultdict[str, list[_Line]]


def read_ini(path: str | os.PathLike[str], encoding: str | None = None) -> MosesModel:
    """Read and check a `moses.ini`. Relative paths in it start from its folder."""
    path = Path(path).expanduser()
    sections = _read_sections(path, encoding)
    if not sections["feature"]:
        raise InputError(
            f"{path} has no [feature] section. If it is in Moses's format from before 2013, "
            "convert it with Moses's scripts/training/convert-moses-ini-to-v2.perl."
        )
    _check_options(sections)
    features = _read_features(sections["feature"])
    by_kind = {feature.kind: feature for feature in features}
    if TABLE not in by_kind:
        raise InputError(f"{path} has no phrase table. Name one with {TABLE} under [feature].")
    table, lms = by_kind[TABLE], [feature for feature in features if feature.kind in _LMS]
    scores = table.integer("num-features", 1, 1000)
    longest = _option(sections, "max-phrase-length", 1, 10**9, DEFAULT_PHRASE_LENGTH)
    folder = path.absolute().parent
    return MosesModel(
        phrase_table=_file(table, folder),
        reordering_table=_file(by_kind[REORDERING], folder) if REORDERING in by_kind else None,
        lms=tuple(_arpa_file(lm, folder, encoding) for lm in lms),
        scores=scores,
        max_phrase_length=longest,
        weights=_weights(features, sections["weight"], scores),
        search=_search(sections, table),
        warnings=_warnings(sections, features),
    )


def _read_sections(path: Path, encoding: str | None) -> _Sections:
    sections: _Sections = defaultdict(list)
    name = None
    for number, text in enumerate(read_lines(path, encoding), 1):
        line = _Line(" ".join(text.partition("#")[0].split()), f"{path}, line {number:,}")
        if line.text.startswith("[") and line.text.endswith("]"):
            name = line.text[1:-1].strip()
        elif line.text and name is not None and not line.text.startswith("["):
            sections[name].append(line)
        elif line.text:
            raise line.error(f"expected a heading such as [feature], not {line.text!r:.60}")
    return sections


def _check_options(sections: _Sections) -> None:
    for name, lines in sections.items():
        if _READ_OPTIONS.fullmatch(name) or _IGNORED_OPTIONS.fullmatch(name):
            continue
        for line in lines:
            if line.text not in _NEUTRAL_VALUES.get(name, ()) and line.text.lower() not in _OFF:
                raise line.error(
                    f"mtfarm does not have the option [{name:.60}] {line.text:.60}. "
                    "Remove it to import the model without it"
                )


def _read_features(lines: list[_Line]) -> list[_Feature]:
    features: list[_Feature] = []
    unnamed: Counter[str] = Counter()
    for line in lines:
        feature = _read_feature(line)
        kind, arguments, _ = feature
        if "name" not in arguments:
            arguments["name"] = f"{kind}{unnamed[kind]}"
            unnamed[kind] += 1
        if kind not in _LMS and any(other.kind == kind for other in features):
            raise line.error(f"this is a second {kind}, and mtfarm takes one. Remove one of them")
        if any(other.arguments["name"] == arguments["name"] for other in features):
            raise line.error(f"two features are named {arguments['name']}. Rename one")
        features.append(feature)
    return features


def _read_feature(line: _Line) -> _Feature:
    kind, *words = line.text.split()
    if _BINARY_TABLES.fullmatch(kind):
        raise line.error(f"{kind} is a binary table. Name its text table with {TABLE} instead")
    if kind not in _ARGUMENTS:
        raise line.error(
            f"mtfarm does not have the feature {kind:.60}. It has {', '.join(_ARGUMENTS)}. "
            "Remove this one and its weights, import the model, and tune it again"
        )
    feature = _Feature(kind, {}, line)
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or key in feature.arguments:
            raise line.error(f"expected key=value, with each key once and no spaces: {word!r:.60}")
        if key in _SWITCHES and value.lower() in _OFF:
            continue
        if key not in _ANY_FEATURES_ARGUMENTS + _ARGUMENTS[kind]:
            raise line.error(f"mtfarm does not have {kind}'s option {word:.60}. Remove it")
        if key.endswith("factor") and value != "0":
            raise line.error(f"{word:.60} makes a factored model, and mtfarm has only factor 0")
        feature.arguments[key] = value
    if kind == REORDERING:
        _check_reordering(feature)
    return feature


def _check_reordering(feature: _Feature) -> None:
    """Models of the kinds "wbe" and "phrase" differ only in how they were trained."""
    kind = feature.required("type")
    if set(kind.split("-")) - {"wbe", "phrase", "allff"} != {"msd", "bidirectional", "fe"}:
        raise feature.line.error(
            f"mtfarm does not have the reordering model {kind:.60}, only msd-bidirectional-fe"
        )


def _file(feature: _Feature, folder: Path) -> Path:
    path = folder / feature.required("path")
    for candidate in (path, Path(f"{path}.gz")):
        if os.path.isfile(candidate):  # noqa: PTH113 (It takes any error for a missing file.)
            return candidate
    raise feature.line.error(
        f"{path} is not a file. Correct the path: a relative one starts from the folder of the ini"
    )


def _arpa_file(lm: _Feature, folder: Path, encoding: str | None) -> Path:
    path = _file(lm, folder)
    try:
        with path.open("rb") as file:
            binary = file.read(16).startswith(_BINARY_LMS)
    except OSError as error:
        raise lm.line.error(f"{path} cannot be read: {error.strerror}") from None
    if binary:
        raise lm.line.error(f"{path} is a binary language model. Name its ARPA file instead")
    if lm.kind != "KENLM":  # KenLM ignores order=, and the others cut the model down to it.
        counts = map(_ARPA_COUNT.match, islice(read_lines(path, encoding), 100))
        order = max((int(count[1]) for count in counts if count), default=0)
        if (wanted := lm.integer("order", 1, 1000, order)) < order:
            raise lm.line.error(
                f"order={wanted} is below the order of {path}, which mtfarm would use whole. "
                f"Write order={order}"
            )
    return path


def _weights(features: list[_Feature], lines: list[_Line], scores: int) -> dict[str, float]:
    """As in Moses, a feature without weights has weights of one."""
    given = {line.text.partition("=")[0].strip(): line for line in lines}
    lm_names = iter(lm_features(len(features)))
    names = {kind: [name] for kind, name in PLAIN_FEATURES.items()}
    names |= {TABLE: table_features(scores), REORDERING: list(REORDERING_FEATURES)}
    weights = dict.fromkeys(PLAIN_FEATURES.values(), 0.0)
    for feature in features:
        ours = names.get(feature.kind) or [next(lm_names)]
        if feature.integer("num-features", 0, 1000, len(ours)) != len(ours):
            raise feature.line.error(f"{feature.kind} must have num-features={len(ours)}")
        line = given.pop(feature.arguments["name"], None)
        weights.update(zip(ours, _numbers(line, len(ours)), strict=True))
    for name, line in given.items():
        raise line.error(
            f"no feature is named {name!r:.60}. Write weights as in 'WordPenalty0= -1', "
            "and remove those of sparse features, which mtfarm does not have"
        )
    return weights


def _numbers(line: _Line | None, size: int) -> list[float]:
    if line is None:
        return [1.0] * size
    try:
        numbers = [float(text) for text in line.text.partition("=")[2].split()]
    except ValueError:
        numbers = []
    if len(numbers) != size or not all(map(math.isfinite, numbers)):
        wanted = "one weight" if size == 1 else f"{size} weights"
        raise line.error(f"expected {wanted}, such as 0.5, in {line.text!r:.100}")
    return numbers


def _option(sections: _Sections, name: str, low: int, high: int, default: int) -> int:
    if not sections[name]:
        return default
    line = sections[name][0]
    return line.integer(f"[{name}]", " ".join(value.text for value in sections[name]), low, high)


def _distortion_limit(sections: _Sections) -> int:
    return _option(sections, "distortion-limit", -1, MAX_DISTORTION, -1)


def _search(sections: _Sections, table: _Feature) -> SearchSettings:
    """A limit of 0 means none to Moses. Its stack size can only widen our beam."""
    if any(line.text == "1" for line in sections["search-algorithm"]):
        beam = _option(sections, "cube-pruning-pop-limit", 1, 10**9, 1000)
    else:
        beam = max(_option(sections, "stack", 0, 10**9, 1) or _UNLIMITED, SearchSettings().beam)
    distortion = _distortion_limit(sections)
    return SearchSettings(
        beam=min(beam, _UNLIMITED),
        distortion_limit=MAX_DISTORTION if distortion < 0 else distortion,
        table_limit=min(table.integer("table-limit", 0, 10**9, 20) or _UNLIMITED, _UNLIMITED),
    )


def _warnings(sections: _Sections, features: list[_Feature]) -> tuple[str, ...]:
    warnings = []
    if len(sections["input-factors"]) > 1:
        warnings.append("The model uses only words. Give it text without the other factors.")
    if _distortion_limit(sections) < 0:
        warnings.append(f"The model has no distortion limit, and gets one of {MAX_DISTORTION}.")
    for kind, arguments, _ in features:
        if kind in ("SRILM", "IRSTLM"):
            warnings.append(f"{arguments['name']} scores unknown words as KenLM does, not {kind}.")
        if arguments.get("tuneable", "").lower() in _OFF and kind != "UnknownWordPenalty":
            warnings.append(f"Tuning will change {arguments['name']}, despite tuneable=false.")
    return tuple(warnings)
