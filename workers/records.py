"""Stored files with a JSON value on each line, and stored arrays."""

import json
from collections.abc import Iterable, Iterator
from typing import TYPE_CHECKING, Any

from mtfarm.db.store import Blob, Store
from mtfarm.workers.context import Context

if TYPE_CHECKING:
    from numpy.typing import NDArray


def keep_records(context: Context, name: str, records: Iterable[Any]) -> Blob:
    with (context.scratch / name).open("wb") as file:
        file.writelines(
            f"{json.dumps(record, ensure_ascii=False)}\n".encode() for record in records
        )
    return context.keep(context.scratch / name)


def read_records(store: Store, blob: Blob) -> Iterator[Any]:
    with store.fetch(blob).open("rb") as file:
        yield from map(json.loads, file)


def keep_array(context: Context, name: str, array: "NDArray[Any]") -> Blob:
    import numpy as np

    np.save(file := context.scratch / f"{name}.npy", array)
    return context.keep(file)


def read_array(store: Store, blob: Blob) -> "NDArray[Any]":
    import numpy as np

    array: NDArray[Any] = np.load(store.fetch(blob), allow_pickle=False)
    return array
