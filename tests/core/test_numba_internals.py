"""What `core/jit/numba_internals.py` assumes. Run this before allowing a newer Numba."""

from unittest import mock

import numba
import numpy as np
import pytest
from numba.core import caching, codegen, compiler, registry

from mtfarm.core.jit import numba_internals as ours
from mtfarm.core.jit import status
from mtfarm.core.jit.instructions import leading_zeros, trailing_zeros
from mtfarm.core.jit.kernels import kernel, step

#: Each method that we override, after the class of Numba's that has it and our subclass.
HOOKS = [
    (codegen.JITCodeLibrary, ours._Library, "_optimize_functions"),
    (codegen.JITCodeLibrary, ours._EntryLibrary, "_optimize_final_module"),
    (codegen.JITCodeLibrary, ours._CalleeLibrary, "_optimize_final_module"),
    (compiler.Compiler, ours._Compiler, "compile_extra"),
    (caching.NullCache, ours._Kept, "load_overload"),
    (caching.NullCache, ours._Kept, "save_overload"),
    (registry.CPUDispatcher, ours._Form, "compile"),
]


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))


def caller_and_callee():
    double = step(lambda number: 2 * number)
    return kernel(lambda number: double(number) + 1), double


@pytest.mark.parametrize(("base", "subclass", "name"), HOOKS)
def test_numba_calls_each_method_that_we_override(base, subclass, name):
    assert hasattr(base, name)
    with mock.patch.object(subclass, name, autospec=True, side_effect=vars(subclass)[name]) as hook:
        assert caller_and_callee()[0](20) == 41
    assert hook.called


def test_a_callee_has_no_entry_for_python():
    caller, callee = caller_and_callee()
    caller(1)
    assert not callee.signatures
    (form,) = callee._callee.overloads.values()
    assert "cpython" not in form.library.get_llvm_str()


def test_a_closure_is_kept_under_the_name_of_the_kernel_that_it_calls(tmp_path):
    def run(callee):
        return kernel(lambda number: callee(number) + 1)(20)

    def kept():
        return len(list(tmp_path.rglob("*.entry.*.kernel")))

    assert (run(caller_and_callee()[1]), run(caller_and_callee()[1]), kept()) == (41, 41, 1)
    assert (run(step(lambda number: 3 * number)), kept()) == (61, 2)


def test_a_step_cannot_allocate():
    with pytest.raises((numba.NumbaError, RuntimeError), match="NRT"):
        step(lambda: len(np.zeros(3)))()


def test_listeners_hear_once_of_a_kernel_and_its_callees(monkeypatch):
    monkeypatch.setattr(status, "listeners", [(heard := []).append])
    caller_and_callee()[0](1)
    assert heard == [True, False]


def test_zeros_are_counted_from_both_ends():
    count = step(lambda bits: (leading_zeros(bits), trailing_zeros(bits)))
    counts = [count(np.uint64(bits)) for bits in (0, 1, 0b101000, 1 << 63)]
    assert counts == [(64, 64), (63, 0), (58, 3), (0, 63)]
