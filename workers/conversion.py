"""Converting models from and to other tools' files, in a process of its own beside a client.

That keeps Numba out of the client, a user's paths away from workers, and text forms of models out
of the store. `client/files/conversions.py` starts it, and sends it a byte once the order is in a
file. In that file it leaves the `result` or the `error`. It sends a byte back if it has to compile.
The paths that an export writes are drafts, which the client then puts in place.
"""

import gc
import json
import os
import sys
import tempfile
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, cast

from mtfarm.core.combine.settings import SECOND_NBEST
from mtfarm.core.errors import InputError
from mtfarm.core.io.graphviz import is_graphviz
from mtfarm.core.io.host import Host
from mtfarm.core.jit import status
from mtfarm.core.systems import system_of
from mtfarm.core.systems.confusion import ConfusionSystem
from mtfarm.core.systems.hiero import HieroSystem
from mtfarm.core.systems.language_models import JointLm, lm_of
from mtfarm.core.systems.phrase import PhraseSystem
from mtfarm.core.systems.runtime import Runtime
from mtfarm.core.systems.table import TableSystem
from mtfarm.core.text.convention import BOUNDARIES
from mtfarm.core.text.line_files import write_lines
from mtfarm.db.store import Store
from mtfarm.workers.job import Json

if TYPE_CHECKING:
    from mtfarm.core.phrase.table import PhraseTable
    from mtfarm.core.text.segments import Sentence


def import_arpa(store: Store, path: str, encoding: str | None) -> Json:
    """`foreign` says that its punctuation shows it not to be of mtfarm's raw text."""
    from mtfarm.core.lm import arpa_import
    from mtfarm.core.lm.query import NgramModel
    from mtfarm.core.text.tokenizer import JOINER

    with tempfile.TemporaryDirectory() as folder:
        stats = arpa_import.import_arpa(Path(path), Path(folder), Host(), encoding=encoding)
        words = NgramModel.load(Path(folder)).words
        foreign = "." in words and not any(JOINER in word for word in words)
        return {"files": store.put_by_content(Path(folder)), "stats": stats, "foreign": foreign}


def import_tables(
    store: Store,
    phrases: str,
    reordering: str | None,
    scores: int,
    max_phrase_length: int,
    encoding: str | None,
) -> Json:
    from mtfarm.core.phrase import moses_tables

    with tempfile.TemporaryDirectory() as folder:
        table = moses_tables.import_tables(
            Path(phrases),
            Path(reordering) if reordering else None,
            Path(folder),
            scores=scores,
            max_phrase_length=max_phrase_length,
            encoding=encoding,
        )
        return _stored_table(store, Path(folder), table)


def import_grammar(store: Store, path: str, encoding: str | None) -> Json:
    from mtfarm.core.hiero import grammar_file

    with tempfile.TemporaryDirectory() as folder:
        table = grammar_file.import_grammar(Path(path), Path(folder), encoding)
        return _stored_table(store, Path(folder), table)


def _stored_table(store: Store, folder: Path, table: "PhraseTable") -> Json:
    stored = {"files": store.put_by_content(folder), "boundaries": BOUNDARIES}
    return {"table": stored, "stats": {"entries": len(table)}, "scores": len(table.score_names)}


def import_pretrained(store: Store, folder: str, langs: list[str], prefix: str) -> Json:
    from mtfarm.core.neural.pretrained import importing

    with tempfile.TemporaryDirectory() as scratch:
        try:
            stats = importing.import_pretrained(
                Path(folder), Path(scratch), (langs[0], langs[1]), prefix
            )
        except Exception as error:  # Transformers has many ways to refuse a damaged model.
            ours = isinstance(error, InputError)
            cause = error if ours else f"{type(error).__name__}: {error!s:.500}"
            raise InputError(f"{folder} cannot be imported. {cause}") from None
        return {"files": store.put_by_content(Path(scratch)), "stats": stats}


def export_arpa(store: Store, lm: Json, path: str, respell: Callable[[str], str] = str) -> None:
    from mtfarm.core.lm import arpa_export
    from mtfarm.core.lm.query import NgramModel

    model = NgramModel.load(store.fetch_folder(lm["files"]))
    arpa_export.export_arpa(model, Path(path), Host(), respell)


def export_moses(store: Store, system: Json, folder: str) -> None:
    from mtfarm.core.phrase.moses_export import moses_spelling
    from mtfarm.core.phrase.settings import lm_features
    from mtfarm.core.phrase.table import PhraseTable

    if any(isinstance(lm_of(lm), JointLm) for lm in system["lms"]):
        raise InputError("Moses cannot load mtfarm's joint model. Leave format= out.")
    names = [f"{name}.arpa.gz" for name in lm_features(len(system["lms"]))]
    for lm, name in zip(system["lms"], names, strict=True):
        export_arpa(store, lm, str(Path(folder, name)), moses_spelling)
    table = PhraseTable.load(store.fetch_folder(system["files"]))
    cast(TableSystem, system_of(system)).export_moses(table, names, Path(folder))


def export_tokens(store: Store, alignment: Json, paths: list[str]) -> None:
    for side, path in enumerate(paths):
        write_lines(path, _aligned_tokens(store, alignment, side, 0, None))


def _aligned_tokens(
    store: Store, alignment: Json, side: int, start: int, end: int | None
) -> Iterator[str]:
    """Yield these lines of one side, as the tokens that the alignment's links count."""
    from mtfarm.core.text.token_ids import readable_side
    from mtfarm.workers.kinds.data.tokens import convention_of, load_sides
    from mtfarm.workers.texts import read_text

    source, target = (islice(read_text(store, text), start, end) for text in alignment["texts"])
    encoded = load_sides(store, alignment)[side]
    encoded = replace(encoded, starts=encoded.starts[start : end and end + 1])
    return readable_side(source, target, convention_of(alignment["texts"]), side, encoded)


def export_links(store: Store, alignment: Json, line: int, path: str) -> None:
    from mtfarm.core.align.drawing import draw_links
    from mtfarm.core.text.whitespace import space_separated
    from mtfarm.workers.kinds.align.words import load_links

    (source,), (target,) = (_aligned_tokens(store, alignment, n, line - 1, line) for n in (0, 1))
    (links,) = load_links(store, alignment)[line - 1 : line]
    write_lines(path, draw_links(space_separated(source), space_separated(target), links))


def export_lattice(
    store: Store, system: Json, line: str, path: str, margin: float, symbols: str | None = None
) -> None:
    decoder = PhraseSystem(system).load(Runtime(store, Host()))
    sentence = _one_sentence("lattice", line, system, decoder.fits)
    lattice = decoder.lattice(sentence.text, margin=margin, pairs=sentence.pairs)
    if not system["convention"]["tokenized"]:
        lattice = lattice.unmasked(sentence.spans)
    write_lines(path, lattice.graphviz() if is_graphviz(Path(path)) else lattice.openfst())
    if symbols:
        write_lines(symbols, lattice.symbols())


def export_tree(store: Store, system: Json, line: str, path: str) -> None:
    from mtfarm.core.hiero.drawing import graphviz, indented

    decoder = HieroSystem(system).load(Runtime(store, Host()))
    sentence = _one_sentence("tree", line, system, decoder.fits)
    tree = decoder.tree(sentence.text, sentence.pairs, sentence.spans)
    write_lines(path, graphviz(tree) if is_graphviz(Path(path)) else indented(tree))


def _one_sentence(what: str, line: str, system: Json, fits: Callable[[str], bool]) -> "Sentence":
    from mtfarm.core.text.segments import Sentence, segment

    parts = segment(line, system_of(system).rules, fits)
    if len(sentences := [part for part in parts if isinstance(part, Sentence)]) != 1:
        raise InputError(f"A {what} is of one sentence, and {line!r:.80} has {len(sentences)}.")
    return sentences[0]


def export_network(store: Store, system: Json, line: str, texts: list[str], path: str) -> None:
    from mtfarm.core.combine.drawing import draw_network
    from mtfarm.core.combine.tokens import Wording

    combiner = ConfusionSystem(system).load(Runtime(store, Host()))
    if not (wording := Wording(texts, combiner.form)).fits:
        raise InputError(f"{line!r:.80} has no network: its translations are blank or too long.")
    write_lines(path, draw_network(combiner.decode(line, wording, SECOND_NBEST)))


def main(name: str, file: Path, line: int) -> None:
    """Run the function of this module that has that name."""

    def tell_once(_: bool) -> None:
        status.listeners.remove(tell_once)
        os.write(line, b"!")

    status.listeners.append(tell_once)
    conversion = globals()[name]
    if conversion is export_arpa:
        from mtfarm.core.lm.arpa_export import load_kernels

        load_kernels()
    if not os.read(line, 1):  # The client is gone.
        return
    order = json.loads(file.read_bytes())
    try:
        store = Store(order["store"], Path(order["cache"]), order["cache_bytes"])
        answer = {"result": conversion(store, **order["arguments"])}
    except (InputError, OSError) as error:
        answer = {"error": str(error), "bad_input": isinstance(error, InputError)}
    file.write_text(json.dumps(answer))


if __name__ == "__main__":
    with suppress(KeyboardInterrupt):
        main(sys.argv[1], Path(sys.argv[2]), int(sys.argv[3]))
    gc.freeze()  # Collecting Numba's objects would only delay the exit.
