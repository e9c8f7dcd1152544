import json
import math

import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.lm import partitions
from mtfarm.core.lm.interface import perplexity, sentence_sums
from mtfarm.core.lm.query import NgramModel
from mtfarm.core.lm.scoring import NgramScorer
from mtfarm.core.text.encoded import Encoded

ARPA = """\\data\\
ngram 1=4
ngram 2=2
\\1-grams:
-3 <unk>
-99 <s> -0.5
-1 </s>
-2 a -0.25
\\2-grams:
-0.5 <s> a
-0.75 a </s>
\\end\\
"""
TEXT = Encoded.of([["a"], [], ["a", "</s>"], ["b"]])
LOG10_SCORES = [-0.5 - 0.75, -1.5, -0.5 - 3.25 - 1, -3.5 - 1]


def sentence_scores(model, text, host):
    return sentence_sums(NgramScorer(model).token_scores(text, host), text)


@pytest.mark.parametrize("chunk", [1, 100])
def test_sentence_scores_of_a_worked_example(models, monkeypatch, chunk):
    monkeypatch.setattr(partitions, "CHUNK", chunk)
    scores = sentence_scores(models.parse(ARPA), TEXT, Host())
    assert scores / math.log(10) == pytest.approx(LOG10_SCORES)


def test_perplexity_of_a_worked_example(models):
    assert perplexity(NgramScorer(models.parse(ARPA)), TEXT, Host()) == pytest.approx(
        {
            "perplexity": 10 ** (12 / 8),
            "known_perplexity": 10 ** ((12 - 3.25 - 3.5) / 6),
            "log_probability": -12 * math.log(10),
            "pseudo": False,
            "sentences": 4,
            "words": 4,
            "unknown": 2,
            "unknown_share": 0.5,
        },
        rel=1e-5,
    )


def test_on_a_fixed_vocabulary_only_its_words_count_and_the_unknown_word_is_shared(models):
    stats = perplexity(NgramScorer(models.parse(ARPA)), TEXT, Host(), {"a", "b", "c", "d"})
    # "</s>" as a word is left out, and "b" has a quarter of <unk>: beside "c", "d" and the rest.
    assert stats["perplexity"] == pytest.approx(10 ** ((12 - 3.25 + math.log10(4)) / 7), rel=1e-5)
    assert stats["unknown"] == 1


def test_an_empty_text_has_no_scores_and_no_perplexity(models):
    model = models.parse(ARPA)
    assert len(sentence_scores(model, Encoded.of([]), Host())) == 0
    with pytest.raises(InputError, match="no words"):
        perplexity(NgramScorer(model), Encoded.of([[]]), Host())


def test_frequency_is_the_unigram_probability_of_known_words(models):
    model = models.parse(ARPA)
    assert [model.frequency(word) for word in ("a", "A", "<unk>")] == pytest.approx([0.01, 0, 0])


def test_a_later_format_is_refused(models):
    about = models.parse(ARPA).folder / "lm.json"
    about.write_text(json.dumps(json.loads(about.read_text()) | {"format": 99}))
    with pytest.raises(InputError, match="Upgrade mtfarm"):
        NgramModel.load(about.parent)
