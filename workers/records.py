"""Stored files with a JSON value on each line."""

import json
from collections.abc import Iterable, Iterator
from typing import Any

from mtfarm.db.store import Blob, Store
from mtfarm.workers.context import Context


def keep_records(context: Context, name: str, records: Iterable[Any]) -> Blob:
    with (context.scratch / name).open("wb") as file:
        file.writelines(
            f"{json.dumps(record, ensure_ascii=False)}\n".encode() for record in records
        )
    return context.keep(context.scratch / name)


def read_records(store: Store, blob: Blob) -> Iterator[Any]:
    with store.fetch(blob).open("rb") as file:
        yield from map(json.loads, file)
