"""Reading and writing n-best lists in Moses's format, which most decoders can write.

    line from 0 ||| text ||| features ||| score [||| segmentation] [||| links]

A feature is a label and its values: `lm= -4.2`, or in the old style `lm: -4.2`, or `lm=-4.2`. A
label with several values, such as `tm`, gives the names `tm_0`, `tm_1` and so on. The marks of
phrases that Moses can put in the text, such as `|0-1|`, are dropped.
"""

import math
import os
import re
from collections.abc import Iterable, Iterator

from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.translate.engine import Hypothesis

#: Lists are kept and tuned as dense tables.
MAX_FEATURES = 300

_FORM = "Each line must read `line from 0 ||| text ||| name= value … ||| score`."
_START = re.compile(r"\s*\d+\s*\|\|\|.*\|\|\|")
_UNLABELLED = "feature"
_NUMBER = re.compile(r"[-+]?(?:(?:\d++\.?\d*+|\.\d++)(?:e[-+]?\d++)?|inf|infinity|nan)", re.I)
_LINK = re.compile(r"(\d{1,9})-(\d{1,9})")
_SEGMENT = re.compile(r" \|\d+-\d+(?:,[^|]{0,999})?\|(?= |$)")
_ESCAPED_BARS = re.compile("(?:&#124;){3,}")


def read_nbest(
    path: str | os.PathLike[str], encoding: str | None = None
) -> Iterator[list[Hypothesis]]:
    return parse_nbest(read_lines(path, encoding), str(path))


def is_nbest(lines: Iterable[str]) -> bool:
    """Whether the first line that is not blank starts with a number and the separator."""
    return bool(_START.match(next(filter(str.strip, lines), "")))


def parse_nbest(lines: Iterable[str], path: str) -> Iterator[list[Hypothesis]]:
    """Stream the list of each source line in turn, with its hypotheses in the file's order."""
    hypotheses: list[Hypothesis] = []
    current, names = 0, set[str]()
    for place, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            number, hypothesis = _parse(line)
            names.update(hypothesis.features)
            if len(names) > MAX_FEATURES:
                raise InputError(
                    f"there are over {MAX_FEATURES} features. Leave the sparse ones out."
                )
            if hypotheses and number == current + 1:
                yield hypotheses
                hypotheses, current = [], number
            if number != current:
                due = f"{current} or {current + 1}" if hypotheses else "0"
                raise InputError(
                    f"this is for line {number}, where {due} is due. "
                    "Give every source line a list, in order and numbered from 0."
                )
        except InputError as error:
            raise InputError(f"{path}, line {place:,}: {error}") from None
        hypotheses.append(hypothesis)
    if not hypotheses:
        raise InputError(f"{path} holds no hypotheses. {_FORM}")
    yield hypotheses


def format_nbest(lists: Iterable[Iterable[Hypothesis]], *, links: bool) -> Iterator[str]:
    """Yield a line for each hypothesis. With `links`, a fifth field has its word links."""
    for number, hypotheses in enumerate(lists):
        for hypothesis in hypotheses:
            # A line that was copied or remembered has no features, and needs no links.
            if links and hypothesis.links is None and hypothesis.features:
                raise InputError(
                    f"Line {number + 1:,} has no links. Statistical systems give them, and so "
                    "does a neural system with attention if nbest= is 2 or more."
                )
            # Bars that would read as the format's separator take Moses's own escape.
            text = re.sub(r"\|{3,}", lambda bars: "&#124;" * len(bars[0]), hypothesis.text)
            values = " ".join(f"{name}= {value:.7g}" for name, value in hypothesis.features.items())
            line = f"{number} ||| {text} ||| {values} ||| {hypothesis.score:.8g}"
            pairs = "".join(f" {i}-{j}" for i, j in hypothesis.links or ())
            yield f"{line} |||{pairs}" if links else line


def _parse(line: str) -> tuple[int, Hypothesis]:
    """Parse a line. The score is the last field that is one number, so the text may hold `|||`."""
    fields = line.split("|||")
    number = fields[0].strip()
    if not number.isdecimal() or len(number) > 18:
        raise InputError(f"{number!r:.40} is not a line number. {_FORM}")
    last = max((n for n in range(3, len(fields)) if _is_number(fields[n].strip())), default=0)
    if not last:
        raise InputError(f"it lacks its features, or a score that is one number. {_FORM}")
    text = "|||".join(fields[1 : last - 1]).strip(" \t")
    text = _SEGMENT.sub("", text)
    text = _ESCAPED_BARS.sub(lambda bars: bars[0].replace("&#124;", "|"), text)
    links = _links(fields[-1]) if last < len(fields) - 1 else None
    return int(number), Hypothesis(text, _finite(fields[last]), _features(fields[last - 1]), links)


def _features(field: str) -> dict[str, float]:
    groups: dict[str, list[float]] = {}
    label = _UNLABELLED
    for item in field.split():
        if item[-1] in "=:":
            label = item[:-1]
            continue
        if "=" in item:
            label, _, item = item.rpartition("=")
        groups.setdefault(label, []).append(_finite(item))
    return {
        f"{label}_{index}" if len(values) > 1 else label: value
        for label, values in groups.items()
        for index, value in enumerate(values)
    }


def _links(field: str) -> list[tuple[int, int]] | None:
    """Parse word links, or return None for any other field, such as a segmentation."""
    links = [(int(link[1]), int(link[2])) for link in map(_LINK.fullmatch, field.split()) if link]
    return links if links and len(links) == len(field.split()) else None


def _is_number(text: str) -> bool:
    return bool(_NUMBER.fullmatch(text))


def _finite(text: str) -> float:
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise InputError(f"{text.strip()!r:.40} is not a finite number. {_FORM}")
