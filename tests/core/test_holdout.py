import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.text.holdout import assign_parts, count_seen, fingerprints


def test_overlap_ignores_capitals_spacing_and_blank_lines():
    seen = [fingerprints(["Ein Haus.", ""]), fingerprints(["Straße"])]
    assert count_seen(["ein  haus .", "STRASSE", "", " ", "Ein Baum."], seen) == 2


@pytest.mark.parametrize("seed", range(5))
def test_only_whole_pairs_with_a_source_of_their_own_are_held_out(seed):
    source = ["twin", "Twin", "", "untranslated", "a", "b", "c"]
    target = ["x", "y", "z", " ", "x", "y", "z"]
    parts = assign_parts(source, target, [2, 1], seed).tolist()
    assert (parts[:4], sorted(parts[4:])) == ([0] * 4, [1, 1, 2])
    with pytest.raises(InputError, match="Cannot hold out 4 of 7 pairs, of which 3"):
        assign_parts(source, target, [4], seed)
