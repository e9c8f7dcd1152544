"""Systems: a class for each engine, whose step runs alike in a farm's job and in one process.

To add an engine, subclass `DecodingSystem`, `Combination` or `System` in a file of its own, and
list that file here. Importing this package loads neither NumPy nor PyTorch.
"""

from importlib import import_module

from mtfarm.core.systems.base import ENGINES as ENGINES
from mtfarm.core.systems.base import System as System
from mtfarm.core.systems.base import engine_named as engine_named
from mtfarm.core.systems.base import system_of as system_of

_MODULES = (
    "neural",
    "phrase",
    "hiero",
    "rescored",
    "ensemble",
    "confusion",
    "mbr",
    "outputs",
    "tool",
    "multilingual",
)

for _module in _MODULES:
    import_module(f"{__name__}.{_module}")
