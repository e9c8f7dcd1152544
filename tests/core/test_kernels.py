import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.jit import kernels
from mtfarm.core.jit.kernels import in_threads, kernel, step, vector_step


class Share(Host):
    threads = 1

    def __init__(self, threads):
        self.threads = threads


@pytest.fixture
def four_cores(monkeypatch):
    monkeypatch.setattr(kernels, "usable_cores", lambda: [0, 1, 2, 3])


@pytest.mark.parametrize("threads", [1, 2, 7])
def test_threads_are_a_map(threads):
    assert list(in_threads(str, range(50), Share(threads))) == list(map(str, range(50)))
    assert list(in_threads(str, [], Share(threads))) == []


def test_results_keep_their_order_when_a_later_task_ends_first(four_cores):
    second_done = threading.Event()

    def work(task):
        return second_done.set() if task else second_done.wait(30)

    assert list(in_threads(work, [0, 1], Share(2))) == [True, None]


@pytest.mark.parametrize(("threads", "ahead"), [(1, 0), (3, 3), (4, 8)])
def test_few_tasks_are_taken_ahead(four_cores, threads, ahead):
    tasks = iter(range(100))
    assert next(in_threads(str, tasks, Share(threads))) == "0"
    assert next(tasks) == ahead + 1


def test_an_error_reaches_the_caller_and_leaves_no_thread():
    before = threading.active_count()
    with pytest.raises(ZeroDivisionError):
        list(in_threads(lambda n: 1 / (n - 5), range(100), Share(2)))
    assert threading.active_count() == before


def test_a_stopping_host_interrupts():
    host = Share(1)
    results = in_threads(str, range(100), host)
    next(results)
    host.stopping = True
    with pytest.raises(Interrupted):
        list(results)


@step
def is_absorbed(small, large):
    return (small + large) - large == 0


@kernel
def allocates(size):
    return len(np.zeros(size))


@vector_step
def first_caller(small, large):
    return is_absorbed(small, large) and allocates(3) == 3


def test_a_function_does_not_take_on_the_options_of_its_first_caller():
    assert first_caller(1.0, 1e30)
    assert is_absorbed(1.0, 1e30)


@step
def factorial(n):
    return n * factorial(n - 1) if n else 1


@kernel
def factorials(size):
    found = np.empty(size, np.int64)
    for n in range(size):
        found[n] = factorial(n)
    return found


def test_kernels_python_and_itself_may_all_call_a_function():
    assert factorials(6).tolist() == [1, 1, 2, 6, 24, 120]
    assert not factorial.signatures  # No machine code was made for it alone.
    assert factorial(10) == 3_628_800


@pytest.fixture
def package(tmp_path):
    """A copy of `kernels`, in a package whose `outer` calls `inner` through `middle`."""
    core = tmp_path / "mtfarm" / "core"
    (core / "part").mkdir(parents=True)
    for folder in core.parent, core, core / "part":
        (folder / "__init__.py").touch()
    ours = Path(kernels.__file__).parents[1]
    for name in "jit", "io":
        shutil.copytree(ours / name, core / name)
    shutil.copy(ours / "errors.py", core)
    for name, imports, value in [
        ("outer", "from mtfarm.core.part import (\n    middle,\n)", "middle.value()"),
        ("part/middle", "from mtfarm.core.inner import value as inner", "inner()"),
        ("inner", "", "1"),
    ]:
        code = f"from mtfarm.core.jit.kernels import step\n@step\ndef value(): return {value}"
        (core / f"{name}.py").write_text(f"{imports}\n{code}")
    return core


def run(core, cache):
    """The value of `outer` in a new process, and whether it came from the cache."""
    environment = {k: v for k, v in os.environ.items() if k != "NUMBA_CACHE_DIR"}
    environment |= {"XDG_CACHE_HOME": str(cache), "PYTHONPATH": os.pathsep.join(sys.path)}
    code = "from mtfarm.core.outer import value; print(value(), bool(value.stats.cache_hits))"
    command = [sys.executable, "-B", "-S", "-c", code]  # Without `site`, only the copy is found.
    return subprocess.check_output(command, cwd=core.parents[1], env=environment, text=True).split()


def test_the_cache_is_used_until_a_callee_changes(package, tmp_path):
    assert run(package, tmp_path / "cache") == ["1", "False"]
    (package / "unrelated.py").write_text("x = 1")
    assert run(package, tmp_path / "cache") == ["1", "True"]
    inner = package / "inner.py"
    inner.write_text(inner.read_text().replace("return 1", "return 2"))
    assert run(package, tmp_path / "cache") == ["2", "False"]


def test_a_new_caller_takes_in_callees_from_the_cache(package, tmp_path):
    run(package, tmp_path / "cache")
    kept = {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*.callee.*.kernel")}
    outer = package / "outer.py"
    outer.write_text(outer.read_text() + " + 1")
    assert run(package, tmp_path / "cache") == ["2", "False"]
    assert len(kept) == 2
    assert kept == {file: file.stat().st_mtime_ns for file in tmp_path.rglob("*.callee.*.kernel")}


def test_without_a_writable_cache_nothing_is_kept(package, tmp_path):
    (tmp_path / "file").touch()
    assert run(package, tmp_path / "file") == ["1", "False"]
    assert not list(tmp_path.rglob("*.kernel"))


def test_processes_that_start_together_compile_a_kernel_once(package, tmp_path):
    with ThreadPoolExecutor() as pool:
        outcomes = pool.map(run, [package] * 3, [tmp_path / "cache"] * 3)
    assert sorted(cached for _, cached in outcomes) == ["False", "True", "True"]
