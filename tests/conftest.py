import gc
import os
import shutil
import signal
import subprocess
import sys
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from pathlib import Path
from unittest import mock

import pynvml
import pytest
import toy_gpus
from cluster import S3, Cluster, MissingServer, Postgres
from filelock import FileLock
from fork_server import ForkServer
from playwright.sync_api import sync_playwright

CORES = sorted(os.sched_getaffinity(0))
TOYS = Path(__file__).with_name("toys")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync"]

# A shell's background jobs ignore Ctrl-C, and so would the processes that tests interrupt.
signal.signal(signal.SIGINT, signal.default_int_handler)
gc.set_threshold(50_000)  # Each full collection would walk all of PyTorch and Numba.
# Toy models are slower on several threads, which spin while they wait for a busy core.
os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1", GOMP_SPINCOUNT="2000")

#: Modules that need several cores, or whose jobs must run side by side.
SIDE_BY_SIDE = {"test_faults", "test_first_run", "test_deployment"}

#: Modules about how processes start and end, whose processes therefore start as a user's do.
UNFORKED = {"test_deployment", "test_environment", "test_faults", "test_first_run"}
UNFORKED |= {"test_forks", "test_gpu_check", "test_home_faults", "test_kernel_fallbacks"}
UNFORKED |= {"test_parallel", "test_pool", "test_suspended"}


def pytest_addoption(parser):
    parser.addoption(
        "--fail-on-skip",
        action="store_true",
        help="fail a test that lacks its data or server; only CUDA may be missing",
    )


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("fail_on_skip") and "cuda" not in _marks(item):
        report.outcome = "failed"
        report.longrepr = str(report.longrepr)
    return report


@pytest.hookimpl(wrapper=True)
def pytest_make_collect_report(collector):
    report = yield
    if report.skipped and collector.config.getoption("fail_on_skip"):
        report.outcome = "failed"
        report.longrepr = str(report.longrepr)
    return report


def pytest_collection_modifyitems(items):
    """Slow files go first, so that parallel workers end together."""
    order = ["tests", "workers", "client", "db"]
    items.sort(key=lambda item: [*order, name := item.path.parent.name].index(name))
    gc.freeze()  # No collection need walk what the modules have imported.


def _marks(item):
    return {mark.name for mark in item.iter_markers()}


@pytest.fixture(scope="session", autouse=True)
def no_real_farm(tmp_path_factory):
    """Keeps the tests away from whatever farm the developer's shell names."""
    with pytest.MonkeyPatch.context() as patch:
        for name in os.environ.keys() - {"MTFARM_TEST_DATA"}:
            if name.startswith(("MTFARM_", "FLOWER_")):
                patch.delenv(name)
        patch.setenv("MTFARM_HOME", str(tmp_path_factory.getbasetemp() / "unused-home"))
        yield


@pytest.fixture(scope="module", autouse=True)
def lean_farms(request):
    """In a parallel run, a whole farm keeps to one core, and so to one runner.

    A second would load PyTorch and the kernels again, and threads would wait for each other.
    """
    whole = request.path.parent.name in ("tests", "client")
    worker = os.environ.get("PYTEST_XDIST_WORKER")
    if not worker or not whole or request.path.stem in SIDE_BY_SIDE:
        yield
        return
    with on_cores([CORES[int(worker.removeprefix("gw")) % len(CORES)]]):
        yield


@pytest.fixture(scope="session")
def fork_server(no_real_farm, worker_id):
    """In a parallel run it starts at once, so that no test on the busy cores waits for it."""
    server = ForkServer()
    if worker_id != "master":
        assert server.line
    return server


@pytest.fixture(scope="module", autouse=True)
def forked_processes(request, fork_server):
    with nullcontext() if request.path.stem in UNFORKED else fork_server.in_use():
        yield


@contextmanager
def on_cores(cores):
    """For this thread, and for the threads and processes that it starts."""
    before = os.sched_getaffinity(0)
    os.sched_setaffinity(0, cores)
    try:
        yield
    finally:
        os.sched_setaffinity(0, before)


@pytest.fixture(autouse=True)
def same_environment():
    """`monkeypatch` may outlive a cluster, and would then bring the cluster's settings back."""
    with mock.patch.dict(os.environ):
        yield


@pytest.fixture(scope="session")
def data():
    """The folder of public corpora."""
    folder = os.environ.get("MTFARM_TEST_DATA")
    if not folder:
        pytest.skip("MTFARM_TEST_DATA does not name the folder of test corpora")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def made_once(tmp_path_factory, worker_id):
    """Gives a folder of that name, which the first test process to ask for it fills with `make`."""
    base = tmp_path_factory.getbasetemp()

    def folder_of(name, make):
        folder = (base if worker_id == "master" else base.parent) / f"shared-{name}"
        with FileLock(f"{folder}.lock"):
            if not (done := Path(f"{folder}.done")).exists():
                folder.mkdir(exist_ok=True)
                make(folder)
                done.touch()
        return folder

    return folder_of


@pytest.fixture(scope="session")
def postgres():
    try:
        with on_cores(CORES):
            server = Postgres()
    except MissingServer as error:
        pytest.skip(str(error))
    yield server
    server.close()


@pytest.fixture(scope="session")
def s3():
    try:
        server = S3()
    except MissingServer as error:
        pytest.skip(str(error))
    yield server
    server.close()


@pytest.fixture
def bucket(s3, monkeypatch):
    for name, value in s3.environment.items():
        monkeypatch.setenv(name, value)
    return s3.new_store()


@pytest.fixture
def cluster(postgres):
    """A shared farm with no workers yet, whose leases and checkpoints are short."""
    try:
        with Cluster(postgres, MTFARM_LEASE_SECONDS="4", MTFARM_CHECKPOINT_SECONDS="0.3") as farm:
            yield farm
    except MissingServer as error:
        pytest.skip(str(error))


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=QUIET)
        yield browser.new_page()
        browser.close()


@pytest.fixture
def toy_kinds(monkeypatch):
    """Teaches this process, and those that it starts, the job kinds of `toys/toy_jobs.py`."""
    import toy_jobs  # noqa: F401

    monkeypatch.setenv("PYTHONPATH", str(TOYS), prepend=os.pathsep)


class Script(subprocess.Popen):
    """A user's script in `folder`. What it has printed so far can be read while it runs."""

    def __init__(self, code, folder, name):
        self._files = folder / f"{name}.out", folder / f"{name}.err"
        (file := folder / f"{name}.py").write_text(code)
        with self._files[0].open("w") as out, self._files[1].open("w") as err:
            options = {"stdout": out, "stderr": err, "cwd": folder, "start_new_session": True}
            super().__init__([sys.executable, "-u", file.name], **options)

    def printed(self):
        return self._files[0].read_text()

    def complaints(self):
        return self._files[1].read_text()

    def finish(self):
        """The lines that it has printed, once it has ended well."""
        assert self.wait(120) == 0, self.complaints()
        return self.printed().splitlines()


@pytest.fixture
def start_script(tmp_path, toy_kinds):
    """Starts scripts, and ends them with whatever they have forked."""
    started = []

    def start(code):
        started.append(Script(code, tmp_path, f"script{len(started)}"))
        return started[-1]

    yield start
    for script in started:
        with suppress(ProcessLookupError):
            os.killpg(script.pid, signal.SIGKILL)
        script.wait()


@pytest.fixture
def plug(tmp_path, monkeypatch, toy_kinds):
    """Gives this process, and those that it starts, the GPUs of `toy_gpus.describe`."""
    monkeypatch.setenv("TOY_GPUS", str(tmp_path / "gpus"))
    monkeypatch.delenv("CUDA_VISIBLE_DEVICES", raising=False)
    monkeypatch.setattr(pynvml, "nvmlLib", toy_gpus.Library())
    monkeypatch.setattr(pynvml, "_nvmlGetFunctionPointer_cache", {})
    toy_gpus.describe(tmp_path / "gpus")
    return partial(toy_gpus.describe, tmp_path / "gpus")
