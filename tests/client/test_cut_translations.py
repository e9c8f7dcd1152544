"""The user is told of translations that a neural model's length limit cut off."""

import json

import pytest

import mtfarm
from mtfarm.core.neural.stored_vocabulary import load_pieces
from mtfarm.workers.kinds.systems.imported import rebuilt

SHORT, LONG = "rot hund", "klein alt vogel blau katze haus"

pytestmark = pytest.mark.filterwarnings(
    "ignore:.*(cut off|ended no translation|No translation of the dev)"
)


@pytest.fixture(scope="module")
def limited(trained, tmp_path_factory):
    """The toy system, with room for the translation of `SHORT` and one piece more."""
    store, tree = trained._session.store, trained.get("toy")._result
    model, folder = store.fetch_folder(tree["files"]), tmp_path_factory.mktemp("limited")
    for file in model.iterdir():
        (folder / file.name).write_bytes(file.read_bytes())
    config = json.loads((model / "config.json").read_text())
    config["max_target_pieces"] = len(load_pieces(model).encode_target("red dog")) + 1
    (folder / "config.json").write_text(json.dumps(config))
    files = store.put_by_content(folder, sorted(folder.iterdir()))
    return mtfarm.System._ask(trained._session, rebuilt(tree | {"files": files}), "limited")


def cut_in_review(translation):
    return [doubt.line for doubt in translation.review if "cut off" in doubt.reason]


def test_cut_lines_are_counted_and_reviewed_even_when_reused(trained, limited):
    with pytest.warns(UserWarning, match="2 of 3 translations were cut off"):
        first = trained.translate(limited, [LONG, SHORT, LONG]).wait()
    assert sorted(cut_in_review(first)) == [1, 3]
    with pytest.warns(UserWarning, match="1 of 3 translations were cut off"):
        again = trained.translate(limited, [SHORT, "", LONG]).wait()
    assert (again.stats["cut"], cut_in_review(again)) == (1, [3])
    assert trained.translate(limited, [SHORT]).stats["warnings"] == []


def test_a_memory_a_reranking_and_a_combination_keep_the_count(trained, limited, write):
    memory = write("memory.tsv", "alt baum\told tree\n")
    dev = trained.add_corpus(
        write("dev.tsv", f"{SHORT}\tred dog\n{LONG}\tsmall old bird blue cat house\n"),
        langs=limited.langs,
    )
    twin = limited.with_options(memory=memory)
    for system in (
        twin,
        trained.rescore(limited, [limited], dev, nbest=2),
        trained.combine([limited, twin], dev, method="mbr", iterations=2),
    ):
        translation = trained.translate(system, [SHORT, "alt baum", LONG])
        assert (translation.stats["cut"], cut_in_review(translation)) == (1, [3])
    (row,) = trained.evaluate(limited, dev).rows()
    assert "It cut off 1 translation at its length limit." in row["warnings"]
