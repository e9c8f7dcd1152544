"""The wheel against the source. `.ci/install` has the slow checks, which install it."""

import ast
import os
import re
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import pytest

from mtfarm.report import doctor
from mtfarm.workers.runtime.settings import Settings

ROOT = Path(__file__).parents[1]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
FOLDERS = {"client": "mtfarm", **{name: f"mtfarm/{name}" for name in ("core", "db", "workers")}}
SOURCES = {
    Path(package, file.relative_to(ROOT / folder)).as_posix(): file
    for folder, package in FOLDERS.items()
    for file in (ROOT / folder).rglob("*")
    if file.is_file() and "__pycache__" not in file.parts
}


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    for name in FOLDERS:
        shutil.copytree(ROOT / name, folder / name, ignore=shutil.ignore_patterns("__pycache__"))
    for name in "pyproject.toml", PROJECT["readme"]:
        shutil.copy(ROOT / name, folder)
    build = "from setuptools.build_meta import build_wheel; build_wheel('dist')"
    subprocess.run([sys.executable, "-c", build], cwd=folder, check=True, stdout=subprocess.PIPE)
    with zipfile.ZipFile(*folder.glob("dist/*.whl")) as archive:
        yield archive


def test_the_wheel_has_every_module_and_data_file_and_nothing_else(wheel):
    metadata = f"mtfarm-{PROJECT['version']}.dist-info/"
    assert {name for name in wheel.namelist() if not name.startswith(metadata)} == SOURCES.keys()
    assert "mtfarm/py.typed" in SOURCES


def test_the_dependencies_are_what_the_source_imports():
    modules = {"flower", "psycopg", "python_multipart"}  # One is run, and libraries load the rest.
    for file in (file for file in SOURCES.values() if file.suffix == ".py"):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.ImportFrom):
                modules.add(node.module)
            elif isinstance(node, ast.Import):
                modules.update(alias.name for alias in node.names)
    foreign = {name.split(".")[0] for name in modules} - sys.stdlib_module_names - {"mtfarm"}
    providers = packages_distributions()
    used = {providers[name][0].lower().replace("_", "-") for name in foreign}
    extras = PROJECT["optional-dependencies"]
    declared = PROJECT["dependencies"] + extras["parquet"] + extras["serve"]
    bounded = (re.match(r"([\w-]+)(\[\w+\])?>=", line) for line in declared)
    assert {match[1] for match in bounded if match} == used


def command(*arguments, **environment):
    line = [sys.executable, "-m", "mtfarm", *arguments]
    return subprocess.check_output(line, env=os.environ | environment, text=True)


def test_the_version_is_the_projects():
    assert command("--version") == f"mtfarm {PROJECT['version']}\n"


def test_the_shell_completes_commands_without_loading_the_farm(capfd):
    asking = {"_MTFARM_COMPLETE": "complete_bash", "COMP_WORDS": "mtfarm tra", "COMP_CWORD": "1"}
    assert command(**asking, PYTHONPROFILEIMPORTTIME="1").split() == ["train", "translate"]
    loaded = set(re.findall(r"(?m)\| +(\w+)$", capfd.readouterr().err))
    assert "typer" in loaded
    assert not loaded & {"sqlalchemy", "numpy", "celery", "torch"}


def test_the_doctor_tells_of_a_cache_that_cannot_be_written(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setattr(doctor, "_pytorch", lambda: "Loading it takes seconds.")
    monkeypatch.setattr(doctor, "_local_trial", list)
    for cache, faults in ("folder", []), ("file", ["kernels"]):
        monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / cache))
        findings = list(doctor.examine(Settings.local(tmp_path / "home")))
        assert [f.check for f in findings if not f.ok and "XDG_CACHE_HOME" in f.detail] == faults
