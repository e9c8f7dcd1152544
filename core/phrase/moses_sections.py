"""Parsing the sections and feature lines of a `moses.ini`, and refusing unsupported ones.

Any option that might change the model is refused by name. Options for Moses's own pruning, output
and speed are ignored.
"""

import re
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import read_lines

#: Moses's features that have one value and no file, and our names for them.
PLAIN_FEATURES = {
    "UnknownWordPenalty": "unknown",
    "WordPenalty": "word_penalty",
    "PhrasePenalty": "phrase_penalty",
    "Distortion": "distortion",
}
TABLE, REORDERING = "PhraseDictionaryMemory", "LexicalReordering"

LMS = ("KENLM", "SRILM", "IRSTLM")
_BINARY_TABLES = re.compile("PhraseDictionary(Compact|Binary|OnDisk)|ProbingPT")
OFF = ("0", "false", "no", "n")

_ANY_FEATURES_ARGUMENTS = ("name", "num-features", "tuneable", "verbosity", "filterable")
_ARGUMENTS = {
    TABLE: ("path", "input-factor", "output-factor", "table-limit", "cache-size"),
    REORDERING: ("path", "input-factor", "output-factor", "type"),
    **dict.fromkeys(LMS, ("path", "factor", "order", "lazyken", "load")),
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
#: The values with which an option leaves the model as it is. For any other option they are `OFF`.
_NEUTRAL_VALUES = {
    "mapping": ("0 T 0", "T 0"),
    "search-algorithm": ("0", "1"),
    "xml-input": ("pass-through",),
    "output-factors": ("0",),
}


class Line(NamedTuple):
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


class Feature(NamedTuple):
    kind: str
    arguments: dict[str, str]  # "name" is always there.
    line: Line

    def integer(self, key: str, low: int, high: int, default: int | None = None) -> int:
        if default is not None and key not in self.arguments:
            return default
        return self.line.integer(key, self.required(key), low, high)

    def required(self, key: str) -> str:
        if key not in self.arguments:
            raise self.line.error(f"{self.kind} needs {key}=")
        return self.arguments[key]


Sections = defaultdict[str, list[Line]]


def read_sections(path: Path, encoding: str | None) -> Sections:
    sections: Sections = defaultdict(list)
    name = None
    for number, text in enumerate(read_lines(path, encoding), 1):
        line = Line(" ".join(text.partition("#")[0].split()), f"{path}, line {number:,}")
        if line.text.startswith("[") and line.text.endswith("]"):
            name = line.text[1:-1].strip()
        elif line.text and name is not None and not line.text.startswith("["):
            sections[name].append(line)
        elif line.text:
            raise line.error(f"expected a heading such as [feature], not {line.text!r:.60}")
    return sections


def check_options(sections: Sections) -> None:
    for name, lines in sections.items():
        if _READ_OPTIONS.fullmatch(name) or _IGNORED_OPTIONS.fullmatch(name):
            continue
        for line in lines:
            if line.text not in _NEUTRAL_VALUES.get(name, ()) and line.text.lower() not in OFF:
                raise line.error(
                    f"mtfarm does not have the option [{name:.60}] {line.text:.60}. "
                    "Remove it to import the model without it"
                )


def read_features(lines: list[Line]) -> list[Feature]:
    features: list[Feature] = []
    unnamed: Counter[str] = Counter()
    for line in lines:
        feature = _read_feature(line)
        kind, arguments, _ = feature
        if "name" not in arguments:
            arguments["name"] = f"{kind}{unnamed[kind]}"
            unnamed[kind] += 1
        if kind not in LMS and any(other.kind == kind for other in features):
            raise line.error(f"this is a second {kind}, and mtfarm takes one. Remove one of them")
        if any(other.arguments["name"] == arguments["name"] for other in features):
            raise line.error(f"two features are named {arguments['name']}. Rename one")
        features.append(feature)
    return features


def _read_feature(line: Line) -> Feature:
    kind, *words = line.text.split()
    if _BINARY_TABLES.fullmatch(kind):
        raise line.error(f"{kind} is a binary table. Name its text table with {TABLE} instead")
    if kind not in _ARGUMENTS:
        raise line.error(
            f"mtfarm does not have the feature {kind:.60}. It has {', '.join(_ARGUMENTS)}. "
            "Remove this one and its weights, import the model, and tune it again"
        )
    feature = Feature(kind, {}, line)
    for word in words:
        key, equals, value = word.partition("=")
        if not equals or key in feature.arguments:
            raise line.error(f"expected key=value, with each key once and no spaces: {word!r:.60}")
        if key in _SWITCHES and value.lower() in OFF:
            continue
        if key not in _ANY_FEATURES_ARGUMENTS + _ARGUMENTS[kind]:
            raise line.error(f"mtfarm does not have {kind}'s option {word:.60}. Remove it")
        if key.endswith("factor") and value != "0":
            raise line.error(f"{word:.60} makes a factored model, and mtfarm has only factor 0")
        feature.arguments[key] = value
    if kind == REORDERING:
        _check_reordering(feature)
    return feature


def _check_reordering(feature: Feature) -> None:
    """Accept only msd-bidirectional-fe. Its "wbe" and "phrase" kinds differ only in training."""
    kind = feature.required("type")
    if set(kind.split("-")) - {"wbe", "phrase", "allff"} != {"msd", "bidirectional", "fe"}:
        raise feature.line.error(
            f"mtfarm does not have the reordering model {kind:.60}, only msd-bidirectional-fe"
        )
