"""A corpus's other columns, such as its document ids, which are stored beside its sides.

A result's `columns` are chunks as a text has them, with a JSON object on each line. A chunk without
a `file` stands for that many `lines` without values. A corpus that has no columns lacks the key.
"""

import json
from collections.abc import Iterator, Sequence
from itertools import repeat

from mtfarm.db.store import Store
from mtfarm.workers.job import Json
from mtfarm.workers.texts import read_chunk

BLANK = "{}"

_decode = json.JSONDecoder(parse_constant=lambda _: None).decode


def with_columns(chunks: Sequence[Json]) -> Json:
    """Return what these columns add to a result."""
    return {"columns": list(chunks)} if any("file" in chunk for chunk in chunks) else {}


def column_chunks(result: Json) -> list[Json]:
    """Return the chunks that cover a corpus's or a text's lines, even if it has no columns."""
    return list(result.get("columns", [{"lines": result.get("sides", [result])[0]["lines"]}]))


def column_lines(store: Store, chunks: Sequence[Json]) -> Iterator[str]:
    for chunk in chunks:
        yield from read_chunk(store, chunk) if "file" in chunk else repeat(BLANK, chunk["lines"])


def read_columns(store: Store, chunks: Sequence[Json]) -> Iterator[Json]:
    return map(_decode, column_lines(store, chunks))
