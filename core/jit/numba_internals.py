"""Compiling kernels with Numba: once for each machine, and with as little work as will do.

Left alone, Numba optimizes a function, wraps it for Python and makes its machine code, and then
does it all again inside each caller. Here a function has two forms, each made only when needed. Its
*callee* is unoptimized LLVM code for other kernels to take in. Its *entry* is for Python, and is
optimized once, with its callees as private functions whose unused arguments LLVM can drop.

Numba's public interface has no place for that, nor for a cache with checksums. This is the only
file that goes beyond it, and `tests/core/test_numba_internals.py` checks what it assumes.
"""

import hashlib
import pickle
import sys
from collections.abc import Callable
from functools import cached_property
from pathlib import Path
from typing import Any, TypeVar, cast

import llvmlite
import numba
import numpy as np
from llvmlite import binding as llvm
from numba.core import caching, codegen, compiler, registry, serialize
from numba.core.compiler_lock import global_compiler_lock

from mtfarm.core.jit.fingerprint import fingerprint
from mtfarm.core.jit.kernel_cache import KERNELS

_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_VERSIONS = sys.implementation.cache_tag, numba.__version__, llvmlite.__version__, np.__version__

_Function = TypeVar("_Function", bound=Callable[..., Any])
_config: Any = numba.config


def dispatcher(function: _Function, *, allocates: bool, fastmath: bool | set[str]) -> _Function:
    """What `numba.njit` would return, but with two forms that are kept in `KERNELS`.

    Every option is given, or the function would inherit those of its first caller.
    """
    options = _OPTIONS | {"_nrt": allocates, "fastmath": fastmath}
    return function if _config.DISABLE_JIT else cast(_Function, _Entry(function, options))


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


class _Kept(caching.NullCache):
    """Keeps one form of a function in `KERNELS`.

    Numba's own cache has no checksums and raises on any trouble. Its index is written before its
    data, so after a full disk it can name another signature's code.
    """

    def __init__(self, function: Any, form: str) -> None:
        self._function, self._form, code = function, form, function.__code__
        self._source = fingerprint(Path(code.co_filename)), code.co_firstlineno

    def name(self, sig: Any, context: Any) -> str:
        """The file's name has a hash of all that the machine code depends on."""
        function = self._function
        held = (cell.cell_contents for cell in function.__closure__ or ())
        parts = [one._cache.name(sig, context) if isinstance(one, _Form) else one for one in held]
        closure = serialize.dumps(parts)  # type: ignore[no-untyped-call]
        machine = context.codegen().magic_tuple(), _VERSIONS
        key = hashlib.sha256(repr((self._source, closure, machine, sig)).encode()).hexdigest()[:24]
        return f"{function.__module__}.{function.__name__}.{self._form}.{key}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        target_context.refresh()
        if content := KERNELS.read(self.name(sig, target_context)):
            try:
                kept_sig, parts = pickle.loads(content)
                if kept_sig == sig:  # Two types may print alike.
                    return compiler.CompileResult._rebuild(target_context, *parts)  # type: ignore[no-untyped-call]
            except Exception as error:  # A class that it names may have moved.
                KERNELS.report_unusable(repr(error))
        return None

    def save_overload(self, sig: Any, cres: Any) -> None:
        if cres.library.has_dynamic_globals:
            KERNELS.report(f"{self._function.__name__} holds an address, so it cannot be kept.")
        else:
            content = serialize.dumps((sig, cres._reduce()))  # type: ignore[no-untyped-call]
            KERNELS.write(self.name(sig, cres.target_context), content)


class _Form(registry.CPUDispatcher):
    """One form of a function, which is kept under this name."""

    def __init__(self, function: Any, options: dict[str, Any], name: str) -> None:
        super().__init__(function, targetoptions=options, pipeline_class=_Compiler)
        self._cache: _Kept = _Kept(function, name)

    def compile(self, sig: Any) -> Any:
        with global_compiler_lock, KERNELS.making(self._cache.name(sig, self.targetctx)):
            return super().compile(sig)


class _Entry(_Form):
    def __init__(self, function: Any, options: dict[str, Any]) -> None:
        super().__init__(function, options, "entry")

    @cached_property
    def _callee(self) -> _Form:
        return _Form(self.py_func, self.targetoptions | {"no_cpython_wrapper": True}, "callee")

    @property
    def _numba_type_(self) -> Any:
        """What another kernel sees under this function's name."""
        return numba.types.Dispatcher(self._callee)
