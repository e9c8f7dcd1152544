"""Writing a phrase-based model as a folder that Moses loads."""

import gzip
from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.lm.arpa_words import Spellings, spell
from mtfarm.core.phrase.moses_ini import DEFAULT_PHRASE_LENGTH
from mtfarm.core.phrase.moses_lines import Layout, spell_lines
from mtfarm.core.phrase.moses_sections import PLAIN_FEATURES, REORDERING, TABLE
from mtfarm.core.phrase.settings import REORDERING_FEATURES, SearchSettings, lm_features
from mtfarm.core.phrase.table import PhraseTable, TableArrays
from mtfarm.core.text.line_files import write_lines, writing

PHRASE_TABLE, REORDERING_TABLE = "phrase-table.gz", "reordering-table.gz"

_BATCH_ENTRIES = 1 << 15

#: A feature's line, its name in Moses, and our names for its values.
Feature = tuple[str, str, Sequence[str]]


def export_model(
    table: PhraseTable,
    weights: Mapping[str, float],
    search: SearchSettings,
    lms: Sequence[str],
    folder: Path,
) -> None:
    """Write the text tables and a `moses.ini`, whose paths are relative to the folder.

    `lms` are the names of the ARPA files, in order. The caller writes those, from words that
    have been through `moses_spelling`. Target words are spelled as they will be there.
    """
    options = {
        "input-factors": 0,
        "mapping": "0 T 0",
        "distortion-limit": search.distortion_limit,
        "max-phrase-length": max(table.longest_source, DEFAULT_PHRASE_LENGTH),
        "search-algorithm": 1,
        "cube-pruning-pop-limit": search.beam,
    }
    ini = list(ini_lines(options, list(_features(table, search, lms)), weights))
    arrays = table.arrays
    source = Spellings.of([moses_spelling(word) for word in table.source_words])
    target = Spellings.of([spell(moses_spelling(word)) for word in table.target_words])
    links, scores = Spellings.of(list(_link_fields(arrays))), len(table.score_names)
    layout = Layout(source, target, links, arrays.link_patterns, scores)
    _write_table(folder / PHRASE_TABLE, arrays, layout)
    if table.has_reordering:
        rows = Spellings.of(list(_reordering_fields(arrays)))
        layout = Layout(source, target, rows, arrays.reordering_rows, 0)
        _write_table(folder / REORDERING_TABLE, arrays, layout)
    write_lines(folder / "moses.ini", ini)


def moses_spelling(word: str) -> str:
    """Escape whatever Moses would read as a factor separator or a nonterminal."""
    word = word.replace("|", "&#124;")
    if word.startswith("[") and word.endswith("]"):
        return word.replace("[", "&#91;").replace("]", "&#93;")
    return word


def _write_table(path: Path, arrays: TableArrays, layout: Layout) -> None:
    """Write a gzipped text table. Each batch is a gzip member, so that threads can compress it."""
    entries = len(arrays.scores)

    def compress(first: int) -> bytes:
        lines = spell_lines(arrays, layout, first, min(first + _BATCH_ENTRIES, entries))
        return gzip.compress(lines.data, 1, mtime=0) if len(lines) else b""

    with writing(path) as file:
        file.writelines(in_threads(compress, range(0, entries, _BATCH_ENTRIES), Host()))


def _link_fields(arrays: TableArrays) -> Iterator[str]:
    for start, end in pairwise(arrays.link_starts.tolist()):
        yield "|||" + "".join(f" {i}-{j}" for i, j in arrays.links[start:end].tolist())


def _reordering_fields(arrays: TableArrays) -> Iterator[str]:
    for row in np.exp(arrays.reordering, dtype=np.float64).tolist():
        yield "" if row == [1.0] * 6 else " ".join(f"{probability:.6g}" for probability in row)


def ini_lines(
    options: Mapping[str, object], features: Sequence[Feature], weights: Mapping[str, float]
) -> Iterator[str]:
    written = {name for _, _, names in features for name in names}
    if lost := [name for name, weight in weights.items() if weight and name not in written]:
        raise InputError(
            f"This system has features that Moses lacks: {', '.join(lost)}. "
            "Save it in mtfarm's format, or train it without them."
        )
    yield "# Moses reads these paths from its working directory: run `moses -f moses.ini` here."
    for option, value in options.items():
        yield from ("", f"[{option}]", *str(value).split("\n"))
    yield from ("", "[feature]", *(line for line, _, _ in features), "", "[weight]")
    for _, label, names in features:
        yield f"{label}= " + " ".join(str(float(weights.get(name, 0))) for name in names)


def lm_lines(lms: Sequence[str]) -> Iterator[Feature]:
    for number, (path, name) in enumerate(zip(lms, lm_features(len(lms)), strict=True)):
        yield f"KENLM name=LM{number} factor=0 path={path}", f"LM{number}", [name]


def _features(table: PhraseTable, search: SearchSettings, lms: Sequence[str]) -> Iterator[Feature]:
    for kind, name in PLAIN_FEATURES.items():
        yield kind, f"{kind}0", [name]
    factors = "input-factor=0 output-factor=0"
    yield (
        f"{TABLE} name=TranslationModel0 num-features={len(table.score_names)} {factors} "
        f"table-limit={search.table_limit} path={PHRASE_TABLE}",
        "TranslationModel0",
        table.score_names,
    )
    if table.has_reordering:
        yield (
            f"{REORDERING} num-features=6 type=wbe-msd-bidirectional-fe-allff {factors} "
            f"path={REORDERING_TABLE}",
            f"{REORDERING}0",
            REORDERING_FEATURES,
        )
    yield from lm_lines(lms)
