"""Checks and then times neural training and search on a GPU, in under eight minutes.

    python bench/gpu.py [STAGE …]    # on Multi30k if MTFARM_TEST_DATA has it, else generated text
    python bench/gpu.py --smoke      # tiny, and on a CPU if need be: shows only that it runs

It needs the checkout, PyTorch, NumPy, SentencePiece, safetensors, regex and sacreBLEU, and no
network or database. CTranslate2 and Transformers join the races if they are installed.

Each stage has a process and a time limit of its own, since a CUDA error spoils its process. The
exit code is 1 if any stage failed.
"""

import argparse
import os
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

HERE = Path(__file__).resolve().parent

SECONDS = 470

#: Each function of `gpu_stages.py`, and the most seconds that it may take. The checks come first.
STAGES = {
    "device": 30,
    "check_training": 60,
    "check_updates": 40,
    "check_searches": 50,
    "check_two_gpus": 50,
    "check_compiling": 140,
    "time_searches": 90,
    "time_training": 90,
}


def run(stage: str, seconds: float, arguments: list[str], environment: dict[str, str]) -> bool:
    command = [sys.executable, "-u", str(HERE / "gpu_stages.py"), stage, *arguments]
    with subprocess.Popen(command, env=environment, start_new_session=True) as process:
        try:
            cause = f"exit code {code}" if (code := process.wait(max(seconds, 0))) else None
        except subprocess.TimeoutExpired:
            cause = f"not done in {seconds:.0f} s"
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
    if cause:
        print(f"FAILED  {stage}: {cause}", flush=True)
    return not cause


def main() -> None:
    parser = argparse.ArgumentParser(description="Check and time neural MT on a GPU.")
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=", ".join(STAGES))
    parser.add_argument("--smoke", action="store_true", help="tiny models, on a CPU if need be")
    options = parser.parse_args()
    if unknown := set(options.stages) - STAGES.keys():
        parser.error(f"there is no stage {min(unknown)}")
    deadline, failed = time.monotonic() + SECONDS, []
    with tempfile.TemporaryDirectory() as folder:
        # A package that has only `core`, so that no client is loaded and nothing is installed.
        (package := Path(folder, "mtfarm")).mkdir()
        (package / "__init__.py").touch()
        (package / "core").symlink_to(HERE.parent / "core")
        paths = os.pathsep.join(filter(None, [folder, os.environ.get("PYTHONPATH")]))
        environment = os.environ | {"PYTHONPATH": paths}
        arguments = [folder, *["--smoke"] * options.smoke]
        for stage in dict.fromkeys(["device", *(options.stages or STAGES)]):
            seconds = min(STAGES[stage] * (1 + 3 * options.smoke), deadline - time.monotonic())
            if not run(stage, seconds, arguments, environment):
                failed.append(stage)
            if failed == ["device"]:
                break
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


if __name__ == "__main__":
    main()
