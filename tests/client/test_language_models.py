"""Training, importing, saving and scoring with n-gram models through the public API."""

import warnings

import pytest

from mtfarm import InputError

pytestmark = pytest.mark.filterwarnings("ignore:.*too small or too repetitive")


def unigrams(path):
    section = path.read_text().split("\\1-grams:\n")[1].split("\n\n")[0]
    return {line.split("\t")[1] for line in section.splitlines()} - {"<s>", "</s>", "<unk>"}


@pytest.mark.parametrize("tokenized", [True, False])
def test_a_saved_model_imports_with_the_same_perplexity(warm, captions, tmp_path, tokenized):
    train, dev = (captions(warm, part, 1000, tokenized=tokenized) for part in ("train", "dev"))
    lm = warm.train_lm(train.target, 4, name="captions").wait()
    warm.get("captions").save(tmp_path / "lm.arpa.gz")
    again = warm.import_lm(tmp_path / "lm.arpa.gz", lang="en", tokenized=tokenized)
    ours, theirs = (warm.perplexity(model, dev.target).stats for model in (lm, again))
    assert theirs == pytest.approx(ours, rel=1e-5)
    assert 30 < ours["perplexity"] < 150
    assert 0 < ours["unknown_share"] < 0.15


def test_perplexity_worked_by_hand(warm, write):
    arpa = "\\data\\\nngram 1=4\n\n\\1-grams:\n-2 <unk>\n-99 <s>\n-0.5 </s>\n-0.5 a\n\n\\end\\\n"
    lm = warm.import_lm(write("lm.arpa", arpa), lang="en", lowercase=True)
    stats = warm.perplexity(lm, warm.add_text(write("a", "A b\n"), lang="en", tokenized=True)).stats
    assert (stats["perplexity"], stats["unknown_share"]) == pytest.approx((10, 0.5))
    assert (
        warm.import_lm(write("b", arpa.replace("\n", "\r\n")), lang="en", lowercase=True).id
        == lm.id
    )


def test_every_tools_file_imports(warm, data):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        models = {file.name: warm.import_lm(file, lang="en") for file in (data / "arpa").iterdir()}
    assert models["kenlm-test-5gram.arpa"].stats["vocabulary"] == 37 - 3
    assert models["kenlm-lmplz-toy-3gram.arpa"].stats["ngrams"] == [5, 7, 7]
    assert any(
        "srilm-5gram.arpa.gz: The ARPA file has no <unk>" in str(warning.message)
        for warning in caught
    )


def test_each_way_of_giving_a_vocabulary(warm, write, tmp_path):
    text = warm.add_text(write("a", "b a c\nb a\nb\n"), lang="en", tokenized=True)
    words = write("words", "a\nb\n")
    listed = warm.add_text(words, lang="en", tokenized=True)
    for vocabulary in (2, ["<s>", "b", "a", "<unk>"], words, listed, warm.train_lm(listed, 1)):
        lm = warm.train_lm(text, 2, vocabulary=vocabulary)
        assert (lm.stats["vocabulary"], warm.perplexity(lm, text).stats["unknown"]) == (2, 1)
    lm.save(tmp_path / "lm.arpa")
    assert unigrams(tmp_path / "lm.arpa") == {"a", "b"}


def test_a_listed_sign_stands_for_its_tokens_in_raw_text(warm, write):
    text = warm.add_text(write("a", "a (b), a.\n"), lang="en")
    lm = warm.train_lm(text, 2, vocabulary=list("ab(),."))
    assert warm.perplexity(lm, text).stats["unknown"] == 0
    with pytest.raises(InputError, match="one word on each line"):
        warm.train_lm(text, vocabulary=write("counts", "a\t3000\n"))


def test_another_tools_model_cannot_serve_raw_text(warm, data):
    with pytest.raises(InputError, match="does not have mtfarm's tokens"):
        warm.import_lm(data / "arpa/irstlm-3gram.arpa", lang="en", tokenized=False)


def test_a_bad_file_is_refused_at_the_call_with_its_line(warm, write):
    arpa = write("lm.arpa", "\\data\\\nngram 1=1\n\n\\1-grams:\nlow a\n\n\\end\\\n")
    with pytest.raises(InputError, match=r"lm\.arpa, line 5: 'low' is not a log probability"):
        warm.import_lm(arpa, lang="en")


def test_models_that_do_not_fit_their_text_are_refused(warm, captions):
    corpus, raw = captions(warm, "dev", 50), captions(warm, "dev", 50, tokenized=False)
    mistakes = {
        "languages don't match": corpus.source,
        "is tokenized and .* is raw": raw.target,
        "has lowercase=True": captions(warm, "dev", 50, lowercase=True).target,
    }
    for message, text in mistakes.items():
        with pytest.raises(InputError, match=message):
            warm.train_phrase(corpus, lms=[warm.train_lm(text).wait()])
    with pytest.raises(InputError, match=r"must be a Text, such as .* corpus\.target"):
        warm.train_lm(corpus)
