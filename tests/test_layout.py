"""Rules for all the source: what imports what, its patterns, and what the package holds."""

import ast
import importlib
import pkgutil
import re
import subprocess
import sys
import tomllib
from collections import defaultdict
from functools import cache
from graphlib import CycleError, TopologicalSorter
from pathlib import Path

import pytest

from mtfarm.workers.kinds import KINDS

ROOT = Path(__file__).parent.parent
MAY_IMPORT = {"core": {"core"}, "db": {"db"}, "workers": {"workers", "db", "core"}}

#: What any package may import, even `db`, which knows no algorithm.
PLUMBING = ("mtfarm.core.errors", "mtfarm.core.io.")

#: It has a test of its own.
NUMBA_INTERNALS = "mtfarm.core.jit.numba_internals"

#: The private names of other libraries that the source needs, for want of public ones.
PRIVATE = [
    "sacrebleu.BLEU._compute_score_from_stats",
    "sacrebleu.BLEU._extract_corpus_statistics",
    "sacrebleu.BLEU._preprocess_segment",
    "torch._dynamo.config.recompile_limit",
    "torch._dynamo.maybe_mark_dynamic",
    "torch._inductor.compile_fx",
    *(f"torch._foreach_{name}_" for name in ("copy", "lerp", "mul", "sub", "zero")),
]

#: Python's manual describes these, in spite of their underscores.
DOCUMENTED = {"_asdict", "_exit", "_fields", "_getframe", "_make", "_replace"}


@cache
def source():
    """The syntax tree of each module, by the name under which it is imported."""
    trees = {}
    for file in (file for top in ("client", *MAY_IMPORT) for file in (ROOT / top).rglob("*.py")):
        name = ".".join(["mtfarm", *file.relative_to(ROOT).with_suffix("").parts])
        trees[name.replace(".client", "").removesuffix(".__init__")] = ast.parse(file.read_text())
    return trees


def core_modules():
    return [name for name in source() if name.startswith("mtfarm.core.")]


def imports(node, annotations=True):
    """The full name of all that is imported anywhere under a node, also in functions."""
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom):
        assert not node.level, "Imports are absolute."
        yield from (f"{node.module}.{alias.name}" for alias in node.names)
    elif not annotations and isinstance(node, ast.If) and ast.unparse(node.test) == "TYPE_CHECKING":
        for child in node.orelse:
            yield from imports(child, annotations)
    elif not isinstance(node, ast.expr):
        for child in ast.iter_child_nodes(node):
            yield from imports(child, annotations)


def own_imports(module, annotations=True):
    names = imports(source()[module], annotations)
    modules = {name if name in source() else name.rpartition(".")[0] for name in names}
    return modules & source().keys() - {module}


def cycle_in(graph):
    try:
        TopologicalSorter(graph).prepare()
    except CycleError as error:
        return error.args[1][::-1]
    return []


def constants_in(node):
    return [part.value for part in ast.walk(node) if isinstance(part, ast.Constant)]


def loaded_by(code):
    script = f"import sys\n{code}\nprint(*{{name.split('.')[0] for name in sys.modules}})"
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return set(done.stdout.split())


@pytest.mark.parametrize("package", MAY_IMPORT)
def test_imports_run_one_way(package):
    users = (name for name in source() if name.startswith(f"mtfarm.{package}"))
    own = {name for user in users for name in own_imports(user) if not name.startswith(PLUMBING)}
    assert {name.removeprefix("mtfarm.").split(".")[0] for name in own} == MAY_IMPORT[package]


def test_modules_have_no_cycle():
    """Two classes may name each other in annotations, since those imports never run."""
    assert not cycle_in({name: own_imports(name, annotations=False) for name in source()})


def test_the_packages_of_core_have_no_cycle():
    graph = defaultdict(set)
    for name in source():
        if name.startswith("mtfarm.core."):
            package = name.split(".")[2]
            graph[package] |= {other.split(".")[2] for other in own_imports(name)} - {package}
    assert "joint" in graph["phrase"]
    assert not cycle_in(graph)


def test_an_import_in_a_function_counts_towards_a_cycle():
    lazy = ast.parse("def f():\n    from a import b\nif TYPE_CHECKING:\n    import c")
    assert set(imports(lazy, annotations=False)) == {"a.b"}
    assert set(imports(lazy)) == {"a.b", "c"}
    assert set(cycle_in({"a": {"b"}, "b": {"a", "c"}})) == {"a", "b"}


def test_the_check_shares_no_code_with_protecting():
    """Else a mistake in protecting would hide itself from the check."""
    check = "mtfarm.core.translate.check"
    reached = [name for name in source() if name.startswith(check)]
    for name in reached:
        reached += own_imports(name) - set(reached)
    shared = {name for name in reached if not name.startswith((check, *PLUMBING))}
    assert shared == {f"mtfarm.core.text.{name}" for name in ("convention", "patterns", "rules")}


def test_core_has_no_loose_file_but_its_error():
    assert {file.name for file in (ROOT / "core").glob("*.py")} == {"__init__.py", "errors.py"}


def test_the_database_knows_no_job_kind_by_name():
    """Migrations may, since they describe the past."""
    comparisons = [
        node
        for name, tree in source().items()
        if name.startswith("mtfarm.db.") and ".migrations" not in name
        for node in ast.walk(tree)
        if isinstance(node, ast.Compare | ast.Call)
        and re.match(r"[\w.]*\bkind\b", ast.unparse(node))
    ]
    assert comparisons
    assert not {value for node in comparisons for value in constants_in(node)} & KINDS.keys()


def test_one_file_has_numbas_internals():
    public = ("numba.extending", "numba.types", "numba.core.event")
    users = {
        name
        for name, tree in source().items()
        for imported in imports(tree)
        if imported.split(".")[0] == "numba" and not imported.startswith(public)
    }
    assert users == {NUMBA_INTERNALS}


def test_other_libraries_private_names_are_listed_and_exist():
    """A private attribute that the source never defines is some library's."""
    defined, used = set(), set()
    for name, tree in source().items():
        for node in ast.walk(tree) if name != NUMBA_INTERNALS else ():
            match node:
                case ast.Attribute(attr=found, ctx=ast.Load()):
                    used.add(found)
                case ast.Attribute(attr=found) | ast.Name(id=found, ctx=ast.Store()):
                    defined.add(found)
                case ast.FunctionDef(name=found) | ast.ClassDef(name=found):
                    defined.add(found)
        used.update(part for imported in imports(tree) for part in imported.split("."))
    private = {name for name in used - defined - DOCUMENTED if re.match("_[a-zA-Z]", name)}
    assert private
    assert private <= {part for name in PRIVATE for part in name.split(".")}
    for name in PRIVATE:
        pkgutil.resolve_name(name)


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
