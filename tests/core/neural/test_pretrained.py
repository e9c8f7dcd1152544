import json
import os
import shutil

import pytest
import torch
import toy_pretrained
from toy_pretrained import imported

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.neural.batches import pad
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.neural.model import Model
from mtfarm.core.neural.pretrained.importing import import_pretrained
from mtfarm.core.neural.search import beam_search
from mtfarm.core.neural.settings import SearchSettings, TrainSettings
from mtfarm.core.neural.training import plan

CPU, LANGS = torch.device("cpu"), ("de", "en")
PREFIXES = {"madlad": "<2en> "}
SOURCES = ["rot hund", "klein alt vogel fisch haus", "baum"]
TARGETS = ["red dog", "small old bird", "tree tree house cat"]


@pytest.fixture(params=toy_pretrained.FAMILIES)
def family(request):
    return request.param


def test_scores_are_transformers_own(family, device):
    folder, model, tokenizer, options = imported(family)
    skipped = int("forced_bos_token_id" in options)
    engine = NeuralEngine(folder / "ours", device).using(
        SearchSettings(precision="float32"), Host()
    )
    expected = []
    for source, target in zip(SOURCES, TARGETS, strict=True):
        inputs = tokenizer(
            PREFIXES.get(family, "") + source, text_target=target, return_tensors="pt"
        )
        log_p = model(**inputs).logits.log_softmax(-1).gather(2, inputs["labels"][..., None])
        expected.append(log_p[0, skipped:].sum().item())
    assert engine.score(SOURCES, TARGETS) == pytest.approx(expected, abs=1e-3)
    assert engine.score(SOURCES * 4, TARGETS * 4) == pytest.approx(expected * 4, abs=1e-3)


def test_both_searches_write_what_transformers_does(family):
    folder, model, tokenizer, options = imported(family)
    engine, skipped = NeuralEngine(folder / "ours", CPU), int("forced_bos_token_id" in options)
    pieces, search = engine.model.vocabulary, SearchSettings(beam=1, precision="float32")
    fast = engine.using(search, Host()).fast()
    for source in SOURCES:
        ids = pieces.encode(source)
        inputs, length = (
            tokenizer(PREFIXES.get(family, "") + source, return_tensors="pt"),
            6 + skipped,
        )
        theirs = model.generate(**inputs, min_new_tokens=length, max_new_tokens=length, **options)
        expected = pieces.ours(theirs[0, 1 + skipped :].tolist())
        ((found, *_),) = beam_search(
            engine.model.network,
            pad([ids], CPU),
            torch.tensor([7]),
            search,
            banned=pieces.banned,
            copied=[],
        )
        assert found.ids[:-1] == expected[: len(found.ids) - 1]
        (result,) = fast._translator.translate_batch(
            [list(map(str, ids))],
            [fast._prefix] if skipped else None,
            beam_size=1,
            min_decoding_length=length,
            max_decoding_length=length,
            suppress_sequences=[list(map(str, pieces.banned))],
        )
        assert list(map(int, result.hypotheses[0][skipped:])) == expected


def test_fine_tuning_learns_and_gives_true_lists(family, toy, allowed_score, tmp_path):
    init = imported(family)[0] / "ours"
    data = toy.prepare(toy.pairs(300), tmp_path / "data", init)
    recipe = plan(
        data, TrainSettings(updates=40, batch_tokens=200, learning_rate=0.03), init, Host()
    )
    toy.train(recipe, tmp_path / "tuned", init=init, data=data)
    before, after = (NeuralEngine(folder, CPU) for folder in (init, tmp_path / "tuned"))
    pairs = toy.dev_source, toy.dev_target
    assert sum(after.score(*pairs)) > 0.8 * sum(before.score(*pairs))

    search = SearchSettings(beam=3, precision="float32")
    sources = list(map(after.model.vocabulary.encode, toy.dev_source[:8]))
    lists = (
        after.using(search, Host()).fast().search(sources, search, 3, Host(), lambda: None, True)
    )
    assert any(lists)
    for source, found in zip(sources, lists, strict=True):
        for finished in found:
            with torch.no_grad():
                memory = after.model.network.encode(pad([source], CPU))
                weights = after.model.network.attention(memory, pad([finished.ids], CPU))
            total = allowed_score(after.model, source, finished.ids)
            assert finished.log_probability == pytest.approx(total, abs=1e-3)
            assert finished.attention[1:, : len(source)] == pytest.approx(
                weights[0, 1:].numpy(), abs=1e-3
            )


@pytest.mark.parametrize(
    ("lang", "code"), [("zh", "zho_Hans"), ("zh-TW", "zho_Hant"), ("ar", "arb_Arab")]
)
def test_languages_find_the_models_codes(tmp_path, lang, code):
    import_pretrained(imported("nllb")[0] / "theirs", tmp_path, ("de", lang), "")
    assert json.loads((tmp_path / "languages.json").read_text())["target"] == code


def test_a_language_that_the_model_lacks_is_refused_or_doubted(tmp_path):
    with pytest.raises(InputError, match="does not know fi"):
        import_pretrained(imported("nllb")[0] / "theirs", tmp_path / "a", ("de", "fi"), "")
    stats = import_pretrained(imported("marian")[0] / "theirs", tmp_path / "b", ("en", "de"), "")
    assert "de→en, not en→de" in stats["warnings"][0]


def test_a_model_runs_no_code_of_its_own(tmp_path):
    class Payload:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "ran"),)

    source = shutil.copytree(imported("t5")[0] / "theirs", tmp_path / "model")
    (source / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')")
    code = {"auto_map": {"AutoConfig": "own.C", "AutoTokenizer": ["own.T", None]}}
    code["chat_template"] = [{"name": "../../../escaped", "template": "x"}]
    for file in source / "config.json", source / "tokenizer_config.json":
        file.write_text(json.dumps(json.loads(file.read_text()) | code))
    import_pretrained(source, tmp_path / "out" / "a", LANGS, "")
    Model.load(tmp_path / "out" / "a", CPU).save(tmp_path / "out" / "b")

    (source / "model.safetensors").unlink()
    torch.save({"shared.weight": Payload()}, source / "pytorch_model.bin")
    with pytest.raises(Exception, match=r"(?i)weights.only"):
        import_pretrained(source, tmp_path / "out" / "c", LANGS, "")
    assert not (tmp_path / "ran").exists()
    assert not list(tmp_path.rglob("escaped*"))
