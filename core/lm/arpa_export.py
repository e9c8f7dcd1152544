"""Writing a model as an ARPA file.

N-grams are sorted as the unigrams are, which IRSTLM and Sphinx need. Batches are formatted and
compressed on threads: every compressed format here allows streams to be joined.
"""

import gzip
import io
import os
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

import numpy as np

from mtfarm.core.io.host import Host
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.lm.arpa_format import WordSlots, format_lines
from mtfarm.core.lm.arpa_words import spell
from mtfarm.core.lm.ngram_iterator import Ngrams, contexts_of, extensions, weights_of
from mtfarm.core.lm.query import CELL, EMPTY, SPECIALS, LmArrays, NgramModel
from mtfarm.core.text import compression
from mtfarm.core.text.line_files import writing


def export_arpa(
    model: NgramModel, path: Path, host: Host, respell: Callable[[str], str] = str
) -> None:
    """Write the file, compressed if its suffix says so. Each word goes through `respell`."""
    words = WordSlots.of([*SPECIALS, *map(spell, map(respell, model.words[len(SPECIALS) :]))])
    compress = partial(_compress, suffix=path.suffix.lower())

    def lines(order: int, contexts: Ngrams) -> list[bytes | memoryview]:
        return list(map(compress, _lines(model, words, order, contexts)))

    header = "".join(f"ngram {n}={count}\n" for n, count in enumerate(model.counts, 1))
    with writing(path) as file:
        file.write(compress(f"\\data\\\n{header}".encode()))
        for order in range(1, model.order + 1):
            file.write(compress(f"\n\\{order}-grams:\n".encode()))
            for pieces in in_threads(partial(lines, order), contexts_of(model, order), host):
                file.writelines(pieces)
                _write_behind(file)
        file.write(compress(b"\n\\end\\\n"))


def load_kernels() -> None:
    """Load the export's kernels in advance, by formatting a dummy model."""
    cells = np.array([(~0, 0, EMPTY), (0, 0, EMPTY), (~0, 0, EMPTY)], CELL)
    model = NgramModel(Path(), LmArrays(cells, EMPTY), (1,))
    list(_lines(model, WordSlots.of([""]), 1, next(contexts_of(model, 1))))


def _lines(
    model: NgramModel, words: WordSlots, order: int, contexts: Ngrams
) -> Iterator[memoryview]:
    for ngrams in extensions(model, contexts, order):
        yield from format_lines(ngrams, order, weights_of(model, ngrams, order), words)


def _write_behind(file: BinaryIO) -> None:
    """Ask the OS to start flushing the file, and to drop its pages from the page cache."""
    if hasattr(os, "posix_fadvise"):
        with suppress(OSError):
            os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def _compress(data: bytes | memoryview, suffix: str) -> bytes | memoryview:
    if suffix not in compression.SUFFIXES:
        return data
    if suffix == ".gz":  # The usual level takes several times as long as all the rest.
        return gzip.compress(data, 1, mtime=0)
    with compression.compressing(buffer := io.BytesIO(), suffix) as stream:
        stream.write(data)
    return buffer.getvalue()
