"""Compiling kernels with Numba: once for each machine, and with as little work as will do.

Left alone, Numba optimizes a function, wraps it for Python and makes its machine code, and then
does it all again inside each caller. Here a function has two forms, each made only when needed. Its
*callee* is unoptimized LLVM code for other kernels to take in. Its *entry* is for Python, and is
optimized once, with its callees as private functions whose unused arguments LLVM can drop.
"""

import gc
import hashlib
import logging
import os
import re
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import cache, cached_property
from pathlib import Path
from typing import Any

import filelock
import numba
from llvmlite import binding as llvm
from numba.core import codegen, compiler, event, registry
from numba.core.compiler_lock import global_compiler_lock

from mtfarm.core.cache import user_cache
from mtfarm.core.host import COMPILING_LOG

_CORE = Path(__file__).parent
_IMPORT = re.compile(r"^from mtfarm\.core\.?([\w.]*) import (\([^)]*|.*)", re.MULTILINE)
_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}

#: The seconds that a process waits for another to compile a kernel.
_PATIENCE = 60

_config: Any = numba.config


def compiled(function: Callable[..., Any], **options: Any) -> Any:
    """Every option must be given, or the function would inherit those of its first caller."""
    return function if _config.DISABLE_JIT else _Entry(function, _OPTIONS | options)


class _Library(codegen.JITCodeLibrary):
    """A function's LLVM module. Subclasses hook into how Numba finishes it."""

    def _optimize_functions(self, ll_module: Any) -> None:
        """Optimizing the entry's whole module repeats these passes, so they are left out."""
        ll_module.data_layout = self._codegen._data_layout


class _EntryLibrary(_Library):
    def _optimize_final_module(self) -> None:
        for function in self._final_module.functions:
            if function.linkage == llvm.Linkage.linkonce_odr and function.name.startswith("_ZN"):
                function.linkage = llvm.Linkage.internal
        super()._optimize_final_module()  # type: ignore[no-untyped-call]


class _CalleeLibrary(_Library):
    def _optimize_final_module(self) -> None:
        """Drop dead code, keep a copy for callers, and leave none to become machine code."""
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_dead_code_elimination_pass()
        passes.add_global_dead_code_eliminate_pass()  # Unused addresses would forbid caching.
        passes.run(self._final_module, self._codegen._pass_builder())  # type: ignore[no-untyped-call]
        self._shared_module = self._final_module.clone()
        for function in self._shared_module.functions:
            if not function.is_declaration and function.linkage == llvm.Linkage.external:
                function.linkage = llvm.Linkage.linkonce_odr
        for function in self._final_module.functions:
            if not function.is_declaration:
                function.linkage = llvm.Linkage.available_externally


class _Compiler(compiler.Compiler):
    def compile_extra(self, func: Any) -> Any:
        state = self.state
        kind = _CalleeLibrary if state.flags.no_cpython_wrapper else _EntryLibrary
        state.library = kind(state.targetctx.codegen(), func.__qualname__)
        state.library.enable_object_caching()
        return super().compile_extra(func)  # type: ignore[no-untyped-call]


class _Form(registry.CPUDispatcher):
    """One form of a function, which is kept in a folder of this name."""

    def __init__(self, function: Any, options: dict[str, Any], name: str) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)
        self._folder = _cache_folder(Path(function.__code__.co_filename), name)
        if self._folder:
            given, _config.CACHE_DIR = _config.CACHE_DIR, self._folder
            try:
                self.enable_caching()
            finally:
                _config.CACHE_DIR = given

    def compile(self, sig: Any) -> Any:
        """One process of a machine compiles a kernel, and the others wait to load it."""
        with global_compiler_lock, ExitStack() as held:
            if self._folder:
                file = Path(self._folder, f"{self.__module__}.{self.py_func.__name__}.lock")
                with suppress(OSError):  # A timeout too: whoever holds it may be frozen.
                    held.enter_context(filelock.FileLock(file, _PATIENCE, is_singleton=True))
            return super().compile(sig)


class _Entry(_Form):
    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, options, "entries")

    @cached_property
    def _callee(self) -> _Form:
        return _Form(self.py_func, self.targetoptions | {"no_cpython_wrapper": True}, "callees")

    @property
    def _numba_type_(self) -> Any:
        """What another kernel sees under this function's name."""
        return numba.types.Dispatcher(self._callee)


class _Announcer(event.Listener):
    """Logs when compiling starts and ends. In between, collecting garbage would only waste time."""

    depth, collecting = 0, False

    def on_start(self, event: Any) -> None:
        self.depth += 1
        if self.depth == 1:
            self.collecting = gc.isenabled()
            gc.disable()
            logging.getLogger(COMPILING_LOG).debug("Compiling: %s", True)

    def on_end(self, event: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            if self.collecting:
                gc.enable()
            logging.getLogger(COMPILING_LOG).debug("Compiling: %s", False)


event.register("numba:compile", _Announcer())  # type: ignore[no-untyped-call]


@cache
def _cache_folder(file: Path, name: str) -> str:
    """Where a module's kernels are kept, or "" if that cannot be written.

    Numba's own fallbacks would not be keyed by the fingerprint, so then nothing is kept.
    """
    try:
        root = _config.CACHE_DIR or user_cache()
        folder = Path(root, "kernels", _fingerprint(file), name)
        folder.mkdir(parents=True, exist_ok=True)
    except (OSError, RuntimeError):  # The second is a user without a home.
        return ""
    return str(folder) if os.access(folder, os.W_OK) else ""


def _fingerprint(file: Path) -> str:
    """A hash of a module and of all that it imports by `from mtfarm.core... import`.

    Numba checks only a kernel's own file, and would run a stale copy of a callee from another.
    """
    seen, unread = {file}, [file]
    while unread:
        found = _imports(unread.pop()) - seen
        seen |= found
        unread += found
    sources = sorted(source.read_bytes() for source in seen)
    return hashlib.sha256(b"\0".join([numba.__version__.encode(), *sources])).hexdigest()[:16]


@cache
def _imports(file: Path) -> set[Path]:
    candidates = []
    for module, names in _IMPORT.findall(file.read_text(encoding="utf-8")):
        path = _CORE.joinpath(*module.split("."))
        candidates += [path, *(path / name for name in re.findall(r"\w+", names))]
    return {source for path in candidates if (source := path.with_suffix(".py")).is_file()}
