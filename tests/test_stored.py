"""What each release stored, which this version must open whole. See `fixtures/make.py`."""

import json
import lzma
import os
import re
import runpy
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from importlib.metadata import version
from pathlib import Path
from types import SimpleNamespace

import pytest
import sqlalchemy as sa
from cluster import Cluster, MissingServer

import mtfarm
from mtfarm.db.tables import jobs
from mtfarm.workers.job import Ref, Traits, decode_fields
from mtfarm.workers.kinds import KINDS

ARCHIVES = sorted(Path(__file__).with_name("fixtures").glob("*.tar.xz"))

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")  # The text is a toy's.


@pytest.fixture(scope="module", params=ARCHIVES, ids=lambda path: path.name.removesuffix(".tar.xz"))
def release(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release")
    shutil.unpack_archive(request.param, folder)
    return SimpleNamespace(
        folder=folder,
        archive=request.param,
        script=SimpleNamespace(**runpy.run_path(folder / "experiment.py")),
        **json.loads((folder / "recorded.json").read_bytes()),
    )


def unpacked(release, folder):
    shutil.unpack_archive(release.archive, folder)
    return folder / "home"


@pytest.fixture(scope="module", params=["home", "moved", "postgresql"])
def farm(request, release, tmp_path_factory):
    """The release's home, a farm into which this version moves it, and the release's own farm."""
    home = unpacked(release, tmp_path_factory.mktemp(request.param))
    if request.param == "home":
        with mtfarm.connect(home) as farm:
            yield farm
        return
    try:
        with Cluster(request.getfixturevalue("postgres")) as cluster:
            if request.param == "moved":
                subprocess.run([sys.executable, "-m", "mtfarm", "move", home], check=True)
            else:
                restore(release, cluster, home)
            shutil.rmtree(home)
            cluster.worker("cpu", "gpu", slots=1)
            with mtfarm.connect() as farm:
                yield farm
    except MissingServer as error:
        pytest.skip(str(error))


def restore(release, cluster, home):
    """Loads the dump, less the commands that are psql's own, and gives it the home's files."""
    dump = release.archive.with_name(release.archive.name.replace(".tar", ".sql"))
    cluster.query(
        re.sub(r"(?m)^\\(un)?restrict .*", "", lzma.decompress(dump.read_bytes()).decode())
    )
    ((marker,),) = cluster.query("SELECT id FROM farm")
    (home / "store/farms").mkdir()
    (home / "store/farms" / marker).touch()
    shutil.move(home / "store", os.environ["MTFARM_STORE"])


@pytest.fixture
def no_job_runs(farm):
    """A result that cannot be read would be made again, and so seem to be whole."""
    before = attempts(farm)
    yield
    # The check has grown since 0.1.0, so its translations are reviewed anew.
    assert {job[0] for job in attempts(farm) - before} <= {"review"} and before <= attempts(farm)


def attempts(farm):
    query = sa.text("SELECT kind, id, attempt, status FROM jobs")
    return set(map(tuple, farm._session.database.execute(query)))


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


def test_the_catalogue_lists_and_describes_every_name(release, farm, no_job_runs):
    listed = {row["name"] for row in farm.list(kind=["corpus", "model", "translation", "score"])}
    assert listed >= release.names.keys() - {"perplexity"}
    for name, recorded in release.names.items():
        assert farm.show(name) == like(recorded | {"status": "done"})
    assert farm.show("trained")["machine_seconds"]["gpu"] > farm.get("trained").stats["seconds"]


def test_old_names_are_shared_and_a_network_that_went_stale_is_whole_again(release, tmp_path):
    home, networks = unpacked(release, tmp_path), "('train_neural_lm', 'fit_neural_lm')"
    with closing(sqlite3.connect(home / "mtfarm.db")) as database:
        stale = f"UPDATE jobs SET status = 'stale', digest = NULL WHERE kind IN {networks}"
        digests = set(database.execute("SELECT id, digest FROM jobs"))
        database.executescript(stale)
        with mtfarm.connect(home, project="ana") as farm:
            assert {(row["project"], row["status"]) for row in farm.names()} == {("shared", "done")}
            assert farm.get("shared/brnn").id == farm.get("brnn").id
        assert set(database.execute("SELECT id, digest FROM jobs")) == digests


def test_the_migration_gives_each_job_what_its_kind_declares(release, tmp_path):
    with mtfarm.connect(unpacked(release, tmp_path)) as farm:
        rows = farm._session.database.execute(sa.select(jobs))
        refs = {job.id: Ref(job.id, decode_fields(Traits, job.traits)) for job in rows}
        for job in rows:
            kind = KINDS[job.kind].from_params(job.params, refs)
            assert (job.rerun, job.self_contained) == (kind.rerun, kind.self_contained), job.kind


def test_results_read_back(release, farm, no_job_runs):
    found, recorded = release.script.read_back(farm), dict(release.results)
    assert [row for row in recorded.pop("review") if row not in found["review"]] == []
    assert found == like(recorded)


def test_the_script_runs_again_and_redoes_only_what_rests_on_a_translation(release, tmp_path):
    """The text is raw, and the pipeline round the engines has been mended since."""
    with mtfarm.connect(unpacked(release, tmp_path)) as farm:
        before = attempts(farm)
        made = release.script.run(farm, release.folder / "inputs")
        changed = {name for name, own in made.items() if own.id != release.names[name]["id"]}
        assert changed == {
            *("tuned", "guided", "rescored", "combined", "mbr", "best"),
            *("translation", "document", "evaluation"),
            "paired",  # Sentence alignment has gained pairs of three sentences and one.
        }
        assert made["translation"].lines() == release.results["translation"]
        assert before <= attempts(farm), "A stored result was made again."


def test_a_lost_translation_is_made_again_under_its_old_id(release, tmp_path):
    with mtfarm.connect(home := unpacked(release, tmp_path)) as farm:
        (chunk,) = farm.get("translation")._result["chunks"]
        (home / "store" / chunk["file"]["path"]).unlink()
        assert farm.get("translation").lines() == release.results["translation"]


def test_the_systems_translate_new_text(release, farm):
    before = attempts(farm)
    for name, recorded in release.translations.items():
        found = release.script.translate(farm, farm.get(name), release.sources)
        assert found == like(recorded, 1e-3), name
    assert before <= attempts(farm), "A stored result was made again."


def test_the_saved_system_translates_in_a_new_home(release, tmp_path):
    with mtfarm.connect(tmp_path) as farm:
        system = farm.import_model(release.folder / "system", langs=release.script.LANGS)
        found = release.script.translate(farm, system, release.sources)
    assert found == like(release.translations["combined"], 1e-3)
