"""Translating in this process, with no farm: `system.load()` and `mtfarm.load(folder)`."""

import os
import sys
import tempfile
import threading
import warnings
from collections.abc import Iterable
from pathlib import Path

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice
from mtfarm.core.io.forks import after_fork, unforked
from mtfarm.core.io.host import Host
from mtfarm.core.systems import in_process, system_of
from mtfarm.core.systems.base import System, Task, Translated
from mtfarm.core.systems.faults import failed_checks
from mtfarm.core.systems.guidance import with_pairs
from mtfarm.core.systems.runtime import Files, Json, Runtime, Tools
from mtfarm.core.systems.saved.folder import FILE, load_system
from mtfarm.core.systems.saved.linked_files import LinkedFiles
from mtfarm.core.text.language_pairs import choose_pair, language_pair, spelled
from mtfarm.core.text.line_files import check_lines

#: The most lines that are translated together. Other threads get their turn between such blocks.
_BLOCK_LINES = 10_000

#: Searches on a GPU share a stream and their CUDA graphs, so all their translators take turns.
_GPU_TURN = threading.Lock()


class _Caller(Host):
    @property
    def threads(self) -> int:
        """As many as the program lets PyTorch have, or else every core."""
        count = getattr(sys.modules.get("torch"), "get_num_threads", None)
        return int(count()) if count else super().threads


class Translator:
    """A system that is loaded in this process, with its glossary and its memory.

    Any thread may call it, and calls take turns.
    """

    def __init__(
        self, tree: Json, files: Files, device: str | None, tools: Tools | None = None
    ) -> None:
        if device is not None:
            check_choice("device", device, ("cpu", "cuda"))
        self._system, self._runtime = system_of(tree), Runtime(files, _Caller(), device, tools)
        self._turn = _GPU_TURN if _uses_gpu(self._system, device) else threading.Lock()
        after_fork(self, Translator._leave_parent)
        with self._turn, unforked():
            in_process.load_tree(self._system, self._runtime)

    def __repr__(self) -> str:
        return f"<Translator {self._system.engine} {'→'.join(self.langs)}>"

    @property
    def langs(self) -> tuple[str, str]:
        convention = self._system.convention
        return convention.source_lang, convention.target_lang

    def translate(self, lines: Iterable[str]) -> list[str]:
        """Return the translation of each line.

        It warns of lines that were copied untranslated, were cut off or fail the check, and of any
        slower path.
        """
        if isinstance(lines, str | bytes | os.PathLike) or not isinstance(lines, Iterable):
            raise InputError(
                f"translate takes a list of lines, not {lines!r:.80}. To translate one sentence, "
                "put it in a list."
            )
        sources, size = list(check_lines(lines)), min(self._system.most_lines(1), _BLOCK_LINES)
        texts, failures, cut, notices = list[str](), dict[int, str](), list[int](), list[str]()
        faults: dict[int, str] = {}
        for start in range(0, len(sources), size):
            found, failed = self._run(Task(sources[start : start + size]))
            faults |= {start + n: reason for n, reason in failed.items()}
            texts += (own[0].text for own in found.lists)
            failures |= {start + n: cause for n, (_, cause) in found.failures.items()}
            cut += (n for n, own in enumerate(found.lists, start) if own[0].cut)
            notices += (said for report in found.reports for said in report.get("fallbacks", ()))
        if failures:
            notices.append(
                f"{len(failures):,} of {len(texts):,} lines were copied untranslated: "
                f"{_numbers(failures)}. The first is {sources[min(failures)]!r:.80}. "
                f"{failures[min(failures)]}"
            )
        if cut:
            notices.append(
                f"{len(cut):,} of {len(texts):,} translations were cut off at the model's length "
                f"limit: {_numbers(cut)}. The first is of {sources[cut[0]]!r:.80}."
            )
        if faults:
            notices.append(
                f"{len(faults):,} of {len(texts):,} translations "
                f"{'has' if len(faults) == 1 else 'have'} a fault: {_numbers(faults)}. "
                f"The first is of {sources[min(faults)]!r:.80}. {faults[min(faults)]}"
            )
        for notice in dict.fromkeys(notices):
            warnings.warn(notice, stacklevel=2)
        return texts

    def _run(self, task: Task) -> tuple[Translated, dict[int, str]]:
        """Return the lists, and the reason for each line that fails the check. It never warns."""
        with self._turn, unforked():
            found = in_process.translate(self._system, task, self._runtime)
            return found, failed_checks(self._system, task, found, self._runtime) or {}

    def _remember(self, pairs: Iterable[tuple[str, str]]) -> None:
        """Put pairs on top of its memory, as exact and as near matches."""
        with self._turn, unforked():
            self._system = with_pairs(self._system, pairs)

    def _leave_parent(self) -> None:
        """In a forked child, the thread whose turn it was does not exist."""
        self._turn = threading.Lock()


def load(
    folder: str | os.PathLike[str],
    *,
    device: str | None = None,
    langs: tuple[str, str] | None = None,
) -> Translator:
    """Load the folder that `system.save` wrote, which is checked first. It needs no farm.

    `device` is "cpu" or "cuda". By default networks run on a GPU if there is one. `langs` chooses
    among the pairs of a system that has several.
    """
    wanted = None if langs is None else language_pair(langs)
    if not isinstance(folder, str | os.PathLike):
        raise InputError(f"load takes a folder, not {folder!r:.80}. A system has its own .load().")
    if not ((path := Path(folder).expanduser()) / FILE).is_file():
        raise InputError(f"{path} has no {FILE}. Give a folder that system.save wrote.")
    with tempfile.TemporaryDirectory(prefix="mtfarm-") as scratch:
        files = LinkedFiles(Path(scratch))
        directions = system_of(load_system(files, path)).directions
        pairs = list(directions)
        if pairs[1:] and not wanted:
            raise InputError(f"{path} has {spelled(pairs)}. Choose one, as with langs={pairs[0]}.")
        pair = choose_pair(pairs, *wanted, str(path)) if wanted else pairs[0]
        return Translator(directions[pair].tree, files, device)


def load_pairs(folder: Path, device: str | None) -> list[Translator]:
    """Load every language pair of a saved system."""
    with tempfile.TemporaryDirectory(prefix="mtfarm-") as scratch:
        files = LinkedFiles(Path(scratch))
        directions = system_of(load_system(files, folder)).directions
        return [Translator(own.tree, files, device) for own in directions.values()]


def _uses_gpu(system: System, device: str | None) -> bool:
    if device == "cpu" or not any("gpu" in part.queues for part in system.walk()):
        return False
    from mtfarm.core.neural.device import best_device

    return best_device().type == "cuda"


def _numbers(indexes: Iterable[int]) -> str:
    """Name the first few lines, counting from 1."""
    numbers = [str(index + 1) for index in sorted(indexes)]
    return f"line{'s' * (len(numbers) > 1)} {', '.join(numbers[:5] + ['…'] * (len(numbers) > 5))}"
