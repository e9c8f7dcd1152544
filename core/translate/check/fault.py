"""What the check reports."""

from collections.abc import Iterable
from itertools import islice
from typing import NamedTuple

#: A reason names at most this many things, each of at most this many characters.
_NAMED, _NAME_CHARS = 3, 60


class Fault(NamedTuple):
    """What is plainly wrong with a translation. `reason` is for the user."""

    kind: str
    reason: str


def fault_of(kind: str, problem: str, culprits: Iterable[str]) -> list[Fault]:
    """Return one fault that names the first culprits, or none if there is no culprit."""
    names = [name[:_NAME_CHARS] for name in islice(dict.fromkeys(culprits), _NAMED)]
    return [Fault(kind, f"{problem}: {', '.join(names)}")] if names else []
