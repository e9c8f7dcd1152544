import random
from collections import Counter

import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.marks import MARKS
from mtfarm.core.text.segments import Sentence, segment
from mtfarm.core.text.tokenizer import JOINER, MARK, SPACE, Tokenizer, space_separated

A, B = MARKS[:2]
EN = Tokenizer("en")

PIECES = [
    *"abcXYZ019    .,-'\"()%/_&#:|",
    *"好人はカーがกเ่ำ。、（Ａ한éßİ’«…€😀",
    *"\xa0\u3000\u200b\u200d\xad\u0301\ufe0f\0\x7f\ue000｟｠￨％＃：",
    *[A, B, JOINER, SPACE, "<s>", "％0020", "word", "e.g."],
]


def round_trip(words, sentence):
    split = words.split(sentence)
    return words.join(split.tokens, split.marks.values())


@pytest.mark.parametrize(
    ("lang", "sentence", "tokens"),
    [
        ("en", 'He said ("no").', 'He said (￭ "￭ no ￭" ￭) ￭.'),
        ("en", "os.path, utf_8 and well-known", "os.path ￭, utf_8 and well ￭-￭ known"),
        ("en", "It's a/b", "It ￭'￭ s a ￭/￭ b"),
        ("en", f"{A}Save{B} ({A})", f"{MARK}￭ Save ￭{MARK} (￭ {MARK} ￭)"),
        ("zh", "他在NASA工作。", "他 在 NASA 工 作 。"),
        ("ja", "コーヒーを 飲む", "コーヒー を ▁ 飲 む"),
        ("th", "เขามา", "เขา มา"),
        ("en", "The 北京 office", "The 北 京 office"),
    ],
)
def test_tokens(lang, sentence, tokens):
    assert Tokenizer(lang).tokens(sentence) == tokens.split(" ")
    assert round_trip(Tokenizer(lang), sentence) == sentence


@pytest.mark.parametrize("lang", ["en", "zh", "th"])
def test_any_sentence_comes_back_and_its_tokens_know_their_words(lang):
    rng, words = random.Random(lang), Tokenizer(lang)
    for _ in range(4000):
        sentence = " ".join(space_separated("".join(rng.choices(PIECES, k=rng.randint(0, 12)))))
        assert round_trip(words, sentence) == sentence
        tokens = words.tokens(sentence)
        assert all(token.strip(JOINER) and " " not in token for token in tokens)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_tokens_in_any_order_make_text_with_the_words_that_they_say(lang):
    rng, words = random.Random(lang), Tokenizer(lang)
    for _ in range(4000):
        tokens = words.tokens("".join(rng.choices(PIECES, k=rng.randint(0, 12))))
        rng.shuffle(tokens)
        spelled = {}
        for token, index in zip(tokens, words.word_indexes(tokens), strict=True):
            if token != SPACE:
                spelled[index] = spelled.get(index, "") + token.strip(JOINER)
        assert list(spelled) == list(range(len(spelled)))
        assert words.join(tokens) == " ".join(spelled.values())


@pytest.mark.parametrize(
    "name",
    ["multi30k/dev.de", "python-docs/test.en", "python-docs/test.es", "wmt22-systems/source.de"],
)
def test_real_sentences_come_back(data, name):
    lang = name[-2:]
    parts = (segment(line, Convention(lang, lang), bool) for line in read_lines(data / name))
    sentences = [part.text for line in parts for part in line if isinstance(part, Sentence)]
    assert len(sentences) > 1000
    assert [round_trip(Tokenizer(lang), sentence) for sentence in sentences] == sentences


def test_marks_are_one_token_and_return_in_the_order_given():
    split = EN.split(f"{A} of {B}")
    assert (split.tokens, split.marks) == ([MARK, "of", MARK], {0: A, 2: B})
    assert EN.join([MARK, "hat", MARK], [B, A]) == f"{B} hat {A}"


@pytest.mark.parametrize(
    ("sentence", "tokens", "capital"),
    [
        ("The Bill", "the Bill", True),
        ("Paris is", "Paris is", True),
        ('"The end', '"￭ the end', True),
        (f"{A}The{B}", f"{MARK}￭ the ￭{MARK}", True),
        (f"{A} The", f"{MARK} The", True),
        ("Unseen Unseen", "Unseen Unseen", True),
        ("THE end", "THE end", True),
        ("the bill in paris", "the bill in Paris", False),
    ],
)
def test_the_first_word_takes_its_usual_form(sentence, tokens, capital):
    count = Counter({"the": 9, "The": 1, "Paris": 2, "bill": 1, "Bill": 5}).__getitem__
    split = EN.split(sentence, count)
    assert (split.tokens, split.capital) == (tokens.split(), capital)


def test_a_capital_goes_on_the_first_plain_word():
    assert EN.join(["¿￭", "qué", "￭?"], capital=True) == "¿Qué?"
    assert EN.join(["os.path", "is"], capital=True) == "os.path is"
    assert EN.join(["iPhone"], capital=True) == "iPhone"
    assert Tokenizer("tr").join(["izin"], capital=True) == "İzin"
    assert not Tokenizer("en", lowercase=True).split("the end").capital


def test_tokenized_text_is_only_split_at_spaces():
    words, line = Tokenizer("en", tokenized=True), f"The (a) ￭. {B} 1\xa0000"
    split = words.split(line, lambda _: 1)
    assert (split.tokens, split.marks) == (line.split(" "), {})
    assert words.join(split.tokens, capital=True) == line


def test_models_of_other_text_are_refused():
    EN.check_fits(Tokenizer("en-GB"), "The LM")
    for other in Tokenizer("de"), Tokenizer("en", tokenized=True), Tokenizer("en", lowercase=True):
        with pytest.raises(InputError, match=f"The LM was made from {other} text"):
            EN.check_fits(other, "The LM")
    with pytest.raises(InputError, match="Train it again"):
        Tokenizer("en", version=0)
