"""What a running job has: its inputs, the store, a scratch folder, and its supervisor's ear."""

import logging
import shutil
import tempfile
import threading
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from mtfarm.core.io.host import Host, Node
from mtfarm.db.store import Blob, LostBlob, Store
from mtfarm.workers.job import Input, Inputs, Json
from mtfarm.workers.model_cache import WarmRuntime

log = logging.getLogger(__name__)

#: A job's note while it compiles, by which a client knows to explain the wait.
COMPILING = "compiling kernels"

_REPORT_SECONDS = 0.25
_Planned = TypeVar("_Planned", bound=Input)


class Context(Host):
    def __init__(self, order: Json, store: Store, tell: Callable[[Json], None]) -> None:
        self.inputs = Inputs(order["inputs"])
        self.store = store
        self.share: int = order["threads"]
        self.checkpoint_seconds = order["checkpoint_seconds"]
        #: Of a job on several workers, each runs it. Only the result of node 0 counts.
        self.node = Node(**order.get("node", {}))
        self.farm: Json = order.get("farm", {})
        #: The parameters and result of each, the newest first.
        self.earlier: list[tuple[Json, Json]] = order.get("earlier", [])
        #: What to call the jobs that this one plans, where its own subject would say too little.
        self.titles: dict[str, str] = {}
        self._path = f"{order['id']}/{order['attempt']}"
        self._checkpoint: list[Blob] | None = order["checkpoint"]
        self._checkpoints = 0
        #: How many checkpoints could not be saved, and why the last of those could not.
        self._unsaved, self._save_error = 0, ""
        self._failing, self._started_over = False, False
        self._tell = tell
        self._reported = 0.0
        self._done, self._note, self._compiling = 0.0, "", False
        self._telling = threading.Lock()  # Any of the job's threads may compile or save.

    @property
    def threads(self) -> int:
        return self.share

    @cached_property
    def runtime(self) -> WarmRuntime:
        """What systems and language models load with."""
        return WarmRuntime(self.store, self)

    @cached_property
    def scratch(self) -> Path:
        """An empty folder that is deleted when the job ends."""
        return Path(tempfile.mkdtemp())

    def folder(self, name: str) -> Path:
        """A new folder within `scratch`."""
        (self.scratch / name).mkdir()
        return self.scratch / name

    def titled(self, job: _Planned, title: str) -> _Planned:
        self.titles[job.id] = title
        return job

    def files_of(self, job: Input, key: str = "files") -> Path:
        """The folder that an input's result lists under `key`."""
        return self.store.fetch_folder(self.inputs[job][key])

    def require(self, value: Json) -> None:
        """Check that the files which a job only passes on are there."""
        for path in self.store.missing(value):
            raise LostBlob(path)

    def keep(self, file: Path) -> Blob:
        """Store an output file."""
        return self.store.put(file, f"jobs/{self._path}/{file.name}")

    def keep_folder(self, folder: Path) -> list[Blob]:
        """Store a folder of outputs, whose files must not be written again."""
        return self.store.put_folder(folder, f"jobs/{self._path}/{folder.name}", final=True)

    def progress(self, done: float, total: float, note: str = "") -> None:
        if (now := time.monotonic()) - self._reported >= _REPORT_SECONDS:
            self._reported = now
            self._done, self._note = min(float(done / total), 1) if total else 0, note
            self._report()

    def set_compiling(self, compiling: bool) -> None:
        self._compiling = compiling
        self._report()

    def _report(self) -> None:
        with self._telling:
            parts = [self._note, *["started over"] * self._started_over]
            parts += ["checkpoints are failing"] * self._failing
            note = COMPILING if self._compiling else ", ".join(filter(None, parts))
            self._tell({"progress": self._done, "note": note})

    def save_checkpoint(self, write: Callable[[Path], None]) -> None:
        self._checkpoints += 1
        self._say({"saving": True})
        try:
            with tempfile.TemporaryDirectory() as folder:
                write(Path(folder))
                path = f"checkpoints/{self._path}.{self._checkpoints}"
                self._checkpoint = self.store.put_folder(Path(folder), path, final=True)
        except Exception as error:
            log.warning("Going on without this checkpoint: %s", error)
            self._unsaved, self._save_error, self._failing = self._unsaved + 1, str(error), True
            self._say({"saving": False})
        else:
            self._failing = False
            self._say({"saving": False, "checkpoint": self._checkpoint})

    def announce(self, rendezvous: str) -> None:
        self._say({"rendezvous": rendezvous})

    def _say(self, message: Json) -> None:
        with self._telling:
            self._tell(message)

    def last_checkpoint(self) -> Path | None:
        try:
            return self.store.fetch_folder(self._checkpoint) if self._checkpoint else None
        except LostBlob as error:
            print(f"Starting over, because the checkpoint is lost: {error}")
            self._started_over = True
            return None

    def checkpoint_fallbacks(self) -> list[str]:
        """Sentences for the job's stats, if it lost a checkpoint or could not save some."""
        lost = "The job started over, because its checkpoint was lost."
        unsaved = (
            f"{self._unsaved:,} of {self._checkpoints:,} checkpoints could not be saved, so a stop "
            f"would have lost work. The last error was: {self._save_error}"
        )
        return [lost] * self._started_over + [unsaved] * bool(self._unsaved)

    def close(self) -> None:
        self.store.release()
        if "scratch" in vars(self):
            shutil.rmtree(self.scratch, ignore_errors=True)
