"""Checks of the arguments that users give."""

from collections.abc import Collection

from mtfarm.core.errors import InputError


def check_choice(name: str, value: object, choices: Collection[str]) -> None:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name}={value!r} is unknown. Choose from {', '.join(choices)}.")


def check_integer(name: str, value: object, low: int, high: int) -> None:
    if type(value) is not int or not low <= value <= high:
        raise InputError(f"{name} must be a whole number from {low:,} to {high:,}, not {value!r}.")


def check_number(name: str, value: object, low: float, high: float) -> float:
    """Returns the value as a float, so that 20 and 20.0 name the same job."""
    if isinstance(value, bool) or not isinstance(value, int | float) or not low <= value <= high:
        raise InputError(f"{name} must be a number from {low:g} to {high:,}, not {value!r}.")
    return float(value)


def settle_numbers(settings: object, **ranges: tuple[float, float]) -> None:
    """Check these fields of a frozen dataclass, and make them floats."""
    for name, (low, high) in ranges.items():
        object.__setattr__(settings, name, check_number(name, getattr(settings, name), low, high))


def check_seed(seed: object) -> None:
    check_integer("seed", seed, 0, 2**32 - 1)


def check_flag(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise InputError(f"{name} must be True or False, not {value!r}.")
