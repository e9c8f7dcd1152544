"""Preparing neural training data in shards, on a farm."""

from collections import Counter

import pytest
import toy_text

import mtfarm
from mtfarm.core.io.host import Host
from mtfarm.core.neural.data import prepare
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.line_files import write_lines
from mtfarm.workers.kinds.nmt.preparation import PrepareNmt
from mtfarm.workers.kinds.systems.options import count_trained_on

# Four shards, whose ends are not those of the stored chunks.
PAIRS = [
    ("", target) if n % 5000 == 0 else (f"Anna {source}", f"Anna {target}")
    for n, (source, target) in enumerate(toy_text.pairs(20_500))
] + [("Nimm 2 mit. Geh.", "Take 2 along. Go.")]


def add(farm, folder, pairs):
    paths = folder / "de", folder / "en"
    for path, lines in zip(paths, zip(*pairs, strict=True), strict=True):
        write_lines(path, lines)
    return farm.add_corpus(*paths, langs=("de", "en"))


def prepared(farm, corpus, init=None):
    job = PrepareNmt(corpus._ref, None, init and init._ref, "pieces")
    return mtfarm.Handle._ask(farm._session, job, "data").wait()


def contents(folder):
    return {file.name: file.read_bytes() for file in folder.iterdir()}


def files_of(farm, handle):
    return contents(farm._session.store.fetch_folder(handle._result["files"]))


def in_one_process(folder, init=None):
    convention = Convention("de", "en")
    stats = prepare(lambda: PAIRS, convention, folder, vocabulary_size=None, init=init, host=Host())
    return stats, contents(folder)


def test_shards_give_what_one_process_does_and_are_made_again_after_gc(farm, tmp_path, run):
    data = prepared(farm, corpus := add(farm, tmp_path, PAIRS))
    stats, files = in_one_process(tmp_path / "alone")
    assert (data.stats, files_of(farm, data)) == (stats, files)
    assert (stats["pairs"], stats["empty"]) == (len(PAIRS) - 5 + 1, 5)
    assert stats["copying_pairs"] > 800
    kinds = Counter(step["kind"] for step in data.lineage())
    assert kinds["clean_nmt_shard"] == kinds["encode_nmt_shard"] == 4
    lines = [PAIRS[1][0], PAIRS[-1][0], "Nie gesehen"]
    assert count_trained_on(farm._session.store, data._result["seen"], lines) == 2

    run("gc", "--home", tmp_path / "home", "--days=0")
    assert not any((tmp_path / "home/store/jobs").iterdir())
    again = prepared(farm, corpus)
    assert (again.stats, files_of(farm, again)) == (stats, files)


def test_fine_tuning_on_shards_keeps_the_vocabulary_and_what_was_seen(trained, tmp_path):
    toy, store = trained.get("toy"), trained._session.store
    data = prepared(trained, add(trained, tmp_path, PAIRS), toy)
    model = store.fetch_folder(toy._result["files"])
    stats, files = in_one_process(tmp_path / "alone", model)
    assert (data.stats, files_of(trained, data)) == (stats, files)
    assert files["sentencepiece.model"] == (model / "sentencepiece.model").read_bytes()
    lines = [toy_text.pairs(1)[0][0], PAIRS[-1][0]]
    assert count_trained_on(store, data._result["seen"], lines) == 2


def test_shards_with_nothing_to_train_on_are_refused(trained, tmp_path):
    with pytest.raises(mtfarm.InputError, match="5,001 have an empty side"):
        prepared(trained, add(trained, tmp_path, [("***", "stars")] * 5001))
