"""`bench/gpu.py` runs on a machine that has only the packages which it names."""

import os
import re
import subprocess
import sys
from importlib.metadata import PackageNotFoundError, distribution, packages_distributions
from pathlib import Path

from packaging.requirements import Requirement

SCRIPT = Path(__file__).parents[3] / "bench" / "gpu.py"
REQUIRED = ["torch", "numpy", "sentencepiece", "safetensors", "regex", "sacrebleu"]


def with_dependencies(names):
    found, pending = set(), list(names)
    while pending:
        try:
            package = distribution(pending.pop())
        except PackageNotFoundError:
            continue
        if package.name not in found:
            found.add(package.name)
            needs = map(Requirement, package.requires or ())
            pending += [n.name for n in needs if not n.marker or n.marker.evaluate({"extra": ""})]
    return found


def run(tmp_path, *arguments, prelude=""):
    """Every other installed package is hidden, from each process."""
    allowed = with_dependencies(REQUIRED) | {"mtfarm"}
    modules = packages_distributions().items()
    hidden = [name for name, owners in modules if name.isidentifier() and not allowed & {*owners}]
    assert {"langcodes", "numba", "ctranslate2", "transformers", "sqlalchemy"} <= {*hidden}
    hiding = f"import sys\nsys.modules.update(dict.fromkeys({hidden}))\n"
    (tmp_path / "sitecustomize.py").write_text(hiding + prelude)
    settings = {"PYTHONPATH": str(tmp_path), "MTFARM_TEST_DATA": "", "OMP_NUM_THREADS": "1"}
    command = [sys.executable, SCRIPT, "--smoke", *arguments]
    return subprocess.run(
        command, cwd=tmp_path, env=os.environ | settings, capture_output=True, text=True
    )


def test_it_runs_on_a_bare_machine_and_goes_on_after_a_crash(tmp_path):
    crash = "import os\nif 'check_two_gpus' in sys.orig_argv: os.abort()"
    done = run(tmp_path, prelude=crash)
    assert re.findall("FAILED +(.*)", done.stdout) == ["check_two_gpus: exit code -6"], done.stderr
    assert done.returncode == 1
    lines = done.stdout.splitlines()
    assert sum(line.startswith("ok ") for line in lines) >= 6
    assert "static search in float32: 30 of 30 lines" in done.stdout
    assert "tokens a second" in done.stdout.partition("FAILED")[2]
    assert "Transformers is not installed" in done.stdout
