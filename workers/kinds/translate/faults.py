"""Which lines of a translation have a fault: they fail the check, or were copied or cut off.

A translation of raw text has the numbers of those lines in its `faults`, and counts them in its
stats. An evaluation's translations have neither, nor has one that 0.1.0 made.
"""

from collections.abc import Iterable
from typing import TYPE_CHECKING

from mtfarm.db.store import Blob, Store
from mtfarm.workers.context import Context
from mtfarm.workers.job import Json
from mtfarm.workers.records import keep_records, read_records

if TYPE_CHECKING:
    from mtfarm.core.translate.review import Flags


def keep_numbers(context: Context, name: str, lines: Iterable[int]) -> Blob | None:
    """Store the numbers of some lines, if there are any."""
    numbers = list(map(int, lines))
    return keep_records(context, f"{name}.jsonl", numbers) if numbers else None


def read_flags(store: Store, file: Blob | None, count: int) -> "Flags":
    """Return whether each of `count` lines is among those that `keep_numbers` stored."""
    import numpy as np

    flags = np.zeros(count, bool)
    flags[np.fromiter(read_records(store, file) if file else (), int)] = True
    return flags


def with_faults(stats: Json, faults: int) -> Json:
    """Return the stats with this count of faults and a warning of it, for any that they had."""
    warnings = [own for own in stats["warnings"] if not own.endswith(_ADVICE)]
    # Lines that were copied or cut off have warnings of their own.
    if faults > stats["failures"] + stats.get("cut", 0):
        have = "has" if faults == 1 else "have"
        warnings.append(f"{faults:,} of {stats['lines']:,} translations {have} {_ADVICE}")
    return stats | {"faults": faults, "warnings": warnings}


_ADVICE = (
    "a fault, such as a changed number or a lost placeholder. `.review`, or --review, says which."
)
