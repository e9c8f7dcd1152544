import math
import random
import re
from collections import Counter
from itertools import islice, product

import numpy as np
import pytest

from mtfarm.core.combine.confusion import Combiner
from mtfarm.core.combine.consensus import BACKOFF
from mtfarm.core.combine.drawing import draw_network
from mtfarm.core.combine.settings import ConfusionSettings, first_weights
from mtfarm.core.combine.tokens import Wording
from mtfarm.core.combine.word_matches import Likeness, learn_matches, synonym_groups
from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.lm.kneser_ney import estimate
from mtfarm.core.lm.query import NgramModel
from mtfarm.core.lm.scoring import NgramScorer
from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.tokenizer import Tokenizer

RAW, TOKENIZED = Tokenizer("en"), Tokenizer("en", tokenized=True)


def combiner(members, form=RAW, likeness=None, lms=(), beam=20, **weights):
    weights = first_weights(members, len(lms)) | weights
    return Combiner(form, likeness or Likeness(form.lang), weights, ConfusionSettings(beam), lms)


def best(*texts, **options):
    return combiner(len(texts), **options).combine("", texts, 1)[0].text


def networks(texts, form=TOKENIZED, likeness=None):
    """For each primary, each slot's word of each member."""
    decoded = combiner(len(texts), form, likeness).decode("", wording := Wording(texts, form), 1)
    words = [*(wording.vocabulary[word] for word in wording.words), ""]
    parts = np.split(decoded.slots, decoded.bounds[1:-1])
    return [[tuple(words[token] for token in slot) for slot in part] for part in parts]


def test_the_network_of_the_thesis_s_figure():
    texts = [
        "una confirmación de la transmisión",
        "confirmando una transmisión",
        "confirmando transmisión",
    ]
    network = networks(texts, Tokenizer("es", tokenized=True))[0]
    assert network == [
        ("una", "una", ""),
        ("confirmación", "confirmando", "confirmando"),
        ("de", "", ""),
        ("la", "", ""),
        ("transmisión",) * 3,
    ]


def test_others_are_reordered_to_each_primary_and_fill_the_gaps():
    first, second = networks(["yesterday we saw a big dog", "we saw one dog yesterday too"])
    assert [" ".join(side).split() for side in zip(*first, strict=True)][1] == [
        "yesterday",
        "too",
        "we",
        "saw",
        "one",
        "dog",
    ]
    assert ("a", "one") in first
    assert [theirs for _, theirs in second if theirs] == [
        "we",
        "saw",
        "one",
        "dog",
        "yesterday",
        "too",
    ]
    assert ("yesterday", "yesterday") in second


def test_stems_synonyms_and_learned_matches_link_across_a_reordering():
    texts = ["big automobiles stopped here today", "today here stopping large cars"]
    plain = networks(texts)[0]
    assert ("stopped", "stopping") in plain
    assert ("automobiles", "cars") not in plain
    groups = synonym_groups(["Big; large ;very big", '"automobiles","cars"', ""], TOKENIZED)
    assert groups == [["big", "large"], ["automobiles", "cars"]]
    for likeness in Likeness("en", synonyms=groups), Likeness("en", learned=groups):
        assert networks(texts, likeness=likeness)[0][:2] == [
            ("big", "large"),
            ("automobiles", "cars"),
        ]
    with pytest.raises(InputError, match="commas between"):
        synonym_groups(["big large"], TOKENIZED)


def test_matches_are_learned_from_words_that_stand_between_the_same_neighbours():
    lines = [
        ["we see a big dog now", "we see a large dog now"],
        ["it is big and old", "it is large and old"],
    ]
    lines.append(["he is red and sad", "he is blue and sad"])
    assert learn_matches((Wording(t, TOKENIZED) for t in lines), Likeness("en")) == [
        ["big", "large"]
    ]


def random_texts(rng, members, length=5):
    return [
        " ".join(rng.choices("abcdef", k=rng.randint(0 if n else 1, length)))
        for n in range(members)
    ]


@pytest.mark.parametrize("seed", range(20))
def test_every_network_has_each_member_s_words_once_and_the_primary_s_in_order(seed):
    texts = random_texts(random.Random(seed), 5, 25)
    for primary, network in enumerate(networks(texts)):
        columns = [[word for word in column if word] for column in zip(*network, strict=True)]
        assert list(map(sorted, columns)) == [sorted(text.split()) for text in texts]
        assert columns[primary] == texts[primary].split()
        assert all(map(any, network))


def plain_features(texts, network, primary, choices, lm):
    """Of the path that takes these words from a network's slots."""
    words = [word for word in choices if word]
    padded = [["<s>", *text.split(), "</s>"] for text in texts]
    ngrams = [
        Counter(tuple(p[i : i + n]) for n in range(1, 5) for i in range(len(p) - n + 1))
        for p in padded
    ]
    counts, path = sum(ngrams, Counter({(): sum(map(len, padded))})), ("<s>", *words, "</s>")
    features = Counter({f"primary{primary}": 1, "word_penalty": -len(words)})
    for slot, word in zip(network, choices, strict=True):
        features.update(f"vote{m}" for m, theirs in enumerate(slot) if word and word == theirs)
    for end in range(2, len(path) + 1):
        p = counts[path[end - 1 : end]] / counts[()]
        for n in range(2, min(4, end) + 1):
            ngram = path[end - n : end]
            if counts[ngram[:-1]]:
                p = (1 - BACKOFF) * counts[ngram] / counts[ngram[:-1]] + BACKOFF * p
            for m in (m for m, own in enumerate(ngrams) if ngram in own):
                features.update({f"phrases{m}": 1, f"ngrams_{n}": 1 / len(texts)})
        features["local_lm"] += math.log(p)
    features["lm0"] = float(NgramScorer(lm).token_scores(Encoded.of([words]), Host()).sum())
    return features


@pytest.fixture(scope="module")
def lm(tmp_path_factory):
    text, folder = random_texts(random.Random(0), 200), tmp_path_factory.mktemp("lm")
    estimate(Encoded.of(map(str.split, text)), LmSettings(3), folder, scratch=folder, host=Host())
    return NgramModel.load(folder)


@pytest.mark.parametrize("seed", range(12))
def test_the_search_finds_what_trying_every_path_does(seed, lm):
    rng = random.Random(seed)
    texts, weights = (
        random_texts(rng, 3, 4),
        {name: rng.gauss(0, 1) for name in first_weights(3, 1)},
    )
    texts[1:] = (text or letter for text, letter in zip(texts[1:], "gh", strict=True))
    scores = {}
    for primary, network in enumerate(networks(texts)):
        for choices in product(*map(set, network)):
            features, text = (
                plain_features(texts, network, primary, choices, lm),
                " ".join(filter(None, choices)),
            )
            score = sum(weights[name] * value for name, value in features.items())
            scores[text] = max(score, scores.get(text, -math.inf))
    searching = combiner(3, TOKENIZED, lms=[(lm, TOKENIZED)], beam=1000, **weights)
    found, expected = (
        searching.combine("", texts, 6),
        sorted((s for t, s in scores.items() if t), reverse=True),
    )
    assert [h.score for h in found] == pytest.approx(expected[: len(found)], abs=1e-4)
    assert [h.score for h in found] == pytest.approx([scores[h.text] for h in found], abs=1e-4)
    assert len(found) >= min(5, len(expected))
    assert searching.combine("", texts, 1)[0].score == pytest.approx(found[0].score)


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            ["The cat (a red one) sat.", "The dog (a big one) sat.", "The dog (a red one) sits."],
            "The dog (a red one) sat.",
        ),
        (
            ["  “Yes,” he said loudly.", '  "No," he said.', "  “Yes,” she said."],
            "  “Yes,” he said.",
        ),
        (["Well, the NATO plan won.", "So the nato plan lost.", "Yes the NATO idea won."], None),
        (["a  b\u00a0c\td"] * 3, "a  b\u00a0c\td"),
        (["", "Hello there.", "Hello there."], "Hello there."),
        (["", "", ""], ""),
    ],
)
def test_capitals_and_spacing_survive(texts, expected):
    assert (
        best(*texts) == expected if expected is not None else "the NATO plan won." in best(*texts)
    )


def test_a_script_without_spaces_gets_none():
    assert (
        best("我们喜欢大狗。", "他们喜欢小狗。", "我们喜欢小猫。", form=Tokenizer("zh"))
        == "我们喜欢小狗。"
    )


def test_protected_spans_survive_any_weights():
    texts = [
        "Send <b>{n} files</b> to %s at %d.",
        "To %s send <b>files {n}</b> at %d.",
        "Send to %s at %d <b>{n} docs</b>.",
    ]
    for seed in range(30):
        rng = random.Random(seed)
        weights = {name: rng.gauss(0, 1) for name in first_weights(3)}
        for found in combiner(3, **weights).combine("", texts, 10):
            spans = re.findall(r"</?b>|\{n\}|%[sd]", found.text)
            assert sorted(spans) == ["%d", "%s", "</b>", "<b>", "{n}"]
            assert spans.index("<b>") < spans.index("</b>")
            assert spans.index("%s") < spans.index("%d")


@pytest.mark.parametrize(
    ("spans", "others", "source"),
    [
        (["{name}"] * 3, [""], ""),
        (["2,500", "2.500", "2500"], [], ""),
        (["2500"] * 3, ["We will delete it"], ""),
        (["{name}", "", ""], [], "Wir löschen {name}"),
    ],
)
def test_a_span_that_members_put_in_different_places_is_kept_once(spans, others, source):
    words = ["We", "will", "now", "delete", "the", "old", "file", "from", "the", "disk", "today"]
    texts = [
        " ".join([*words[:n], *span.split(), *words[n:]])
        for n, span in zip((1, 6, 10), spans, strict=True)
    ]
    (found,) = combiner(3 + len(others), word_penalty=1.0).combine(source, texts + others, 1)
    assert len(re.findall(r"\{name\}|2[.,]?500", found.text)) == 1


def test_a_line_past_the_limit_is_the_most_trusted_member_s():
    texts = ["a " * 1001, "b " * 1001]
    assert best(*texts, vote1=2.0) == texts[1]


def test_a_system_combined_with_itself_is_unchanged_on_real_text(data):
    lines = list(islice(read_lines(data / "wmt22-systems/systems/Online-A.en"), 300))
    assert [best(line, line, line, "Else.") for line in lines] == lines


def test_a_drawing_marks_the_best_path_and_keeps_text_as_text():
    texts = ['a "b" \\ c', 'a "b" c', 'a "d" c']
    lines = list(
        draw_network(
            combiner(3, TOKENIZED, word_penalty=1.0).decode("", Wording(texts, TOKENIZED), 1)
        )
    )
    red = [re.search(r'label="(.*)"', line)[1] for line in lines if "red" in line]
    assert red == [r"a\n0 1 2", r"\"b\"\n0 1", r"ε\n1 2", r"c\n0 1 2"]
    assert any(r'label="\\\n0"' in line for line in lines)
