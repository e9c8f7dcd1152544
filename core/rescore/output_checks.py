"""Signs that another toolkit's outputs are not what their user takes them for."""

from collections.abc import Sequence

from mtfarm.core.metrics.mismatch import mismatches
from mtfarm.core.translate.engine import Hypothesis


def doubts_about(
    lists: Sequence[Sequence[Hypothesis]],
    source: Sequence[str],
    reference: Sequence[str],
    lowercase: bool,
) -> list[str]:
    """Warnings for some lines' lists."""
    firsts = [found[0].text for found in lists]
    warnings = mismatches(firsts, reference, lowercase)
    copies = [
        ours == theirs != right
        for ours, theirs, right in zip(firsts, source, reference, strict=True)
    ]
    if 2 * sum(copies) > len(lists):
        warnings.append("Most lines equal their source. Is this the file of translations?")
    if 2 * sum(found[0].score < found[-1].score for found in lists) > len(lists):
        warnings.append("Scores rise down the lists, and the first of each is taken as the best.")
    names = {name for found in lists for hypothesis in found for name in hypothesis.features}
    if uneven := sorted(name for name in names if f"{name}_0" in names):
        warnings.append(f"{uneven[0]} has one value in some lines, and several in others.")
    return warnings


def constant_features(lists: Sequence[Sequence[Hypothesis]]) -> set[str]:
    """Those that every hypothesis has, unlike sparse ones."""
    each = [set(h.features) for found in lists for h in found if h.features]
    return set.intersection(*each) if each else set()
