"""Systems in this process, against what 0.1.0's farm made of the same lines."""

import json
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace

import pytest
import torch
import toy_pretrained
from first_release import ARCHIVE, in_this_process

import mtfarm
from mtfarm.core.systems.saved.folder import save_system
from mtfarm.workers.conversion import import_pretrained

pytestmark = pytest.mark.filterwarnings("error:.*(copied|search)")


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    shutil.unpack_archive(ARCHIVE, root := tmp_path_factory.mktemp("release"))
    recorded = json.loads((root / "recorded.json").read_bytes())
    lines = {name: [h["text"] for h in own] for name, own in recorded["translations"].items()}
    with mtfarm.connect(root / "home") as farm, in_this_process(root):
        yield SimpleNamespace(root=root, farm=farm, sources=recorded["sources"], lines=lines)


def test_every_kind_of_system_gives_the_lines_that_the_farm_gave(release):
    """Once they are loaded, they need the store no more."""
    loaded = {name: release.farm.get(name).load() for name in release.lines}
    away = (store := release.root / "home/store").rename(release.root / "away")
    try:
        found = {name: own.translate(release.sources) for name, own in loaded.items()}
    finally:
        away.rename(store)
    assert len(found) == 11
    assert found == release.lines


def test_a_saved_folder_is_needed_only_while_it_loads(release, tmp_path):
    folder = shutil.copytree(release.root / "system", tmp_path / "system")
    for part in folder.glob("part*"):  # It would make an n-gram model pass for a joint one.
        if not (stray := part / "joint.json").exists():
            stray.write_text("{}")
    translator = mtfarm.load(folder, device="cpu")
    shutil.rmtree(folder)
    assert translator.langs == ("de", "en")
    assert translator.translate(iter(release.sources)) == release.lines["combined"]
    assert translator.translate([]) == []


def test_a_pretrained_model_loads_and_says_what_went_wrong(release, tmp_path):
    """With its random weights, it never ends a translation."""
    toy_pretrained.save("marian", tmp_path / "marian")
    store, lines = release.farm._session.store, ["Der Hund."]
    files = import_pretrained(store, str(tmp_path / "marian"), ["de", "en"], "")["files"]
    tree = release.farm.get("neural")._result | {"files": files}
    save_system(store, tree, tmp_path / "saved")
    translator = mtfarm.load(tmp_path / "saved")
    shutil.rmtree(tmp_path / "saved")
    with pytest.warns(UserWarning) as warned:
        found = translator.translate(lines)
        assert found == mtfarm.Translator(tree, store, None).translate(lines) != lines
    said = " ".join(str(warning.message) for warning in warned)
    assert "The plain search translated" in said and "length limit: line 1." in said


def test_threads_share_a_translator(release):
    translator = release.farm.get("combined").load()
    with ThreadPoolExecutor(4) as pool:
        found = pool.map(translator.translate, [[line] for line in release.sources * 2])
    assert [text for (text,) in found] == release.lines["combined"] * 2


def test_the_memory_and_the_glossary_hold(release):
    test, translator = release.farm.get("test"), release.farm.get("guided").load()
    known = dict(zip(test.source.lines(), test.target.lines(), strict=True))
    assert release.lines["guided"] != release.lines["tuned"]
    found = translator.translate([*known, *release.sources])
    assert found == [*known.values(), *release.lines["guided"]]


def test_added_outputs_answer_the_lines_that_they_have(release):
    test, translator = release.farm.get("test"), release.farm.get("outputs").load()
    sources, targets = test.source.lines(), test.target.lines()
    assert translator.translate([sources[2], "", sources[0]]) == [targets[2], "", targets[0]]
    with pytest.raises(mtfarm.InputError, match="no translation of 'Drache'"):
        translator.translate(["Drache"])


def test_bad_input_is_refused(release, tmp_path, monkeypatch):
    translator = (system := release.farm.get("neural")).load()
    with pytest.raises(mtfarm.InputError, match="put it in a list"):
        translator.translate("Der Hund.")
    with pytest.raises(mtfarm.InputError, match=r"Item 2 .* line break"):
        translator.translate(["Der Hund.", "Der\nHund."])
    with pytest.raises(mtfarm.InputError, match="Choose from cpu, cuda"):
        system.load("tpu")
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    with pytest.raises(mtfarm.InputError, match="finds no GPU"):
        system.load("cuda")
    with pytest.raises(mtfarm.InputError, match=r"has no system\.json"):
        mtfarm.load(tmp_path)


def test_a_damaged_folder_is_refused_as_on_import(release, tmp_path):
    folder = shutil.copytree(release.root / "system", tmp_path / "system")
    text = (file := folder / "system.json").read_text()
    file.write_text(text.replace('"vote1"', '"vote9"', 1))
    with pytest.raises(mtfarm.InputError, match="do not match in vote1, vote9"):
        mtfarm.load(folder)
    file.write_text(text)
    next(folder.rglob("scores.npy")).write_bytes(b"")
    with pytest.raises(mtfarm.InputError, match=r"scores\.npy has changed"):
        mtfarm.load(folder)


def test_loading_a_folder_imports_nothing_of_a_farm():
    code = "import sys, mtfarm; mtfarm.load; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-P", "-c", code], text=True).split()
    assert "mtfarm.translator" in loaded
    assert not {"mtfarm.db", "mtfarm.workers", "sqlalchemy", "numpy", "torch"} & set(loaded)
