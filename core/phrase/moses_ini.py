"""The phrase-based model that a `moses.ini` describes: its files, weights and search.

This module imports neither NumPy nor Numba, so that a client can read the file and upload those
that it names.
"""

import math
import os
import re
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.phrase.moses_sections import (
    LMS,
    OFF,
    PLAIN_FEATURES,
    REORDERING,
    TABLE,
    Feature,
    Line,
    Sections,
    check_options,
    read_features,
    read_sections,
)
from mtfarm.core.phrase.settings import (
    MAX_DISTORTION,
    REORDERING_FEATURES,
    SearchSettings,
    lm_features,
    table_features,
)
from mtfarm.core.text.line_files import read_lines

#: Moses looks up no longer source phrase unless it is told to.
DEFAULT_PHRASE_LENGTH = 20

_BINARY_LMS = (b"mmap lm ", b"blmt", b"Qblmt", b"SRILM_BINARY")
_ARPA_COUNT = re.compile(r"\s*ngram\s+([0-9]{1,3})\s*=")
_UNLIMITED = 100_000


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


def read_ini(path: str | os.PathLike[str], encoding: str | None = None) -> MosesModel:
    """Read and check a `moses.ini`. Relative paths in it start from its folder."""
    path = Path(path).expanduser()
    sections = read_sections(path, encoding)
    if not sections["feature"]:
        raise InputError(
            f"{path} has no [feature] section. If it is in Moses's format from before 2013, "
            "convert it with Moses's scripts/training/convert-moses-ini-to-v2.perl."
        )
    check_options(sections)
    features = read_features(sections["feature"])
    by_kind = {feature.kind: feature for feature in features}
    if TABLE not in by_kind:
        raise InputError(f"{path} has no phrase table. Name one with {TABLE} under [feature].")
    table, lms = by_kind[TABLE], [feature for feature in features if feature.kind in LMS]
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


def _file(feature: Feature, folder: Path) -> Path:
    path = folder / feature.required("path")
    for candidate in (path, Path(f"{path}.gz")):
        if os.path.isfile(candidate):  # noqa: PTH113 (It takes any error for a missing file.)
            return candidate
    raise feature.line.error(
        f"{path} is not a file. Correct the path: a relative one starts from the folder of the ini"
    )


def _arpa_file(lm: Feature, folder: Path, encoding: str | None) -> Path:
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


def _weights(features: list[Feature], lines: list[Line], scores: int) -> dict[str, float]:
    """Read the `[weight]` lines under our feature names. As in Moses, a missing weight is 1."""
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


def _numbers(line: Line | None, size: int) -> list[float]:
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


def _option(sections: Sections, name: str, low: int, high: int, default: int) -> int:
    if not sections[name]:
        return default
    line = sections[name][0]
    return line.integer(f"[{name}]", " ".join(value.text for value in sections[name]), low, high)


def _distortion_limit(sections: Sections) -> int:
    return _option(sections, "distortion-limit", -1, MAX_DISTORTION, -1)


def _search(sections: Sections, table: Feature) -> SearchSettings:
    """Convert Moses's search options. Its 0 means no limit, and its stack only widens our beam."""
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


def _warnings(sections: Sections, features: list[Feature]) -> tuple[str, ...]:
    warnings = []
    if len(sections["input-factors"]) > 1:
        warnings.append("The model uses only words. Give it text without the other factors.")
    if _distortion_limit(sections) < 0:
        warnings.append(f"The model has no distortion limit, and gets one of {MAX_DISTORTION}.")
    for kind, arguments, _ in features:
        if kind in ("SRILM", "IRSTLM"):
            warnings.append(f"{arguments['name']} scores unknown words as KenLM does, not {kind}.")
        if arguments.get("tuneable", "").lower() in OFF and kind != "UnknownWordPenalty":
            warnings.append(f"Tuning will change {arguments['name']}, despite tuneable=false.")
    return tuple(warnings)
