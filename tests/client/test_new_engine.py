"""An engine that mtfarm does not know, added by `toys/toy_engine.py` and one import."""

import ast
import json
from dataclasses import asdict
from pathlib import Path

import pytest
from toy_engine import WordForWord

import mtfarm
from mtfarm.core.systems import ENGINES
from mtfarm.core.systems.language_models import LM_ENGINES
from mtfarm.core.systems.saved.folder import save_system
from mtfarm.core.text.convention import Convention

ROOT = Path(__file__).parents[2]
NAMES = {*ENGINES, *LM_ENGINES}
RIGHT = {"der": "the", "rote": "red", "alte": "old", "hund": "dog", "schläft": "sleeps"}
SOURCES = ["der rote hund", "", "der alte hund schläft", "der drache", "der hund", "hund schläft"]


def add_system(farm, folder, words):
    (model := folder / "model").mkdir(parents=True)
    (model / "words.json").write_text(json.dumps(words))
    store, convention = farm._session.store, asdict(Convention("de", "en"))
    files = store.put_by_content(model)
    tree = WordForWord.json(convention=convention, search={}, seen=[], files=files)
    save_system(store, tree, folder / "saved")
    return farm.import_model(folder / "saved")


def test_it_is_translated_with_combined_saved_and_loaded(toy_kinds, farm, tmp_path, write):
    poor = RIGHT | {"hund": "cur"}
    del poor["alte"]
    first, second = add_system(farm, tmp_path / "a", poor), add_system(farm, tmp_path / "b", RIGHT)
    assert farm.translate(first, SOURCES[:1]).lines() == ["the red cur"]

    sides = write("dev.de", "der rote hund schläft\n"), write("dev.en", "the red dog sleeps\n")
    dev = farm.add_corpus(*sides, langs=("de", "en"))
    system = farm.combine([first, second, second], dev, method="mbr", iterations=2).with_options(
        glossary=write("terms.csv", "de,en\nrote,crimson\n"),
        memory=write("memory.csv", "de,en\nder hund,that hound\n"),
    )
    system.save(folder := tmp_path / "combined")
    # The first member fails on the third line, and all of them on the fourth.
    expected = [
        "the crimson dog",
        "",
        "the old dog sleeps",
        "der drache",
        "that hound",
        "dog sleeps",
    ]
    with pytest.warns(UserWarning, match="1 of 6 lines were copied untranslated"):
        assert farm.translate(system, SOURCES).lines() == expected
    for translator in system.load(), mtfarm.load(folder):
        with pytest.warns(UserWarning, match="1 of 6 lines were copied .* line 4.*KeyError"):
            assert translator.translate(SOURCES) == expected


def compared_names(source):
    """The lines on which an engine's name is an operand of a comparison, or a `case`."""
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Compare | ast.MatchValue):
            sides = list(ast.iter_child_nodes(node))
            values = [value for side in sides for value in getattr(side, "elts", [side])]
            if any(isinstance(v, ast.Constant) and v.value in NAMES for v in values):
                yield node.lineno


def test_only_core_systems_compares_with_the_name_of_an_engine():
    assert list(compared_names('a["engine"] == "mbr"\nb = "mbr"\nc in (1, "hiero")')) == [1, 3]
    files = (f for top in ("client", "core", "db", "workers") for f in (ROOT / top).rglob("*.py"))
    found = [
        f"{file.relative_to(ROOT)}:{line}"
        for file in files
        if not file.is_relative_to(ROOT / "core/systems")
        for line in compared_names(file.read_text())
    ]
    assert found == []
