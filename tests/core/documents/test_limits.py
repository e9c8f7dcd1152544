"""Dense and odd files: each is refused at once, or takes time in proportion to its size."""

import random
import re

import pytest

from mtfarm.core.documents.formats import open_document
from mtfarm.core.documents.segments import wrapping
from mtfarm.core.errors import InputError


@pytest.mark.parametrize("piece", ["<b>", "{a}", " a=b"])
def test_a_dense_page_is_refused_before_it_is_parsed(piece):
    with pytest.raises(InputError, match="over the limit of 2,000,000 lines, tags"):
        open_document("a.html", piece.encode() * 2_000_001, "html", ("en", "de"), None)


def test_a_cut_is_chosen_among_a_few_gaps_however_many_rows_there_are(monkeypatch):
    tried, cost = [], wrapping._cost
    monkeypatch.setattr(wrapping, "_cost", lambda *own: tried.append(0) or cost(*own))
    assert wrapping.spread(" ".join(["ab cd"] * 1000), [3] * 1000) == ["ab cd"] * 1000
    assert len(tried) < 20_000


def test_the_cut_is_the_cheapest_of_all():
    generator = random.Random(1)
    for _ in range(200):
        text = " ".join(generator.choices(["a", "b,", "word"], [20, 1, 2], k=40))
        share = generator.randrange(1, 1000)
        gaps = [gap.start() for gap in re.finditer(" ", text)]
        best = min(gaps, key=lambda gap: wrapping._cost(text, gap, len(text) * share / 1000))
        assert wrapping.spread(text, [share, 1000 - share]) == [text[:best], text[best + 1 :]]
