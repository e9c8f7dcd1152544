import json
import shutil

import pytest
import torch

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.neural import engine as engine_module
from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.engine import NeuralEngine, Translator
from mtfarm.core.neural.settings import SearchSettings
from mtfarm.core.text.marks import MARKS

CPU = torch.device("cpu")


def translator(folder, host=None, device=CPU, **search):
    """PyTorch's search."""
    return Translator(NeuralEngine(folder, device).model, SearchSettings(**search), host or Host())


def best(engine, sentences):
    return [hypotheses[0].text for hypotheses in engine.translate(sentences, 1)]


def test_a_saved_model_has_learned_the_task(toy, arch, device):
    outputs = best(translator(toy.model(arch)[0], device=device), toy.dev_source)
    assert sum(o == t for o, t in zip(outputs, toy.dev_target, strict=True)) >= 36


def test_a_sentence_alone_equals_the_same_in_a_batch(toy, arch):
    engine = NeuralEngine(toy.model(arch)[0], CPU).using(
        SearchSettings(precision="float32"), Host()
    )
    sentences = [*toy.dev_source[:10], "hund " * 15, "x"]
    for sentence, batched in zip(sentences, engine.translate(sentences, 3), strict=True):
        (alone,) = engine.translate([sentence], 3)
        assert [h.text for h in alone] == [h.text for h in batched]
        assert [h.score for h in alone] == pytest.approx([h.score for h in batched], abs=1e-4)


def test_the_search_agrees_with_forced_scoring(toy, arch, device):
    engine = translator(toy.model(arch)[0], device=device)
    found = [h for (h,) in engine.translate(toy.dev_source, 1)]
    forced = engine.score(toy.dev_source, [h.text for h in found])
    tolerance = 1e-4 if device == CPU else 0.2
    assert [h.features["nmt"] for h in found] == pytest.approx(forced, abs=tolerance)
    for h in found:
        assert h.score == pytest.approx(h.features["nmt"] / h.features["pieces"])
        assert h.features["words"] == len(h.text.split())


def test_a_long_nbest_list_widens_the_beam(toy, arch):
    (found,) = translator(toy.model(arch)[0], beam=2).translate(["rot hund baum"], 12)
    assert 8 <= len({h.text for h in found}) == len(found) <= 12
    assert [h.score for h in found] == sorted((h.score for h in found), reverse=True)


def favouring(engine, pieces):
    """Rig the model to want those pieces more than any other."""
    plain = engine.model.network.log_probabilities
    bonus = torch.zeros(len(engine.model.vocabulary)).index_fill(0, torch.tensor(pieces), 100)
    engine.model.network.log_probabilities = lambda hidden: (plain(hidden) + bonus).log_softmax(-1)
    return engine


def test_marks_and_controls_come_only_from_the_source(toy):
    engine = translator(toy.model("transformer")[0])
    favouring(engine, engine.model.vocabulary.encode(f"\n\r\0\t{MARKS}")[1:-1])
    plain, marked = engine.translate(["rot hund", f"rot {MARKS[1]} \0 hund"], 5)
    assert all(h.text.isprintable() for h in plain)
    assert all(sorted(c for c in h.text if not c.isprintable()) == ["\0", MARKS[1]] for h in marked)


def test_a_model_that_writes_only_spaces_copies_the_source(toy):
    engine = translator(toy.model("transformer")[0], beam=1)
    assert best(favouring(engine, engine.model.vocabulary.encode("")[:1]), ["rot"]) == ["rot"]


def test_limits_and_no_input(toy):
    engine = translator(toy.model("transformer")[0])
    assert engine.fits("hund " * 30)
    assert not engine.fits("hund " * 300)
    assert engine.translate([], 1) == []
    assert engine.score([], []) == []


def test_progress_is_reported_and_a_stop_is_heard(toy, monkeypatch):
    class Impatient(Host):
        def progress(self, done, total, note=""):
            self.share = done / total
            self.stopping = self.share > 0.5

    monkeypatch.setitem(engine_module.SEARCH_TOKENS, "cpu", 200)
    host = Impatient()
    with pytest.raises(Interrupted):
        translator(toy.model("transformer")[0], host).translate(toy.dev_source, 1)
    assert 0.5 < host.share < 1


def test_a_newer_format_and_a_strange_folder_are_refused(toy, tmp_path):
    with pytest.raises(InputError, match="not a neural model"):
        NeuralEngine(tmp_path)
    config = shutil.copytree(toy.model("transformer")[0], tmp_path / "model") / "config.json"
    config.write_text(json.dumps(json.loads(config.read_text()) | {"format": 2}))
    with pytest.raises(InputError, match="newer mtfarm"):
        NeuralEngine(config.parent)


@pytest.mark.parametrize("budget", [30, 10_000])
def test_lists_that_share_work_score_as_single_pairs_do(toy, arch, device, budget, monkeypatch):
    monkeypatch.setitem(engine_module.SEARCH_TOKENS, device.type, budget)
    model = NeuralEngine(toy.model(arch)[0], device).model
    scorer = Translator(model, SearchSettings(precision="float32"), Host())
    targets = ["red dog", "red dog cat", "red", "blue dog", "", "red dog", "red old tree bird"]
    pairs = [(source, target) for target in targets for source in toy.dev_source[:4]]
    pairs += zip(toy.dev_source[4:9], toy.dev_target[4:9], strict=True)
    alone = [scorer.score([source], [target])[0] for source, target in pairs]
    assert scorer.score(*zip(*pairs, strict=True)) == pytest.approx(alone, abs=1e-3)


def test_an_ensemble_gives_each_piece_the_mean_of_its_members_probabilities(toy, device):
    first, second = (toy.model(arch)[0] for arch in ("transformer", "rnnsearch"))
    model = NeuralEngine(first, device, [second]).model
    source, target = (pad([model.vocabulary.encode(t)], device) for t in ("rot hund", "red cat"))
    each = [
        member.log_probabilities(member(source, target)).exp() for member in model.network.members
    ]
    expected = ((each[0] + each[1]) / 2).gather(2, target[..., None]).log().sum().item()
    both = Translator(model, SearchSettings(precision="float32"), Host())
    assert both.score(["rot hund"], ["red cat"]) == pytest.approx([expected], abs=1e-3)
    found = [h for hypotheses in both.translate(toy.dev_source, 5) for h in hypotheses[:1]]
    forced = both.score(toy.dev_source, [h.text for h in found])
    assert forced == pytest.approx([h.features["nmt"] for h in found], abs=1e-3)
