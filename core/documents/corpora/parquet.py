"""Reading and writing Parquet's rows as records, a batch at a time. It needs pyarrow."""

from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice
from pathlib import Path
from typing import Any

from mtfarm.core.documents.corpora.records import json_line, segment_of
from mtfarm.core.documents.corpora.segments import Columns, Segment, first_references
from mtfarm.core.errors import InputError
from mtfarm.core.text.line_files import read_chunks, writing

_READ_ROWS = 1000
_GROUP_ROWS = 10_000

#: A column with more keys than this, or values of several types, is saved as JSON text.
_MAX_FIELDS = 200
_MAX_DEPTH = 10


def read_segments(path: Path, langs: tuple[str, ...], encoding: str | None) -> Iterator[Segment]:
    """Yield the rows, without pandas's index and the columns of bytes, such as sound and images."""
    arrow = _pyarrow(path)
    next(read_chunks(path), None)  # It explains a file that is missing or may not be read.
    try:
        with arrow.parquet.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False) as file:
            fields = [own for own in file.schema_arrow if not _has_bytes(own.type)]
            names = [own.name for own in fields if not own.name.startswith("__index_level_")]
            for group in range(file.num_row_groups):
                for batch in file.iter_batches(_READ_ROWS, [group], names, use_threads=False):
                    for values in zip(*map(partial(_values, arrow), batch.columns), strict=True):
                        yield segment_of(dict(zip(batch.schema.names, values, strict=True)), langs)
    except (arrow.ArrowException, OSError, OverflowError, ValueError) as error:
        raise InputError(
            f"{path} is truncated, damaged or not a Parquet file ({error!s:.200}). Copy it again. "
            "If it is compressed, unpack it, and if it came from Git, run `git lfs pull`."
        ) from None


stream_units = partial(first_references, read_segments)


def write_records(path: Path, records: Callable[[], Iterator[Columns]]) -> None:
    """Write the records, which are read twice: first for the types of their columns."""
    arrow, kinds = _pyarrow(path), dict[str, Any]()
    for record in records():
        for key, value in record.items():
            kinds[key] = _widened(kinds.get(key), value, _MAX_DEPTH)
    types = {key: _arrow_type(arrow, kind) for key, kind in kinds.items()}
    schema, rows = arrow.schema({k: own or arrow.string() for k, own in types.items()}), records()
    with writing(path) as file, arrow.parquet.ParquetWriter(file, schema) as writer:
        while group := list(islice(rows, _GROUP_ROWS)):
            columns = {key: [row.get(key) for row in group] for key in types}
            for key in (key for key, own in types.items() if own is None):
                columns[key] = [_as_text(value) for value in columns[key]]
            try:
                writer.write_table(arrow.Table.from_pydict(columns, schema))
            except (arrow.ArrowException, UnicodeError) as error:
                raise InputError(
                    f"{path} cannot hold one of the values ({error!s:.200}). Save it as .jsonl."
                ) from None


def _pyarrow(path: Path) -> Any:
    try:
        import pyarrow.parquet
    except ImportError:
        raise InputError(
            f"{path} is Parquet, which needs the extra mtfarm[parquet]: pip install pyarrow"
        ) from None
    return pyarrow


def _has_bytes(type: Any) -> bool:
    inner = (type.field(number).type for number in range(type.num_fields))
    return any(map(_has_bytes, inner)) if type.num_fields else "binary" in str(type)


def _values(arrow: Any, column: Any) -> list[Any]:
    """Return a column's values. Times become text, since Python has no nanoseconds."""
    if (plain := _without_times(arrow, column.type)) != column.type:
        column = column.cast(plain)
    has_maps = "map<" in str(column.type)
    return list(column.to_pylist(maps_as_pydicts="lossy" if has_maps else None))


def _without_times(arrow: Any, type: Any) -> Any:
    if arrow.types.is_struct(type):
        return arrow.struct([own.with_type(_without_times(arrow, own.type)) for own in type])
    if arrow.types.is_list(type):
        return arrow.list_(type.value_field.with_type(_without_times(arrow, type.value_type)))
    return arrow.string() if arrow.types.is_temporal(type) else type


def _widened(kind: Any, value: Any, depth: int) -> Any:
    """Return the kind that holds this value too: a type, a list or dict of kinds, or `object`."""
    if value is None:
        return kind
    if isinstance(value, dict) and depth and isinstance(kind := {} if kind is None else kind, dict):
        for key, inner in value.items():
            kind[key] = _widened(kind.get(key), inner, depth - 1)
        return kind if len(kind) <= _MAX_FIELDS else object
    if isinstance(value, list) and depth and isinstance(kind := kind or [None], list):
        for inner in value:
            kind[0] = _widened(kind[0], inner, depth - 1)
        return kind
    if isinstance(value, dict | list) or (type(value) is int and abs(value) >= 2**63):
        return object
    if kind in (None, type(value)):
        return type(value)
    return float if kind in (int, float) and type(value) in (int, float) else object


def _arrow_type(arrow: Any, kind: Any) -> Any:
    """Return Arrow's type for a kind, or `None` if it has none."""
    if isinstance(kind, dict):
        fields = {key: _arrow_type(arrow, inner) for key, inner in kind.items()}
        return arrow.struct(fields) if fields and None not in fields.values() else None
    if isinstance(kind, list):
        return None if (inner := _arrow_type(arrow, kind[0])) is None else arrow.list_(inner)
    name = {None: "string", str: "string", int: "int64", float: "float64", bool: "bool"}.get(kind)
    return arrow.type_for_alias(name) if name else None


def _as_text(value: Any) -> str | None:
    return value if value is None or isinstance(value, str) else json_line(value)
