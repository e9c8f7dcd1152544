"""Rules for all the source: what imports what, its patterns, and what the package holds."""

import ast
import importlib
import re
import subprocess
import sys
import tomllib
from pathlib import Path

import pytest

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {"core": {"core"}, "db": {"db"}, "workers": {"workers", "db", "core"}}

#: What any package may import, even `db`, which knows no algorithm.
PLUMBING = ("mtfarm.core.errors", "mtfarm.core.io.")


def core_modules():
    files = (file.relative_to(ROOT).with_suffix("") for file in (ROOT / "core").rglob("[!_]*.py"))
    return [".".join(["mtfarm", *file.parts]) for file in files]


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*{{name.split('.')[0] for name in sys.modules}})"
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    imported = set()
    for file in (ROOT / package).rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.ImportFrom):
                imported.add(node.module)
            elif isinstance(node, ast.Import):
                imported.update(alias.name for alias in node.names)
    own = {name for name in imported if name.startswith("mtfarm")}
    own = {name for name in own if not name.startswith(PLUMBING)}
    assert {name.removeprefix("mtfarm.").split(".")[0] for name in own} == MAY_IMPORT[package]


def test_no_pattern_of_re_repeats_a_group_possessively():
    """Before Python 3.11.5, `(?:ab?c)*+` matches "a". `(?>(?:ab?c)*)` is right in all."""
    patterns = [
        value.pattern
        for name in core_modules()
        for value in vars(importlib.import_module(name)).values()
        if isinstance(value, re.Pattern)
    ]
    assert patterns
    assert not [p for p in patterns if re.search(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+", str(p))]


def test_a_client_loads_no_numeric_library(tmp_path):
    code = "import mtfarm, mtfarm.cli, mtfarm.workers.runtime.local_pool\n"
    code += f"mtfarm.connect({str(tmp_path)!r})"
    assert not loaded_by(code) & {"torch", "numba", "numpy", "sacrebleu", "celery"}


def test_the_core_loads_neither_celery_nor_sqlalchemy():
    loaded = loaded_by("\n".join(f"import {name}" for name in core_modules()))
    assert "torch" in loaded
    assert not loaded & {"celery", "sqlalchemy", "core", "db", "workers"}


def test_the_wheel_lists_every_package():
    listed = tomllib.loads((ROOT / "pyproject.toml").read_text())["tool"]["setuptools"]["packages"]
    tops = ("client", *MAY_IMPORT)
    folders = {file.parent.relative_to(ROOT) for top in tops for file in (ROOT / top).rglob("*.py")}
    found = {".".join(["mtfarm", *folder.parts]).replace(".client", "") for folder in folders}
    assert set(listed) == found
