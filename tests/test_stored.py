"""What each release stored, which this version must open whole. See `fixtures/make.py`."""

import json
import runpy
import shutil
import sqlite3
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pytest

import mtfarm

ARCHIVES = sorted(Path(__file__).with_name("fixtures").glob("*.tar.xz"))

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # The text is a toy's.


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    shutil.unpack_archive(request.param, folder)
    return SimpleNamespace(
        folder=folder,
        script=SimpleNamespace(**runpy.run_path(folder / "experiment.py")),
        **json.loads((folder / "recorded.json").read_bytes()),
    )


@pytest.fixture(scope="module")
def farm(release):
    with mtfarm.connect(release.folder / "home") as farm:
        yield farm


@pytest.fixture
def no_job_runs(release, farm):
    """A result that cannot be read would be made again, and so seem to be whole."""
    before = attempts(release)
    yield
    assert attempts(release) == before


def attempts(release):
    with closing(sqlite3.connect(release.folder / "home/mtfarm.db")) as database:
        return set(database.execute("SELECT kind, id, attempt, status FROM jobs"))


def like(recorded, tolerance=0):
    """Equals what was recorded, with any keys that were added since."""
    if isinstance(recorded, dict):
        return Including({key: like(value, tolerance) for key, value in recorded.items()})
    if isinstance(recorded, list):
        return [like(value, tolerance) for value in recorded]
    if isinstance(recorded, float):
        return pytest.approx(recorded, rel=tolerance, abs=tolerance)
    return recorded


class Including(dict):
    def __eq__(self, other):
        return all(key in other and value == other[key] for key, value in self.items())


def test_this_version_has_an_archive():
    assert f"{version('mtfarm')}.tar.xz" in [path.name for path in ARCHIVES]


def test_names_resolve(release, farm, no_job_runs):
    for name, recorded in release.names.items():
        handle = farm.get(name)
        assert {"id": handle.id, "stats": handle.stats} == like(recorded)
        assert {step["status"] for step in handle.lineage()} == {"done"}


def test_results_read_back(release, farm, no_job_runs):
    assert release.script.read_back(farm) == like(release.results)


def test_the_script_runs_again_and_starts_no_job(release, farm, no_job_runs):
    made = release.script.run(farm, release.folder / "inputs")
    assert {name: handle.id for name, handle in made.items()} == {
        name: recorded["id"] for name, recorded in release.names.items()
    }


def test_the_systems_translate_new_text(release, farm):
    before = attempts(release)
    for name, recorded in release.translations.items():
        found = release.script.translate(farm, farm.get(name), release.sources)
        assert found == like(recorded, 1e-3), name
    assert before <= attempts(release), "A stored result was made again."


def test_the_saved_system_translates_in_a_new_home(release, tmp_path):
    with mtfarm.connect(tmp_path) as farm:
        system = farm.import_model(release.folder / "system", langs=release.script.LANGS)
        found = release.script.translate(farm, system, release.sources)
    assert found == like(release.translations["combined"], 1e-3)
