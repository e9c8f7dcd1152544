"""Reading an ARPA file, as SRILM, IRSTLM, KenLM and the CMU-Cambridge toolkit write them.

Scores are those that KenLM gives the same file. It is more lenient than KenLM where a file's
meaning is plain: a preamble, spaces for tabs, missing contexts. A missing <s> or </s> is scored as
<unk>, as after `build_binary -s`.
"""

import math
import re
from collections import deque
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.io.plurals import counted
from mtfarm.core.jit.kernels import in_threads
from mtfarm.core.lm.arpa_lines import BAD_NUMBER, FINE, Lexicon, parse_lines
from mtfarm.core.lm.arpa_words import SPECIAL_IDS, unspell
from mtfarm.core.lm.blocks import MAX_CELLS, scrambled
from mtfarm.core.lm.from_lists import Listed, build
from mtfarm.core.lm.query import BEGIN, END, SPECIALS, UNKNOWN
from mtfarm.core.lm.settings import MAX_ORDER
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.whitespace import space_separated

#: The log probability, in base 10, of unknown words in a model without <unk>. It is KenLM's.
MISSING_UNKNOWN = -100

#: Lines that a thread takes at a time.
BATCH = 1 << 15

_COUNT = re.compile(r"ngram\s+([0-9]{1,3})\s*=\s*([0-9]{1,18})")
_NOT_NGRAM = re.compile(r"\n[ \t]*[\\\n]")  # Finds a heading or a blank line, after the first.
_OTHER_FORMATS = {
    b"mmap lm ": "a KenLM binary file. Import the ARPA file that it was built from",
    b"iARPA": "in IRSTLM's intermediate format. Convert it with compile-lm --text=yes",
    b"qARPA": "in IRSTLM's quantized format. Import the ARPA file that it was made from",
    b"blmt": "an IRSTLM binary file. Convert it with compile-lm --text=yes",
}

_Batch = tuple[int, list[str], str]  # The first line's number, the lines, and the lines joined.


def import_arpa(
    path: Path, folder: Path, host: Host, *, encoding: str | None = None
) -> dict[str, Any]:
    """Write the file's model into a folder, and give its stats."""
    reader = _Reader(path, encoding)
    counts = reader.header()
    unigrams = list(reader.section(1, counts[0]))
    words, lexicon = _vocabulary(unigrams)
    sections = chain([iter(unigrams)], map(reader.section, range(2, MAX_ORDER + 1), counts[1:]))
    orders = []
    for order, batches in enumerate(sections, 1):
        parts = [Listed(np.empty((0, order), np.int32), np.empty((0, 2), np.float32))]
        parts += in_threads(partial(reader.parse, order, lexicon), batches, host)
        orders.append(Listed(*map(np.concatenate, zip(*parts, strict=True))))
    reader.close()

    warnings = _repair(orders)
    listed = sum(len(order.words) for order in orders)
    ngrams, repeats = build(orders, words, folder)
    if repeats:
        warnings.append(f"The ARPA file repeats {repeats:,} n-grams. The first of each counts.")
    return {
        "vocabulary": len(words) - len(SPECIALS),
        "ngrams": ngrams,
        "added_contexts": sum(ngrams) + repeats - listed,
        "warnings": warnings,
    }


class _Reader:
    """Reads an ARPA file section by section, and puts the line number in each error."""

    def __init__(self, path: Path, encoding: str | None) -> None:
        self._path = path
        self._lines = read_lines(path, encoding)
        self._unread: deque[str] = deque()
        self._number = 0

    def header(self) -> list[int]:
        """Skip any preamble, and give the number of n-grams of each order."""
        self._refuse_other_formats()
        while (line := self._next()) != "\\data\\":
            if line is None:
                raise InputError(f"{self._path} has no line \\data\\. Give an ARPA file.")
        counts: list[int] = []
        while (line := self._next()) and (found := _COUNT.fullmatch(line)):
            if int(found[1]) != len(counts) + 1:
                break
            counts.append(int(found[2]))
            if len(counts) > MAX_ORDER or sum(counts) > MAX_CELLS:
                raise self._error(
                    f"the limits are order {MAX_ORDER} and about a billion n-grams. "
                    "Prune the model, or lower its order"
                )
        if not counts or not line or not line.startswith("\\"):
            raise self._unexpected(f"ngram {len(counts) + 1}=<count>", line)
        self._put_back([line])
        return counts

    def section(self, order: int, count: int) -> Iterator[_Batch]:
        """An order's lines, in runs that have no blank line."""
        self._expect(f"\\{order}-grams:")
        left = count
        while left:
            if (line := self._next()) is None or line.startswith("\\"):
                raise self._error(
                    f"the {order}-grams end after {count - left:,} of the {count:,} that the "
                    "header gives. Copy the file again if it is cut short, or correct the header"
                )
            first, lines = self._number, [line, *self._take(min(left, BATCH) - 1)]
            text = "\n".join(lines) + "\n"
            if stop := _NOT_NGRAM.search(text):
                text = text[: stop.start() + 1]
                self._put_back(lines[(kept := text.count("\n")) :])
                del lines[kept:]
            left -= len(lines)
            yield first, lines, text

    def parse(self, order: int, lexicon: Lexicon, batch: _Batch) -> Listed:
        first, lines, text = batch
        rows = len(lines)
        listed = Listed(np.empty((rows, order), np.int32), np.empty((rows, 2), np.float32))
        letters = np.frombuffer(bytearray(text, "utf-8"), np.uint8)
        fault, row, field = parse_lines(letters, lexicon, *listed)
        if fault == FINE:
            return listed
        fields = space_separated(lines[row])
        if not order < len(fields) <= order + 2:
            problem = (
                f"a {order}-gram has a log probability, {counted(order, 'word')} and "
                f"perhaps a backoff, but this line has {len(fields)} fields"
            )
        elif fault == BAD_NUMBER:
            problem = f"{fields[field]!r:.40} is not a {'backoff' if field else 'log probability'}"
        else:
            problem = f"the word {fields[field]!r:.40} is not among the 1-grams"
        raise InputError(f"{self._path}, line {first + row:,}: {problem}. Correct the line.")

    def close(self) -> None:
        """Read to the very end, which is where a compressed file's checksum is."""
        self._expect("\\end\\")
        deque(self._lines, maxlen=0)

    def _expect(self, heading: str) -> None:
        if (line := self._next()) != heading:
            raise self._unexpected(heading, line)

    def _next(self) -> str | None:
        """The next line that is not blank."""
        while lines := self._take(1):
            if line := lines[0].strip(" \t"):
                return line
        return None

    def _take(self, count: int) -> list[str]:
        lines = [self._unread.popleft() for _ in range(min(count, len(self._unread)))]
        lines += islice(self._lines, count - len(lines))
        self._number += len(lines)
        return lines

    def _put_back(self, lines: list[str]) -> None:
        self._unread.extendleft(reversed(lines))
        self._number -= len(lines)

    def _refuse_other_formats(self) -> None:
        with suppress(OSError):  # `read_lines` has the message for that.
            if self._path.is_file():
                with self._path.open("rb") as file:
                    start = file.read(16).lstrip()
                for mark, description in _OTHER_FORMATS.items():
                    if start.startswith(mark):
                        raise InputError(f"{self._path} is {description}.")

    def _unexpected(self, wanted: str, line: str | None) -> InputError:
        if line is None:
            return self._error(f"the file ends before {wanted}. Copy it again")
        return self._error(
            f"{wanted} should come here, not '{line:.40}'. Check the counts in the header"
        )

    def _error(self, problem: str) -> InputError:
        return InputError(f"{self._path}, line {self._number:,}: {problem}.")


def _vocabulary(unigrams: list[_Batch]) -> tuple[list[str], Lexicon]:
    """The model's words by id, and the table from their spellings."""
    fields = (space_separated(line) for _, lines, _ in unigrams for line in lines)
    spellings = {field[1] for field in fields if len(field) > 1} - SPECIAL_IDS.keys()
    ordered = scrambled(spellings)
    ids = {spelling: number for number, spelling in enumerate(ordered, len(SPECIALS))}
    return [*SPECIALS, *map(unspell, ordered)], Lexicon.of(ids | SPECIAL_IDS)


def _repair(orders: list[Listed]) -> list[str]:
    """Add any missing <unk>, <s> or </s>, and cap probabilities at 1. Return the warnings."""
    warnings, unigrams = [], orders[0]
    if UNKNOWN not in unigrams.words:
        orders[0] = Listed(
            np.insert(unigrams.words, 0, UNKNOWN, axis=0),
            np.insert(unigrams.weights, 0, (MISSING_UNKNOWN * math.log(10), 0), axis=0),
        )
        warnings.append(
            f"The ARPA file has no <unk>, so each unknown word has a log10 probability of "
            f"{MISSING_UNKNOWN}, which swamps perplexity."
        )
    for special, column in ((BEGIN, 0), (END, -1)):
        if special not in unigrams.words:
            orders[:] = [_copy_unknown(order, special, column) for order in orders]
            warnings.append(
                f"The ARPA file has no {SPECIALS[special]}, so that is scored as <unk>."
            )
    if positive := sum(int(np.count_nonzero(order.weights[:, 0] > 0)) for order in orders):
        for order in orders:
            order.weights[:, 0] = np.minimum(order.weights[:, 0], 0)
        warnings.append(f"{positive:,} log probabilities are above 0. They count as 0.")
    return warnings


def _copy_unknown(listed: Listed, special: int, column: int) -> Listed:
    """Add a copy, with another symbol, of each n-gram that has <unk> in this column."""
    chosen = listed.words[:, column] == UNKNOWN
    copies = listed.words[chosen]
    copies[:, column] = special
    return Listed(
        np.vstack([listed.words, copies]), np.vstack([listed.weights, listed.weights[chosen]])
    )
