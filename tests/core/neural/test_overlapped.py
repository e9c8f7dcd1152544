"""Real tokenizers and searches in the overlapped pipeline, whose two threads share them."""

import pytest
import toy_text
from toy_pretrained import imported

from mtfarm.core.io.host import Host
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.translate import overlapped_pipeline
from mtfarm.core.translate.overlapped_pipeline import BlockHost, translate_overlapped
from mtfarm.core.translate.pipeline import Pipeline, translate_lines


@pytest.mark.parametrize("family", ["marian", "nllb"])
def test_a_pretrained_model_writes_the_same_lines(family, device, monkeypatch):
    monkeypatch.setattr(overlapped_pipeline, "BLOCK_LINES", 20)
    lines = [source + " %s" * (n % 3) for n, (source, _) in enumerate(toy_text.pairs(80))]
    engine = NeuralEngine(imported(family)[0] / "ours", device)
    search, convention = SearchSettings(2, precision="float32"), engine.model.config.convention
    whole = translate_lines(engine.using(search, Host()), lines, convention)
    translator = engine.using(search, host := BlockHost(Host()))
    blocked = translate_overlapped(Pipeline(translator, convention, 1, None), lines, host)
    assert not any(line.failure for line in blocked)
    assert [line.hypotheses[0].text for line in blocked] == [w.hypotheses[0].text for w in whole]
