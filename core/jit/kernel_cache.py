"""The files in which a machine keeps compiled kernels. Nothing here needs Numba.

Each file is one form of one kernel, after a checksum, since damaged machine code may run and give
wrong results. No trouble with a file stops a job: its kernel is compiled, and the cause reported.
"""

import hashlib
import logging
import os
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.io.cache import user_cache
from mtfarm.core.io.durable import replacing
from mtfarm.core.io.locks import Busy, locked
from mtfarm.core.io.plurals import counted

log = logging.getLogger(__name__)

#: The seconds that a process waits for another to compile a kernel.
PATIENCE = 60.0

#: A cache counts as writable if it takes this many bytes, which is room for a few kernels.
_TRIAL_BYTES = 1 << 20

_CHECKSUM_BYTES = hashlib.sha256().digest_size

#: `RuntimeError` is what a user without a home gets.
_FAULTS = (OSError, RuntimeError)


class KernelCache:
    def __init__(self) -> None:
        self._fallbacks: list[str] = []
        #: Waiting for another process is of no use once one has been frozen, or nothing is kept.
        self._waits = True

    @property
    def folder(self) -> Path:
        return Path(os.environ.get("NUMBA_CACHE_DIR") or user_cache(), "kernels")

    def read(self, name: str) -> bytes | None:
        """What was written under this name, if it is there and sound."""
        try:
            file = self._file(name)
        except RuntimeError:
            return None  # Writing it will report that.
        try:
            return _checked(file)
        except (FileNotFoundError, NotADirectoryError):
            return None
        except OSError as error:
            self.report_unusable(error.strerror or str(error))
            return None

    def write(self, name: str, content: bytes) -> None:
        try:
            with replacing(self._file(name)) as draft:
                draft.write_bytes(hashlib.sha256(content).digest() + content)
        except _FAULTS as error:
            self._waits = False
            self.report(self._cannot_keep(error))

    @contextmanager
    def making(self, name: str) -> Iterator[None]:
        """Let one process of the machine compile a kernel, while the others wait to read it."""
        with ExitStack() as held:
            with suppress(*_FAULTS):
                if self._waits and not (file := self._file(name)).exists():
                    self.folder.mkdir(parents=True, exist_ok=True)
                    try:
                        held.enter_context(locked(lock := file.with_suffix(".lock"), PATIENCE))
                    except Busy:
                        self._waits = False
                        log.warning(
                            "Compiling kernels here, since another process has held %s for %g s.",
                            lock,
                            PATIENCE,
                        )
            yield

    def report_unusable(self, cause: str) -> None:
        self.report(f"A kernel in {self.folder} was unusable, so it was compiled again: {cause}.")

    def report(self, sentence: str) -> None:
        """Log why kernels were compiled again, once until `take_fallbacks` is next called."""
        if sentence not in self._fallbacks:
            self._fallbacks.append(sentence)
            log.warning("%s", sentence)

    def take_fallbacks(self) -> list[str]:
        """What has been reported since the last call."""
        taken, self._fallbacks = self._fallbacks, []
        return taken

    def check(self) -> None:
        """Raise `InputError` if kernels cannot be kept, or if any are unusable, which then go."""
        try:
            _try_writing(self.folder)
            unusable = [file for file in self.folder.glob("*.kernel") if not _is_sound(file)]
            for file in unusable:
                file.unlink(missing_ok=True)
        except _FAULTS as error:
            raise InputError(self._cannot_keep(error)) from None
        if unusable:
            raise InputError(
                f"{self.folder} had {counted(len(unusable), 'damaged or unreadable kernel')}, now "
                "removed. They are compiled again when needed. If this recurs, check that disk."
            )

    def _file(self, name: str) -> Path:
        return self.folder / f"{name}.kernel"

    def _cannot_keep(self, error: Exception) -> str:
        cause = f"{self.folder}: {error.strerror}." if isinstance(error, OSError) else error
        return (
            f"Compiled kernels cannot be kept, so every run compiles them again. {cause} "
            "Make room there, or set XDG_CACHE_HOME to a folder that you can write."
        )


def redirect_inductor() -> str | None:
    """If `torch.compile` could not write its cache, have it use `TMPDIR`, and return why.

    PyTorch makes that folder on importing its compiler, so even a job that never compiles would
    fail.
    """
    if folder := os.environ.get("TORCHINDUCTOR_CACHE_DIR"):
        try:
            _try_writing(Path(folder))
        except OSError as error:
            del os.environ["TORCHINDUCTOR_CACHE_DIR"]
            return f"Compiled layers cannot be kept in {folder}: {error.strerror}."
    return None


def _try_writing(folder: Path) -> None:
    """An empty file would fit on a full disk."""
    folder.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=folder) as trial:
        trial.write(os.urandom(_TRIAL_BYTES))


def _checked(file: Path) -> bytes:
    stored = file.read_bytes()
    checksum, content = stored[:_CHECKSUM_BYTES], stored[_CHECKSUM_BYTES:]
    if hashlib.sha256(content).digest() != checksum:
        raise OSError("its file is cut short or damaged")
    return content


def _is_sound(file: Path) -> bool:
    try:
        _checked(file)
    except OSError:
        return False
    return True


#: This process's view of the machine's kernels.
KERNELS = KernelCache()
