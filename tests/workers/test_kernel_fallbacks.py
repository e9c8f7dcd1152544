"""A job says in its log and stats that its kernels could not be kept."""

import pytest
from toy_jobs import Import, Say, Triple

pytestmark = pytest.mark.filterwarnings("ignore:.*cannot be kept")


def test_only_the_job_that_compiled_says_why(open_client, folder, tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file"))
    client = open_client()
    job = client.run(Triple(14))
    (fallback,) = job.stats["fallbacks"]
    assert job.result == {"number": 42}
    assert f"cannot be kept, so every run compiles them again. {tmp_path}/file" in fallback
    assert job.log.count(fallback) == 1
    assert "fallbacks" not in client.run(Say(folder, "next")).stats


def test_pytorch_runs_without_a_cache_for_its_compiler(open_client, tmp_path):
    client = open_client()
    (tmp_path / "home" / "cache").touch()
    assert "fallbacks" not in client.run(Import("torch._dynamo")).stats
    (fallback,) = client.run(Import("torch._inductor.compile_fx")).stats["fallbacks"]
    assert fallback.endswith("home/cache/inductor: Not a directory.")
