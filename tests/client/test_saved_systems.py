"""What a saved folder holds and spares. The systems are those that 0.1.0 stored."""

import json
import shutil
import subprocess
import sys
import warnings
from types import SimpleNamespace

import numpy as np
import pytest
from first_release import SOURCES, TARGETS, OneThread, in_this_process, unpack

import mtfarm
from mtfarm.core.phrase.building import build_table
from mtfarm.core.phrase.canonical import write_canonical_table
from mtfarm.core.phrase.table import PhraseTable
from mtfarm.core.systems import system_of
from mtfarm.core.systems.language_models import lm_of
from mtfarm.core.systems.runtime import Runtime
from mtfarm.core.systems.saved.folder import load_system, read_recipe, save_system
from mtfarm.core.systems.saved.system_file import read_system_file
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.pipeline import Pipeline

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # The text is a toy's.


@pytest.fixture(scope="module")
def release(tmp_path_factory):
    """The old home, and its combined and joint systems as they are saved now."""
    root = tmp_path_factory.mktemp("release")
    store, trees = unpack(root, "neural", "outputs", "phrase", "hiero", "joint", "combined")
    with mtfarm.connect(root / "home") as farm, in_this_process(root):
        for name in "combined", "joint":
            farm.get(name).save(root / name)
        yield SimpleNamespace(root=root, farm=farm, store=store, trees=trees)


def spelled(folder):
    """Each text that a vocabulary spells, by itself or through an array of ids beside it."""
    for file in folder.rglob("*.json"):
        content = json.loads(file.read_bytes())
        for words in content.values() if isinstance(content, dict) else [content]:
            if isinstance(words, list) and all(isinstance(word, str) for word in words):
                yield " ".join(words).lower()
    for file in folder.rglob("target_words.json"):
        words = json.loads(file.read_bytes())
        yield " ".join(words[word] for word in np.load(file.with_name("targets.npy"))).lower()


def test_it_does_not_hold_the_running_text(release):
    train = release.farm.get("train")
    source, target = (" ".join(side.lines()[:3]) for side in (train.source, train.target))
    opening = " ".join(source.lower().split()[:5])
    running = target.lower().replace(". ", " ￭. the ").removesuffix(".")
    assert sum(opening in text for text in spelled(release.root / "system")) == 4
    assert sum(running in text for text in spelled(release.root / "system")) == 1
    for name in "combined", "joint":
        assert not [t for t in spelled(release.root / name) if opening in t or running in t]
        assert "hat den" not in (release.root / name / "system.json").read_text()


@pytest.mark.parametrize("name", ["phrase", "hiero"])
def test_a_saved_table_tells_no_more_than_its_entries(release, name, tmp_path):
    """A table that is built from the bare entries, which know no corpus, has the same form."""
    trained = PhraseTable.load(release.store.fetch_folder(release.trees[name]["files"]))
    entries = sorted(trained, key=lambda entry: entry.source[::-1])
    for form, table in ("a", trained), ("b", build_table(entries, tmp_path / "bare")):
        write_canonical_table(table, tmp_path / form)
    files = [{f.name: f.read_bytes() for f in (tmp_path / form).iterdir()} for form in "ab"]
    # Different counts can give equal reordering scores, which only a trained table keeps apart.
    assert {name for name in files[0] if files[0][name] != files[1][name]} <= {
        "reordering.npy",
        "reordering_rows.npy",
    }
    saved = PhraseTable.load(tmp_path / "a")
    assert list(saved) == sorted(trained, key=lambda entry: entry.source)
    _, first_uses = np.unique(saved.arrays.reordering_rows, return_index=True)
    assert first_uses.tolist() == sorted(first_uses)


def test_every_rewritten_model_gives_the_same_lists_and_scores(release):
    store, host, form = release.store, OneThread(), Convention("de", "en")
    runtime = Runtime(store, host)

    def lists(tree):
        lines = Pipeline(system_of(tree).load(runtime), form, 100, None).translate(SOURCES)
        assert sum(len(line.hypotheses) for line in lines) > 50
        return [line.hypotheses for line in lines]

    def results(joint, combined):
        hiero = combined["members"][1]["tree"]
        # Without weights nearly all entries tie, so their order decides.
        tied = [tree | {"weights": dict.fromkeys(tree["weights"], 0.0)} for tree in (joint, hiero)]
        return (
            [lists(tree) for tree in (joint, hiero, *tied)],
            lm_of(joint["lms"][1]).load(runtime).score(SOURCES, TARGETS, form, host).tolist(),
            system_of(combined).load(runtime).combine(SOURCES[0], [*TARGETS, "The red dog."], 30),
        )

    saved = (load_system(store, release.root / name) for name in ("joint", "combined"))
    assert results(*saved) == results(release.trees["joint"], release.trees["combined"])


def test_a_folder_of_format_1_keeps_its_id_and_is_saved_anew(release, tmp_path):
    system = release.farm.import_model(release.root / "system")
    assert system.id == "3a14506dd1253b1315a0fda4"
    system.save(tmp_path / "again")
    again, direct = (read_system_file(f) for f in (tmp_path / "again", release.root / "combined"))
    assert again["system"] == direct["system"]


def test_a_recipe_does_not_change_the_id(release, tmp_path):
    recipe, tree = {"files": ["test.en"], "path": "x", "bleu": 1.5}, release.trees["outputs"]
    save_system(release.store, tree, tmp_path / "with", recipe=recipe)
    save_system(release.store, tree, tmp_path / "without")
    assert (read_recipe(tmp_path / "with"), read_recipe(tmp_path / "without")) == (recipe, None)
    assert len({release.farm.import_model(folder).id for folder in tmp_path.iterdir()}) == 1


#: Saves a system, imports it, and imports it again as format 1 with a link that is out of range.
CLIENT = """
import hashlib, json, pathlib, sys, mtfarm
farm = mtfarm.connect("home")
farm.get("phrase").save("new")
farm.import_model("new")
file, links = pathlib.Path("new/system.json"), pathlib.Path("new/part1/links.npy")
tree, content = json.loads(file.read_text())["system"], links.read_bytes()[:-1] + b"9"
links.write_bytes(content)
tree["files"]["files"][links.name] = hashlib.sha256(content).hexdigest()
file.write_text(json.dumps({"format": 1, "system": tree}))
try:
    farm.import_model("new")
except mtfarm.InputError as error:
    print(error, {"numpy", "numba", "torch"} & sys.modules.keys())
"""


def test_a_client_saves_and_checks_without_a_numeric_library(tmp_path):
    unpack(tmp_path)
    done = subprocess.run([sys.executable, "-P", "-c", CLIENT], cwd=tmp_path, capture_output=True)
    refusal = "new/part1 cannot be imported. links.npy has a link outside its phrase."
    assert done.stdout.decode() == f"{refusal} set()\n", done.stderr


def add_notes(folder):
    (folder / "part1/notes.txt").write_text("mine")


def edit_description(folder):
    text = (folder / "system.json").read_text()
    (folder / "system.json").write_text(text.replace('"beam": 5', '"beam": 9'))


def edit_model(folder):
    with (folder / "part1/config.json").open("a") as file:
        file.write("\n")


def add_part(folder):
    (folder / "part3").mkdir()


def make_format_1(folder):
    tree = json.loads((folder / "system.json").read_text())["system"]
    (folder / "system.json").write_text(json.dumps({"format": 1, "system": tree}))


def listing(folder):
    return {str(p.relative_to(folder)): p.is_file() and p.read_bytes() for p in folder.rglob("*")}


@pytest.mark.parametrize(
    ("edit", "reason"),
    [
        (add_notes, "mtfarm did not write part1/notes.txt"),
        (edit_description, "its system.json is not as mtfarm wrote it"),
        (edit_model, "part1/config.json is not as mtfarm wrote it"),
        (add_part, "mtfarm did not write part3"),
        (make_format_1, "its system.json is of format 1"),
    ],
)
def test_saving_again_keeps_what_someone_changed(release, tmp_path, edit, reason):
    system, folder = release.farm.get("neural"), tmp_path / "saved"
    system.save(folder)
    fresh = listing(folder)
    assert "part2/seen.npy" in fresh
    edit(folder)
    edited = listing(folder)
    with pytest.warns(UserWarning, match=f"kept as saved.1.bak: {reason}"):
        system.save(folder)
    with warnings.catch_warnings(action="error"):
        system.save(folder)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["saved", "saved.1.bak"]
    assert (listing(folder), listing(tmp_path / "saved.1.bak")) == (fresh, edited)


def test_saving_over_another_system_keeps_it_unless_this_project_put_it_there(release, tmp_path):
    first, second = map(release.farm.get, ("neural", "rctm"))
    for system in (second, first):
        system.save(tmp_path / "own")
    sent = listing(shutil.copytree(tmp_path / "own", tmp_path / "sent"))
    with pytest.warns(UserWarning, match="kept as sent.1.bak: it is another system"):
        second.save(tmp_path / "sent")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["own", "sent", "sent.1.bak"]
    assert listing(tmp_path / "sent.1.bak") == sent
    with mtfarm.connect(release.root / "home", project="ben") as colleague:
        colleague.get("rctm").save(tmp_path / "own")
    assert listing(tmp_path / "own.1.bak") == sent
