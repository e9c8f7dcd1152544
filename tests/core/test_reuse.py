import random

import pytest

from mtfarm.core.translate.reuse import Assembly, PendingLines, in_order


@pytest.mark.parametrize("seed", range(10))
def test_each_text_is_whole_and_only_lines_that_are_not_stored_are_translated(seed):
    """A part is a tuple of source lines. Some parts get lost, and the line "0" always fails."""
    rng, earlier, lost = random.Random(seed), [], set()
    for _ in range(5):
        text = [str(rng.randrange(30)) for _ in range(rng.randrange(25))]
        pending, old = PendingLines(text), []
        for index, parts, _ in earlier:
            old += pending.reuse(index, parts, lambda part: part not in lost)
        skipped = pending.skipped(0, len(text))
        new = [line for n, line in enumerate(text) if n not in skipped]
        stored = {line for *_, lines in earlier for line, part in lines if part not in lost}
        assert new == [line for line in dict.fromkeys(text) if line not in stored]

        parts = [tuple(new[:4]), tuple(new[4:]), *dict.fromkeys(old)]
        assembly = Assembly(text, sum(parts, ()), list(map(len, parts)))
        assert list(in_order(assembly.order, parts.__getitem__, 3)) == text
        assert assembly.count_distinct(assembly.order[0] < 2) == len(new)
        failed = assembly.lines_at([n for n, line in enumerate(p) if line == "0"] for p in parts)
        assert failed.tolist() == [line == "0" for line in text]
        lines = [(line, parts[n]) for line, n in zip(text, assembly.order[0], strict=True)]
        earlier.append((assembly.index(~failed), parts, [own for own in lines if own[0] != "0"]))
        lost.add(rng.choice(parts))
