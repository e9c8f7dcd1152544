import json
import os
import subprocess
import sys
from pathlib import Path


def test_the_gpu_benchmark_runs_without_data(tmp_path):
    script = Path(__file__).parents[3] / "bench" / "gpu.py"
    environment = os.environ | {"MTFARM_TEST_DATA": "", "OMP_NUM_THREADS": "1"}
    output = subprocess.check_output(
        [sys.executable, script, "--smoke"], cwd=tmp_path, env=environment
    )
    rows = [json.loads(line) for line in output.splitlines()]
    assert [(row["corpus"], row["arch"]) for row in rows] == [
        ("generated", "transformer"),
        ("generated", "rnnsearch"),
    ]
