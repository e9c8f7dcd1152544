import numpy as np
import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.translate.moses_nbest import parse_nbest, read_nbest


@pytest.fixture
def read(tmp_path):
    def read(text):
        (tmp_path / "lists").write_bytes(text.encode())
        return list(read_nbest(tmp_path / "lists"))

    return read


@pytest.mark.parametrize(
    "features",
    [
        "lm= -4.5 tm= 1 2e-1",
        "lm: -4.5 tm: 1 .2",
        "lm=-4.5 tm_0=1 tm_1=0.2",
        "tm: 1 lm: -4.5 tm: 0.2",
    ],
)
def test_styles_of_feature_names(read, features):
    assert read(f"0 ||| a b ||| {features} ||| -1") == [
        [Hypothesis("a b", -1, {"lm": -4.5, "tm_0": 1, "tm_1": 0.2})]
    ]


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("0|||a|||1 2|||3", Hypothesis("a", 3, {"feature_0": 1, "feature_1": 2})),
        ("0 |||  |||  ||| 0", Hypothesis("", 0, {})),
        ("0 ||| a ||| 5 ||| 6 ||| f= 1 ||| 2", Hypothesis("a ||| 5 ||| 6", 2, {"f": 1})),
        ("0 ||| &#124; &#124;&#124;&#124; ||| f= 1 ||| 2", Hypothesis("&#124; |||", 2, {"f": 1})),
        ("0 ||| a b ||| f= 1 ||| 2 ||| 0-1=0-1", Hypothesis("a b", 2, {"f": 1})),
        (
            "0 ||| a ||| f= 1 ||| 2 ||| 0-1=0 ||| 0-0 1-0 ",
            Hypothesis("a", 2, {"f": 1}, [(0, 0), (1, 0)]),
        ),
    ],
)
def test_fields(read, line, expected):
    assert read(line) == [[expected]]


def test_lines_are_grouped(read):
    lists = read("\ufeff0 ||| a ||| ||| 1\r\n0 ||| b ||| ||| 0\r\n\r\n1 ||| c ||| ||| 1")
    assert [[hypothesis.text for hypothesis in found] for found in lists] == [["a", "b"], ["c"]]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("\n", "holds no hypotheses"),
        ("A plain translation.", "line 1: .* is not a line number"),
        ("0 ||| a ||| f= 1", "line 1: it lacks its features"),
        ("0 ||| a ||| f= 1,5 ||| 1", "'1,5' is not a finite number"),
        ("0 ||| a ||| f= 1 ||| -inf", "'-inf' is not a finite number"),
        ("1 ||| a ||| ||| 1", "for line 1, where 0 is due"),
        ("0 ||| a ||| ||| 1\n2 ||| a ||| ||| 1", "line 2: this is for line 2, where 0 or 1 is due"),
    ],
)
def test_bad_lists(read, text, message):
    with pytest.raises(InputError, match=message):
        read(text)


def test_features_are_those_that_moses_extracts(data):
    lists = list(read_nbest(data / "moses-mert/nbest.1.gz"))
    assert [len(found) for found in lists] == [100] * 10
    features = [list(hypothesis.features.values()) for found in lists for hypothesis in found]
    assert features == np.loadtxt(data / "moses-mert/features.txt", comments="FEATURES").tolist()


def test_the_marks_of_phrases_are_dropped():
    (found,) = parse_nbest(["0 ||| a |b| |0-1| c |2-2,wa=0-0 | ||| f= 1 ||| 1"], "lists")
    assert found[0].text == "a |b| c"


def test_too_many_features_are_refused():
    with pytest.raises(InputError, match="line 301: there are over 300 features"):
        list(parse_nbest((f"0 ||| a ||| sparse{n}= 1 ||| 1" for n in range(999)), "lists"))
