import numpy as np
import pytest

from mtfarm.core.align import training
from mtfarm.core.align.aer import score
from mtfarm.core.align.bitext import Bitext
from mtfarm.core.align.links import Links
from mtfarm.core.align.settings import MAX_WORDS, MODELS, AlignSettings
from mtfarm.core.align.symmetrize import BY_FORWARD, BY_REVERSE, symmetrize
from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.line_files import read_lines


class OneThread(Host):
    threads = 1


@pytest.fixture(scope="module")
def hansards(data):
    return first_pairs(data, 10_000)


def first_pairs(data, count):
    return [
        Encoded.of(line.split() for line in list(read_lines(data / "hansards" / name))[:count])
        for name in ("text.en.gz", "text.fr.gz")
    ]


def test_each_model_is_closer_to_the_gold_than_the_last(hansards, data):
    first, second, third = (
        score(
            training.align(*hansards, AlignSettings(model), Host())[0], data / "hansards/gold.links"
        )
        for model in MODELS[:3]
    )
    assert first["aer"] > second["aer"] > third["aer"]
    assert third["aer"] < 12


@pytest.mark.parametrize("model", MODELS[3:])
def test_fertility_models_learn_and_link_well(data, model):
    settings = AlignSettings(model, 2, agreement=False)
    links, stats = training.align(*first_pairs(data, 1500), settings, Host())
    first, second = (step["forward_perplexity"] for step in stats["iterations"][-2:])
    assert second < first
    assert score(links, data / "hansards/gold.links")["aer"] < 20


@pytest.mark.parametrize("model", MODELS[:3])
def test_without_agreement_no_iteration_raises_the_perplexity(hansards, model):
    _, stats = training.align(*hansards, AlignSettings(model, agreement=False), Host())
    for direction in ("forward_perplexity", "reverse_perplexity"):
        curve = [step[direction] for step in stats["iterations"] if step["model"] == model]
        assert curve == sorted(curve, reverse=True)


def test_threads_change_nothing(hansards):
    one, many = (training.align(*hansards, AlignSettings(), h) for h in (OneThread(), Host()))
    assert (list(one[0]), one[1]) == (list(many[0]), many[1])


def test_empty_and_overlong_pairs_keep_their_place_and_get_no_links():
    source = [["a", "b"], [], ["a"], ["a"] * (MAX_WORDS + 1), ["b"], ["a"]] * 5
    target = [["y", "x"], ["x"], [], ["x"], ["y"], ["x"]] * 5
    links, stats = training.align(Encoded.of(source), Encoded.of(target), AlignSettings(), Host())
    assert list(links)[:6] == [[(0, 1), (1, 0)], [], [], [], [(0, 0)], [(0, 0)]]
    assert (stats["empty"], stats["too_long"]) == (10, 5)


def test_a_corpus_with_no_whole_pair_has_no_links():
    links, _ = training.align(
        Encoded.of([["a"], []]), Encoded.of([[], []]), AlignSettings(), Host()
    )
    assert list(links) == [[], []]


@pytest.mark.parametrize(
    ("method", "expected"),
    [
        ("forward", "00 11 12 35 46"),
        ("reverse", "00 11 50"),
        ("intersection", "00 11"),
        ("union", "00 11 12 35 46 50"),
        ("grow-diag", "00 11 12"),
        ("grow-diag-final-and", "00 11 12 35 46"),
        ("grow-diag-final", "00 11 12 35 46 50"),
    ],
)
def test_symmetrizations_worked_by_hand(method, expected):
    marks = np.zeros((6, 7), np.uint8)
    marks[[0, 1, 1, 3, 4], [0, 1, 2, 5, 6]] |= BY_FORWARD
    marks[[0, 1, 5], [0, 1, 0]] |= BY_REVERSE
    source, target = Encoded.of(["abcdef"]), Encoded.of(["abcdefg"])
    text = Bitext(source.ids, source.starts, target.ids, target.starts)
    (links,) = symmetrize(text, marks.ravel(), method)
    assert " ".join(f"{i}{j}" for i, j in links) == expected


def test_aer_worked_by_hand(tmp_path):
    (gold := tmp_path / "gold").write_text("0-0 1-1 2?1\n0-1 1p1\n\n")
    links = Links.of([[(0, 0), (2, 1), (2, 2)], [(0, 1)], [(5, 5)]])
    assert score(links, gold) == pytest.approx(
        {"aer": 100 * (1 - (2 + 3) / (4 + 3)), "precision": 75, "recall": 200 / 3, "pairs": 2}
    )
    with pytest.raises(InputError, match="has 2 lines and the alignment has 1"):
        score(links[:1], gold)
