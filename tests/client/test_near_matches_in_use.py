"""A memory's near matches on a farm, in a saved system and in this process."""

import json
from dataclasses import asdict

import pytest
from toy_engine import WordForWord
from toy_text import ENGLISH, GERMAN

import mtfarm
from mtfarm.core.systems import in_process
from mtfarm.core.systems.base import Task
from mtfarm.core.systems.guidance import with_pairs
from mtfarm.core.systems.saved.folder import save_system
from mtfarm.core.text.convention import Convention

MEMORY = "de\ten\nrot hund haus baum\tcrimson hound house tree\n"
LINES = ["rot hund haus vogel", "rot hund haus baum", "blau katze klein fisch", "alt vogel"]
PLAIN = ["red dog house bird", "crimson hound house tree", "blue cat small fish", "old bird"]
NEAR = ["crimson hound house bird", *PLAIN[1:]]


@pytest.fixture
def plain(toy_kinds, farm, tmp_path):
    (model := tmp_path / "model").mkdir()
    (model / "words.json").write_text(json.dumps(dict(zip(GERMAN, ENGLISH, strict=True))))
    store, form = farm._session.store, asdict(Convention("de", "en"))
    tree = WordForWord.json(convention=form, search={}, seen=[], files=store.put_by_content(model))
    save_system(store, tree, tmp_path / "plain")
    return farm.import_model(tmp_path / "plain")


def test_the_approved_wording_is_kept_and_shown(farm, plain, write, tmp_path):
    system = plain.with_options(memory=write("m.tsv", MEMORY))
    translation = farm.translate(system, LINES)
    assert translation.lines() == system.load().translate(LINES) == NEAR
    assert (translation.stats["translated"], translation.stats["from_memory"]) == (3, 1)
    review = translation.review_with(share=1)
    assert {(d.line, d.similarity, d.match_source, d.match) for d in review if d.match} == {
        (1, 0.75, LINES[1], NEAR[1])
    }
    review.save(sheet := tmp_path / "check.csv")
    assert f'0.75,"{LINES[1]}","{NEAR[1]}"' in sheet.read_text()
    with pytest.warns(UserWarning, match="Every row"):
        assert plain.with_options(memory=sheet).load().translate(LINES[:1]) == NEAR[:1]
    template = write("a.pot", f'msgid "{LINES[0]}"\nmsgstr ""\n')
    farm.translate(system, template).save(output := tmp_path / "a.po")
    assert f"75% match: {LINES[1]}" in output.read_text() and NEAR[0] in output.read_text()

    # An evaluation plans its shards in another way.
    sides = (write(name, "\n".join(own) + "\n") for name, own in (("t.de", LINES), ("t.en", NEAR)))
    (row,) = farm.evaluate(system, farm.add_corpus(*sides, langs=("de", "en"))).rows()
    assert row["bleu"] == pytest.approx(100)

    correction = write("c.tsv", "de\ten\nblau katze klein baum\tazure cat tiny tree\n")
    corrected = system.with_options(memory=correction)
    again = farm.translate(corrected, LINES)
    assert again.lines() == [*NEAR[:2], "azure cat tiny fish", NEAR[3]]
    assert again.stats["translated"] == 0
    assert corrected._result["memory"]["indexes"][:1] == system._result["memory"]["indexes"]


def test_fuzzy_sets_the_threshold_and_what_is_saved(farm, plain, write, tmp_path):
    system = plain.with_options(memory=write("m.tsv", MEMORY))
    for number, (fuzzy, expected) in enumerate([(0.75, NEAR), (False, PLAIN)]):
        system.with_options(fuzzy=fuzzy).save(folder := tmp_path / str(number))
        assert mtfarm.load(folder).translate(LINES) == expected
        content = b"".join(file.read_bytes() for file in folder.glob("*/*"))
        assert (LINES[1].encode() in content) == bool(fuzzy)
    assert farm.translate(system.with_options(fuzzy=0.8), LINES).lines() == PLAIN
    with pytest.raises(mtfarm.InputError, match=r"fuzzy must be a number from 0\.1 to 1, not 70"):
        system.with_options(fuzzy=70)

    translator = system.load()
    learning = translator._system
    for word in "scarlet", "ruby", "rose", "cherry":
        learning = with_pairs(learning, [(LINES[1], f"{word} dog house tree")])
        lists = in_process.translate(learning, Task(LINES[:2]), translator._runtime).lists
        assert [own[0].text for own in lists] == [f"{word} dog house {w}" for w in ("bird", "tree")]
    assert translator.translate(LINES) == NEAR
