from functools import partial

import pytest
import torch

from mtfarm.core.neural.trial import compiler_fault


def no_compiler(*_):
    raise RuntimeError("Failed to find C compiler.")


@pytest.mark.parametrize(
    ("backend", "words"),
    [
        ("eager", None),
        (no_compiler, "uncompiled"),
        (lambda *_: lambda numbers: [numbers], "wrong result"),
    ],
)
def test_the_compiler_is_tried_on_a_known_result(monkeypatch, backend, words):
    monkeypatch.setattr(torch, "compile", partial(torch.compile, backend=backend))
    fault = compiler_fault(torch.device("cpu"))
    assert words in fault if words else fault is None
    assert backend is not no_compiler or "Failed to find C compiler" in fault
