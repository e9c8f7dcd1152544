"""The process in which a saved system's models are rewritten or checked.

It keeps NumPy, Numba and PyTorch out of the client. A library that crashes on a damaged file ends
only this process. It reads its order from a file, and leaves there any error that is the user's.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mtfarm.core.errors import InputError
from mtfarm.core.systems.runtime import Json


def run_beside(subject: str, task: str, **arguments: Any) -> None:
    """Run one of the `TASKS` in a new process, and wait for it. `subject` starts an error."""
    with tempfile.TemporaryDirectory(prefix="mtfarm-") as scratch:
        (file := Path(scratch, "order.json")).write_text(json.dumps(arguments))
        command = [sys.executable, "-P", "-m", __name__, task, str(file)]
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True)
        answer = json.loads(file.read_bytes())
    if "error" in answer:
        raise (InputError if answer["bad_input"] else OSError)(answer["error"])
    if done.returncode:
        output = done.stderr.decode(errors="replace")[-2000:]
        raise ChildProcessError(f"{subject} ended with code {done.returncode}.\n{output}")


def _rewrite(_: Path, models: list[list[str]]) -> None:
    """Each model is "table" or "aligner", the folder that it is in, and the one to write."""
    from mtfarm.core.align.canonical import canonical_aligner
    from mtfarm.core.align.model import Model
    from mtfarm.core.phrase.canonical import write_canonical_table
    from mtfarm.core.phrase.table import PhraseTable

    for form, source, folder in models:
        if form == "table":
            write_canonical_table(PhraseTable.load(Path(source)), Path(folder))
        else:
            canonical_aligner(Model.load(Path(source))).save(Path(folder))


def _check(scratch: Path, folder: str, system: Json) -> None:
    from mtfarm.core.systems.saved.tree_checks import check_system

    check_system(Path(folder), system, scratch)


#: Each takes a scratch folder, and then the order's arguments.
TASKS: dict[str, Callable[..., None]] = {"rewrite": _rewrite, "check": _check}


def main(task: str, file: Path) -> None:
    try:
        TASKS[task](file.parent, **json.loads(file.read_bytes()))
    except (InputError, OSError) as error:
        answer = {"error": str(error), "bad_input": isinstance(error, InputError)}
        file.write_text(json.dumps(answer))


if __name__ == "__main__":
    main(sys.argv[1], Path(sys.argv[2]))
