"""Warnings for a training that has left out much of its data."""

from collections.abc import Mapping

#: Any corpus has a few unusable lines. Above this share of them, the user is warned.
LOSS_SHARE = 0.03


def left_out(lost: int, total: int, noun: str, why: str) -> list[str]:
    """A warning if `lost` is more than a few per cent of `total`. `why` ends its sentence."""
    if lost <= LOSS_SHARE * total:
        return []
    share = f"{lost:,} of the {total:,} {noun} ({lost / total:.0%})"
    return [f"{share} were left out of training, {why}"]


def lost_in_cleaning(dropped: Mapping[str, int], kept: int) -> list[str]:
    """Warn if cleaning dropped many pairs, not counting blank and duplicate ones."""
    lost = {reason: n for reason, n in dropped.items() if reason not in ("empty", "duplicate")}
    why = (
        f"since cleaning dropped them: {by_reason(lost)}. farm.clean(corpus).dropped lists them. "
        "train_phrase and train_nmt take a corpus without cleaning it."
    )
    return left_out(sum(lost.values()), kept + sum(dropped.values()), "pairs", why)


def lost_as_too_long(lost: int, total: int, noun: str) -> list[str]:
    """Warn if a neural trainer dropped many sentences or pairs as `too_long`."""
    why = "as too long for a neural model. Give one sentence on each line."
    return left_out(min(lost, total), total, noun, why)


def by_reason(dropped: Mapping[str, int]) -> str:
    """Format the counts that are not 0, as in "3 duplicate, 1 overlong"."""
    return ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
