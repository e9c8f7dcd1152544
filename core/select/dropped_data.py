"""Warnings for a training that has left out much of its data."""

from collections.abc import Iterable, Mapping

#: Any corpus has a few unusable lines. Above this share of them, the user is warned.
LOSS_SHARE = 0.03

#: Names, terms and `OK` are often the same in both languages. Copies of up to this many words are
#: taken for such, unless they are over this share of the corpus.
_NAME_WORDS, _NAME_SHARE = 3, 0.15


def left_out(lost: int, total: int, noun: str, why: str) -> list[str]:
    """A warning if `lost` is more than a few per cent of `total`. `why` ends its sentence."""
    if lost <= LOSS_SHARE * total:
        return []
    share = f"{lost:,} of the {total:,} {noun} ({lost / total:.0%})"
    return [f"{share} were left out of training, {why}"]


def lost_in_cleaning(dropped: Mapping[str, int], kept: int, copies: Iterable[str]) -> list[str]:
    """Warn if cleaning dropped many pairs, not counting blank ones, duplicates and names.

    `copies` are the sources of the untranslated pairs. They are read only if it would warn.
    """
    from mtfarm.core.text.training_pairs import count_words

    total = kept + sum(dropped.values())
    lost = {reason: n for reason, n in dropped.items() if reason not in ("empty", "duplicate")}
    if sum(lost.values()) > LOSS_SHARE * total:
        names = sum(count_words(source) <= _NAME_WORDS for source in copies)
        lost["untranslated"] -= names if names <= _NAME_SHARE * total else 0
    why = (
        f"since cleaning dropped them: {by_reason(lost)}. farm.clean(corpus).dropped lists them. "
        "train_phrase and train_nmt take a corpus without cleaning it."
    )
    return left_out(sum(lost.values()), total, "pairs", why)


def lost_as_too_long(lost: int, total: int, noun: str) -> list[str]:
    """Warn if a neural trainer dropped many sentences or pairs as `too_long`."""
    why = "as too long for a neural model. Give one sentence on each line."
    return left_out(min(lost, total), total, noun, why)


def by_reason(dropped: Mapping[str, int]) -> str:
    """Format the counts that are not 0, as in "3 duplicate, 1 overlong"."""
    return ", ".join(f"{count:,} {reason}" for reason, count in dropped.items() if count)
