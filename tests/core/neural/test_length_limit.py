"""A translation that reaches the length limit is marked as cut, whichever search made it."""

from dataclasses import replace

import pytest
import torch

from mtfarm.core.io.host import Host
from mtfarm.core.neural.engine import Translator
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.search_choice import CTRANSLATE, PLAIN, STATIC, Choice, Searches
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.translate.pipeline import translate_lines

SHORT, LONG = "rot hund", "klein alt vogel blau katze haus"


@pytest.fixture(params=[PLAIN, CTRANSLATE, STATIC])
def translator(request, toy):
    """Its limit leaves room for the translation of `SHORT` and one piece more."""
    model = Model.load(toy.model("transformer")[0], torch.device("cpu"))
    limit = len(model.vocabulary.encode_target("red dog")) + 1
    model = replace(model, config=replace(model.config, max_target_pieces=limit))
    searches = Searches(model, "float32")
    search = None if request.param == PLAIN else searches.named(request.param)
    searches.choose = lambda settings: Choice(search)
    return Translator(model, SearchSettings(), Host(), searches)


def test_only_the_translation_that_ran_out_of_pieces_is_cut(translator):
    (short,), (long,) = translator.translate([SHORT, LONG], 1)
    assert (short.text, short.cut) == ("red dog", False)
    assert len(long.text.split()) < len(LONG.split())
    assert long.cut


def test_a_line_is_cut_if_any_of_its_sentences_is(translator, toy):
    paragraphs = [SHORT, LONG, SHORT], [SHORT, SHORT]
    lines = [*map("</p><p>".join, paragraphs), f"rot <b>{LONG}</b>"]
    found = translate_lines(translator, lines, toy.convention)
    assert [line.hypotheses[0].cut for line in found] == [True, False, True]
