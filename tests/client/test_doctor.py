"""What `mtfarm doctor` says of devices, and of a farm that is set up wrongly."""

import re
import tempfile
from dataclasses import replace
from types import SimpleNamespace

import pynvml
import pytest
import sqlalchemy as sa
import torch

from mtfarm.core.errors import InputError
from mtfarm.db.database import Database
from mtfarm.db.store import Store
from mtfarm.db.tables import jobs
from mtfarm.report import doctor
from mtfarm.session import Session
from mtfarm.workers.runtime import machine
from mtfarm.workers.runtime.settings import Settings
from mtfarm.workers.texts import write_chunks


def findings(home):
    return {finding.check: finding for finding in doctor.examine(Settings.local(home))}


@pytest.mark.parametrize("device", ["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def test_a_local_farm_trains_and_translates_and_keeps_nothing(tmp_path, monkeypatch, device):
    if device == "cpu":
        monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "")
        monkeypatch.setattr(doctor, "_pytorch", lambda: "The trial loads it too.")
    elif not torch.cuda.is_available():
        pytest.skip("needs an NVIDIA GPU")
    (tmp_path / "tmp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "tmp"))
    found = findings(tmp_path / "home")
    assert [finding for finding in found.values() if not finding.ok] == []
    for check in "training", "search":
        assert ("on cpu in" in found[check].detail) == (device == "cpu")
    assert device == "cuda" or re.match("CTranslate2 on cpu in int8", found["search"].detail)
    assert not list((tmp_path / "tmp").iterdir())
    assert not Database(Settings.local(tmp_path / "home").database).execute(sa.select(jobs))


def test_a_broken_driver_or_gpu_fails(plug, tmp_path):
    plug(8, driver=pynvml.NVML_ERROR_LIB_RM_VERSION_MISMATCH)
    assert "version mismatch" in findings(tmp_path / "home")["PyTorch"].detail
    plug(8, faults={"GPU-8": "The driver is too old."})
    finding = findings(tmp_path / "home")["PyTorch"]
    assert (finding.ok, "The driver is too old." in finding.detail) == (False, True)


@pytest.mark.parametrize(
    ("part", "change", "failed", "words"),
    [
        (
            "training",
            {"fallbacks": ["No compiler."]},
            "training",
            "on Toy in float16. No compiler.",
        ),
        ("translation", {"fallbacks": ["No graphs."]}, "search", "lines right. No graphs."),
        ("translation", {"right": 3}, "search", "3 of 25 lines right. Nearly all should be"),
    ],
)
def test_a_fallback_or_a_wrong_translation_fails(monkeypatch, part, change, failed, words):
    ran = {"device": "Toy", "precision": "float16", "fallbacks": []}
    stats = {"training": ran | {"updates": 80}}
    stats["translation"] = ran | {"search": "plain", "lines": 25, "right": 25}
    stats[part] |= change
    monkeypatch.setattr(doctor, "_run", lambda *_: stats)
    (finding,) = [finding for finding in doctor._trial(None) if not finding.ok]
    assert finding.check == failed
    assert words in finding.detail


def test_each_workers_gpus_are_named_and_so_is_a_worker_in_reserve():
    gpus = [{"uuid": f"GPU-{n}", "name": "Toy", "mebibytes": 8192} for n in range(2)]
    one, other = (
        SimpleNamespace(name=name, devices=devices, in_reserve=not devices, network=name)
        for name, devices in (("one", gpus), ("other", []))
    )
    assert doctor._devices([one]) == " (one has 2 × Toy of 8 GiB)"
    elsewhere = SimpleNamespace(**vars(one) | {"network": "another"})
    assert doctor._devices([one, elsewhere]).endswith("to train together they need --address)")
    assert doctor._devices([one, other]).endswith("; other has no GPU, and is in reserve)")


@pytest.mark.parametrize("part", ["database", "store"])
def test_a_farm_that_does_not_open_is_blamed_on_the_right_part(tmp_path, monkeypatch, part):
    """The database's error has the word "store" in it, and the store's has not."""
    monkeypatch.setattr(doctor, "_pytorch", lambda: "Not needed.")
    (home := tmp_path / "bookstore").mkdir()
    settings = replace(Settings.local(home), home=None, store="nonsense://bucket")
    if part == "database":
        settings = replace(settings, database=f"sqlite:///{home}/absent/farm.db")
    *_, last = doctor.examine(settings)
    assert (last.check, last.ok, "store" in last.detail) == (part, False, part == "database")


def test_a_worker_that_lacks_a_new_file_has_another_store(tmp_path, monkeypatch):
    def write_elsewhere(_, lines):
        return write_chunks(Store(str(tmp_path / "copy"), tmp_path / "cache", 0), lines)

    worker = SimpleNamespace(queues=["cpu"], versions=machine.versions(), busy=0, slots=1)
    worker.trouble = worker.in_reserve = worker.draining = None
    monkeypatch.setattr(doctor, "roster", SimpleNamespace(alive=lambda _: [worker]))
    monkeypatch.setattr(doctor, "write_chunks", write_elsewhere)
    monkeypatch.setattr(doctor, "_PROBE_SECONDS", 120)
    session = Session(Settings.local(tmp_path / "home"))
    session.store.put_bytes(b"Without any file, a store seems not to be mounted.")
    try:
        with pytest.raises(InputError, match=r"lacks a file that was just stored.*not a copy"):
            doctor._queue(session, "cpu", probing=True)
    finally:
        session.close(wait=False)
