"""The rows that describe finished products, so that a person can query them with SQL."""

from collections.abc import Callable, Iterator
from typing import Any

import sqlalchemy as sa

from mtfarm.db import tables
from mtfarm.db.store import blobs_in

Json = dict[str, Any]
Rows = Iterator[tuple[sa.Table, Json]]


def record(
    connection: sa.Connection, job_id: str, product: str, params: Json, result: Json, stats: Json
) -> None:
    """Write a finished job's rows, in place of any from an earlier result."""
    rows = list(_ROWS[product](params, result, stats))
    for table in {table for table, _ in rows}:
        connection.execute(table.delete().where(table.c.job_id == job_id))
    for table, row in rows:
        connection.execute(table.insert(), {"job_id": job_id, **row})


def _side(text: Json) -> Json:
    shared = {key: text[key] for key in ("tokenized", "lowercase", "lines")}
    return {**shared, "source_lang": text["lang"], "source_words": text["words"]}


def _text(params: Json, text: Json, stats: Json) -> Rows:
    yield tables.corpora, _side(text)
    yield from _selection(params, text, stats)


def _corpus(params: Json, corpus: Json, stats: Json) -> Rows:
    source, target, *_ = corpus["sides"]
    row = _side(source) | {"target_lang": target["lang"], "target_words": target["words"]}
    yield tables.corpora, row
    yield from _selection(params, corpus, stats)


def _selection(params: Json, result: Json, stats: Json) -> Rows:
    if selection := result.get("selection"):
        row = {"pool_id": params["pool"]["$job"], "method": selection["method"]}
        row |= {"lines": stats["lines"], "line_numbers": selection["line_numbers"]["path"]}
        yield tables.selections, row


def _system(params: Json, system: Json, stats: Json) -> Rows:
    row = {key: system["convention"][key] for key in ("source_lang", "target_lang")}
    row |= {"engine": system["engine"], "bytes": _bytes(system)}
    yield tables.models, row | {"dev_bleu": stats.get("dev_bleu")}


def _alignment(params: Json, alignment: Json, stats: Json) -> Rows:
    source, target = alignment["texts"]
    row = {"source_lang": source["lang"], "target_lang": target["lang"]}
    yield tables.models, row | {"engine": "alignment", "bytes": _bytes(alignment["links"])}


def _lm(params: Json, lm: Json, stats: Json) -> Rows:
    row = {"engine": lm["engine"], "source_lang": lm["words"]["lang"]}
    yield tables.models, row | {"bytes": _bytes(lm)}


def _bytes(result: Any) -> int:
    return sum(blob["size"] for blob in blobs_in(result))


def _translation(params: Json, translation: Json, stats: Json) -> Rows:
    row = {"system_id": params["system"]["$job"], "source_id": params["source"]["$job"]}
    yield tables.translations, row | {"lines": stats["lines"], "failures": stats["failures"]}
    if params["nbest"] > 1:
        yield tables.nbest_lists, row | {"size": params["nbest"], "hypotheses": stats["hypotheses"]}


def _evaluation(params: Json, evaluation: Json, stats: Json) -> Rows:
    for position, system in enumerate(params["systems"]):
        row = {"position": position, "system_id": system["$job"]}
        row["corpus_id"] = params["corpus"]["$job"]
        for metric, score in evaluation["systems"][position]["scores"].items():
            measured = {key: score[key] for key in ("score", "p_value", "signature")}
            yield tables.evaluations, {**row, **measured, "metric": metric}


_ROWS: dict[str, Callable[[Json, Json, Json], Rows]] = {
    "text": _text,
    "corpus": _corpus,
    "alignment": _alignment,
    "lm": _lm,
    "system": _system,
    "translation": _translation,
    "evaluation": _evaluation,
}
