import json
import subprocess
import sys
import weakref

import pytest
import torch

from mtfarm.core.io.host import Host
from mtfarm.core.systems import system_of
from mtfarm.core.systems.language_models import lm_of
from mtfarm.db.store import Store
from mtfarm.workers import model_cache
from mtfarm.workers.model_cache import WarmRuntime, drop_models, loaded_models
from mtfarm.workers.runtime import machine


def cached_model(trees, store, mebibytes, load):
    return WarmRuntime(store, Host()).network(load, trees, mebibytes)


def loaded_name(tree):
    return system_of(tree).model_name


class Network:
    """It is in a reference cycle, as a real one may be."""

    def __init__(self, folder):
        self.itself, self.released = self, []

    def release(self):
        self.released.append(True)


@pytest.fixture
def store(tmp_path):
    drop_models()
    yield Store(str(tmp_path / "store"), tmp_path / "cache", 1 << 30)
    drop_models()


@pytest.fixture
def model(store, tmp_path):
    def model(name, dtype=None, **search):
        (folder := tmp_path / name / "network").mkdir(parents=True, exist_ok=True)
        (folder.parent / "weights").write_bytes(name.encode().ljust(1 << 20))
        if dtype:
            (folder / "config.json").write_text(json.dumps({"dtype": dtype}))
        files = store.put_folder(folder.parent, f"imports/{name}")
        return {"format": 1, "engine": "neural", "files": files, "search": search}

    return model


@pytest.fixture
def gpu(monkeypatch):
    """A GPU of 100 MiB, of which each `Network` takes 20 for as long as it exists."""
    live = weakref.WeakSet()

    def load(folder):
        live.add(network := Network(folder))
        return network

    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "mem_get_info", lambda: (100 - 20 * len(live) << 20, 100 << 20))
    return load


def test_models_stay_on_a_gpu_while_they_fit_and_the_least_recent_goes_first(store, model, gpu):
    a, b, c, large = map(model, ("a", "b", "c", "large"))
    first = id(cached_model([a], store, 20, gpu))
    released = cached_model([b], store, 20, gpu).released
    cached_model([c], store, 20, gpu)
    assert id(cached_model([a], store, 20, gpu)) == first
    assert loaded_models() == list(map(loaded_name, (a, c, b)))
    assert not released
    cached_model([large], store, 40, gpu)
    assert loaded_models() == list(map(loaded_name, (large, a)))
    assert released
    drop_models()
    assert (loaded_models(), torch.cuda.mem_get_info()[0]) == ([], 100 << 20)


def test_on_a_cpu_the_models_beside_the_largest_keep_to_a_share(store, model, monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(machine, "usable_memory", lambda: 80 << 20)
    monkeypatch.setattr(model_cache, "usable_cores", lambda: [0, 1])
    for name, size, count in ("huge", 500, 1), ("a", 4, 2), ("b", 4, 3), ("c", 4, 3):
        cached_model([model(name)], store, size, Network)
        assert len(loaded_models()) == count
    assert loaded_name(model("huge")) not in loaded_models()


def test_a_container_or_a_slurm_job_has_its_own_limit(tmp_path, monkeypatch):
    monkeypatch.setattr(machine, "ROOT", tmp_path)
    assert machine.usable_memory() == machine.memory()
    files = {"proc/self/cgroup": "0::/job/step", "sys/fs/cgroup/job/memory.max": "4096"}
    for name, text in (files | {"sys/fs/cgroup/job/step/memory.max": "max"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert machine.usable_memory() == 4096


def test_a_name_is_that_of_the_files_whatever_the_search(model):
    a, b = model("a", beam=1), model("b")
    ensemble = {"format": 1, "engine": "ensemble", "members": [{"tree": a}, {"tree": b}]}
    assert loaded_name(a) == loaded_name(model("a", beam=9))
    assert len({loaded_name(a), loaded_name(b), loaded_name(ensemble)}) == 3
    ngrams = b | {"engine": "ngram"}
    assert lm_of(ngrams).model_name is None
    assert lm_of({"engine": "mixture", "members": [ngrams, a]}).model_name == loaded_name(a)


@pytest.mark.parametrize(
    ("stored", "precision", "mebibytes"),
    [
        (None, "float16", 2),
        ("float32", "float32", 2),
        ("float16", "float16", 2),
        ("float16", "bfloat16", 4),
        ("bfloat16", "float32", 4),
    ],
)
def test_half_precision_weights_count_double_where_they_are_widened(
    store, model, stored, precision, mebibytes
):
    assert system_of(model("a", stored, precision=precision)).device_memory(store) == mebibytes


def test_listing_and_dropping_load_no_pytorch():
    code = "import sys, mtfarm.workers.model_cache as m; m.drop_models()\n"
    code += "print(m.loaded_models(), 'torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-P", "-c", code], text=True) == "[] False\n"
