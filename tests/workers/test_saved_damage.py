"""Damaged saved systems whose hashes are in order: each is refused clearly, or else works."""

import hashlib
import json
import math
import random
import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest
import safetensors.numpy
import toy_pretrained
from first_release import SOURCES, TARGETS, OneThread, in_this_process, unpack

from mtfarm import InputError
from mtfarm.core.combine.mbr import least_risky
from mtfarm.core.combine.settings import first_weights
from mtfarm.core.lm.query import GAP
from mtfarm.core.rescore.reranking import rerank
from mtfarm.core.rescore.scorers import lm_scores
from mtfarm.core.systems import system_of
from mtfarm.core.systems.guidance import load_glossary, remembered
from mtfarm.core.systems.language_models import lm_of
from mtfarm.core.systems.saved import folder as saving
from mtfarm.core.systems.saved.system_file import parts_in, read_system_file, write_system_file
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.tokenizer import Tokenizer
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.translate.nbest_file import load_lists
from mtfarm.core.translate.pipeline import Pipeline
from mtfarm.workers import conversion
from mtfarm.workers.kinds.systems.imported import rebuilt
from mtfarm.workers.kinds.systems.options import count_trained_on
from mtfarm.workers.model_cache import WarmRuntime

#: How many seeded mutations each system gets.
MUTATIONS = {"guided": 90, "hiero": 70, "joint": 50, "confusion": 50, "rescored": 30}
MUTATIONS |= {"ensemble": 20, "mbr": 15, "outputs": 25, "pretrained": 15}


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """A folder for each kind of system."""
    root = tmp_path_factory.mktemp("saved")
    names = "guided", "hiero", "joint", "rescored", "ensemble", "mbr", "outputs", "combined"
    store, trees = unpack(root, *names)
    two = {"members": [{"tree": trees["guided"]}] * 2, "weights": first_weights(2, 1, True)}
    trees["confusion"] = trees.pop("combined") | two
    rescored = trees["rescored"]
    for scorer in rescored["scorers"][6:]:
        del rescored["weights"][scorer["feature"]]
    del rescored["scorers"][6:]
    toy_pretrained.save("marian", root / "marian")
    files = conversion.import_pretrained(store, str(root / "marian"), ["de", "en"], "")["files"]
    trees["pretrained"] = trees["ensemble"]["members"][1]["tree"] | {"files": files}
    with in_this_process(root):
        for name, tree in trees.items():
            saving.save_system(store, tree, root / name)
        yield SimpleNamespace(root=root, store=store)


@contextmanager
def editing(saved, name):
    """Gives a copy of a folder and its tree, and then brings its hashes up to date."""
    folder = Path(tempfile.mkdtemp(dir=saved.root))
    shutil.copytree(saved.root / name, folder, dirs_exist_ok=True)
    parts = list(parts_in(tree := read_system_file(folder)["system"]))
    listed = [
        (part["files"], f, folder / part["$folder"] / f) for part in parts for f in part["files"]
    ]
    yield folder, tree
    for files, key, file in listed:
        if key in files:
            files[key] = hashlib.sha256(file.read_bytes()).hexdigest()
    write_system_file(folder, tree, None)


def use(tree, store):
    """Run every model of a tree, as the jobs of a translation would."""
    host, engine = OneThread(), tree["engine"]
    runtime = WarmRuntime(store, host)
    if engine == "joint":
        scores = (
            lm_of(tree)
            .load(runtime)
            .score(SOURCES, TARGETS, Convention(**tree["convention"]), host)
        )
        assert np.isfinite(scores).all()
        return
    if "words" in tree:
        scores = lm_scores(lm_of(tree).load(runtime), Tokenizer(**tree["words"]), [TARGETS], host)
        assert np.isfinite(scores).all()
        return
    form, lists = (
        Convention(**tree["convention"]),
        [[Hypothesis(t, 0.0, {"tm0": 1})] for t in TARGETS],
    )
    count_trained_on(store, tree["seen"], SOURCES)
    if "memory" in tree:
        sources = (store.folder.parents[1] / "inputs/test.de").read_text().splitlines()
        remembered(system_of(tree), sources, runtime)
    if engine == "outputs":
        files = [load_lists(store.fetch(blob)) for blob in tree["lists"]]
        assert all(files[file][place] for _, file, place in np.load(store.fetch(tree["index"])).T)
    elif engine == "rescored":
        assert rerank(lists[0], tree["weights"], tree["search"]["nbest"])
        for part in tree["base"], *tree["scorers"]:
            use(part["tree"], store)
    elif engine == "mbr":
        assert least_risky(lists[: len(tree["members"])], tree["weights"], 2)
    elif engine == "confusion":
        assert system_of(tree).load(runtime).combine(SOURCES[0], TARGETS[:2], 3)
    else:
        glossary = load_glossary(tree.get("glossary"), form, runtime)
        sources = SOURCES if "lms" in tree else ["Der Hund."]
        lines = Pipeline(system_of(tree).load(runtime), form, 3, glossary).translate(sources)
        assert all(math.isfinite(h.score) for line in lines for h in line.hypotheses)
        assert "lms" not in tree or not any(line.failure for line in lines)


def mutated_array(values, rng):
    how = rng.randrange(10)
    if how == 0 or not values.size:
        return rng.choice([values[:-1], values[None], np.concatenate([values] * 2), values[:0]])
    if how == 1 and not values.dtype.names:
        return values.astype(rng.choice(["i2", "f8", "u4", values.dtype.newbyteorder()]))
    field = values[rng.choice(values.dtype.names)] if values.dtype.names else values
    here, there = (tuple(map(rng.randrange, field.shape)) for _ in range(2))
    if field.dtype.kind == "f":
        field[here] = rng.choice([math.nan, math.inf, -math.inf, 3e38, 0, 500, -1])
    else:
        old, limits = int(field[here]), np.iinfo(field.dtype)
        near = [
            old + 1,
            old - 1,
            int(field[there]),
            int(field.max()) + 1,
            old ^ 1 << rng.randrange(31),
        ]
        field[here] = min(max(rng.choice([*near, 0, -1, limits.max]), limits.min), limits.max)
    return values


def mutate_json(value, rng):
    """Remove, rename or change one item, at any depth."""
    while (
        isinstance(
            old := value[
                key := rng.choice([*value] if isinstance(value, dict) else range(len(value)))
            ],
            dict | list,
        )
        and old
        and rng.random() < 0.9
    ):
        value = old
    if (how := rng.randrange(6)) < 2:
        del value[key]
        if how and isinstance(value, dict):
            value[f"{key}x"] = old
    elif isinstance(old, int | float) and how < 5:
        value[key] = rng.choice([old + 1, old - 1, 0, -1, 10**9, float(old), math.nan, not old])
    else:
        value[key] = rng.choice([None, "", "fr", " X", "a\nb", "\ud800", [], {}, [old], 1])


def mutate_file(file, rng):
    content = file.read_bytes()
    if rng.random() < 0.1 or file.suffix not in (".npy", ".json", ".safetensors"):
        at = rng.randrange(len(content))
        flipped = bytes([content[at] ^ 1 << rng.randrange(8)])
        file.write_bytes(content[:at] + rng.choice([b"", flipped + content[at + 1 :]]))
    elif file.suffix == ".npy":
        np.save(file, mutated_array(np.load(file), rng))
    elif file.suffix == ".json":
        mutate_json(value := json.loads(content), rng)
        file.write_text(json.dumps(value))
    else:
        tensors = {name: t.copy() for name, t in safetensors.numpy.load(content).items()}
        values = tensors.pop(name := rng.choice(sorted(tensors)))
        tensors |= {name: mutated_array(values, rng)} if rng.random() < 0.9 else {}
        safetensors.numpy.save_file(tensors, file, {"format": "pt"})


def mutate(folder, tree, rng):
    if rng.random() < 0.25:
        return mutate_json(tree, rng)
    part = rng.choice(sorted(folder.glob("part*")))
    files = sorted(file for file in part.rglob("*") if file.is_file())
    return mutate_file(rng.choices(files, [file.stat().st_size ** 0.25 for file in files])[0], rng)


@pytest.mark.parametrize("name", MUTATIONS)
def test_a_seeded_mutation_is_refused_or_works(saved, name):
    use(saving.load_system(saved.store, saved.root / name), saved.store)
    refused = 0
    for seed in range(MUTATIONS[name]):
        print("Seed", seed)
        with editing(saved, name) as (folder, tree):
            mutate(folder, tree, random.Random(f"{name} {seed}"))
        try:
            system = saving.load_system(saved.store, folder)
        except InputError as error:
            assert str(folder) in str(error) or "newer mtfarm" in str(error)
            refused += 1
        else:
            assert rebuilt(system).id
            use(system, saved.store)
    assert refused > MUTATIONS[name] / 3


def put(place, value, field=None):
    def edit(values):
        (values[field] if field else values)[place] = value

    return edit


def back_off_to_itself(cells):
    header = np.flatnonzero(cells["key"] < 0)[1]
    cells["state"][header] = header


def widen_a_block(cells):
    cells["key"][np.flatnonzero(cells["key"] < 0)[-2]] -= 1 << 29


def drop_gaps(targets):
    targets[targets < 2] = 2


@pytest.mark.parametrize(
    ("name", "file", "edit", "message"),
    [
        ("guided", "part1/targets.npy", put(0, 16), "targets.npy has 16, which is outside 0 to 15"),
        ("guided", "part1/target_offsets.npy", put(0, 2**63 - 1), "target_offsets.npy has 9"),
        ("guided", "part1/edge_starts.npy", put(1, 10**6), "edge_starts.npy does not rise"),
        ("guided", "part1/edge_nodes.npy", put(-1, 1), "two edges to one node"),
        ("guided", "part1/edge_nodes.npy", lambda a: put([0, 17], a[[17, 0]])(a), "has a cycle"),
        ("guided", "part1/edge_nodes.npy", lambda a: put([0, 1], a[[1, 0]])(a), "out of order"),
        ("guided", "part1/links.npy", put(0, 7), "a link outside its phrase"),
        ("guided", "part1/scores.npy", put(3, math.nan), "scores.npy has nan"),
        ("guided", "part1/table.json", put("longest_source", 2), "beyond longest_source"),
        ("guided", "part3/cells.npy", back_off_to_itself, "has a cycle"),
        ("guided", "part3/cells.npy", put(5, GAP, "key"), "lacks a unigram"),
        ("guided", "part3/cells.npy", put(-1, GAP, "key"), "a block without an end"),
        ("guided", "part3/cells.npy", widen_a_block, "too short for its scale"),
        ("guided", "part3/cells.npy", put(4, 3, "state"), "a state that is no context"),
        ("guided", "part3/lm.json", put("begin", 3), "begin in lm.json"),
        ("guided", "part6/places.npy", put(0, 10**6), "places.npy has 1000000"),
        ("hiero", "part1/targets.npy", drop_gaps, "different gaps"),
        ("hiero", "part1/edge_words.npy", put(0, 1), "without a label"),
        ("joint", "part4/aligner/targets.npy", put(0, 16), "targets.npy has 16"),
        ("joint", "part4/target/shortlist.json", put("size", 15), r"weight .* not .*\[17, "),
        ("ensemble", "part2/config.json", lambda c: c["shape"].update(heads=3), "has a shape"),
    ],
)
def test_what_would_mislead_a_kernel_is_named(saved, name, file, edit, message):
    with editing(saved, name) as (folder, _):
        if (path := folder / file).suffix == ".npy":
            edit(values := np.load(path))
            np.save(path, values)
        else:
            edit(values := json.loads(path.read_bytes()))
            path.write_text(json.dumps(values))
    with pytest.raises(InputError, match=f"{folder / file[:5]} cannot be imported. .*{message}"):
        saving.load_system(saved.store, folder)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('"glossary"', '"glossarx"', "knows no key 'glossarx'"),
        ('"tm1"', '"tm5"', "do not match in tm1, tm5"),
        ('"beam"', '"beal"', "'beal'"),
        ('"distortion_limit": 6', '"distortion_limit": 66', "distortion_limit must be"),
        ('"target_lang": "en"', '"target_lang": "eo"', "is used with raw, cased eo"),
        ('"unknown": 1.0', '"unknown": 1e400', "The weight of unknown"),
        ('"lines": 2', '"lines": 3', "miscounts"),
    ],
)
def test_format_1_is_checked_as_far_as_it_can_be(saved, tmp_path, old, new, message):
    folder = shutil.copytree(saved.root / "guided", tmp_path / "old")
    text = json.dumps({"format": 1, "system": read_system_file(folder)["system"]})
    (folder / "system.json").write_text(text.replace(old, new, 1))
    with pytest.raises(InputError, match=f"system.json is damaged: .*{message}"):
        saving.load_system(saved.store, folder)
