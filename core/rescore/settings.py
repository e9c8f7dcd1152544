"""A rescored system's settings and feature names. Imports nothing heavy, for a client's sake."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from itertools import count, islice

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_integer


@dataclass(frozen=True)
class RescoreSettings:
    """The keywords of `with_options`. `nbest` is the size of the lists that are reranked."""

    nbest: int = 200

    def __post_init__(self) -> None:
        check_integer("nbest", self.nbest, 2, 1000)


def scorer_features(scorers: int, taken: Collection[str]) -> list[str]:
    """`scorer0`, `scorer1` and so on, after those of an earlier rescoring."""
    return list(islice((name for n in count() if (name := f"scorer{n}") not in taken), scorers))


def replaced_features(replace: str | None, features: Collection[str]) -> list[str]:
    """The feature of that name or else, for `tm`, all such as `tm0`, `tm_1` and `TM0_1`."""
    if replace is None or replace in features:
        return [replace] if replace else []
    pattern = re.escape(replace) + (r"(_\d+)?" if replace[-1].isdigit() else r"\d*(_\d+)?")
    if group := [name for name in features if re.fullmatch(pattern, name, re.IGNORECASE)]:
        return group
    raise InputError(
        f"replace={replace!r} is not a feature of the system. "
        f"It has: {', '.join(features) or 'none'}."
    )


def candidates(members: int) -> list[list[float]]:
    """The weights to try for an interpolation: 0.1 to 0.9 for one, and the rest in equal parts."""
    return [
        [
            round(tenths if k == favoured else (10 - tenths) / (members - 1), 6) / 10
            for k in range(members)
        ]
        for favoured in range(members if members > 2 else 1)
        for tenths in range(1, 10)
    ]
