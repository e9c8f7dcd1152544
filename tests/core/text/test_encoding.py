import random
import re
from collections import Counter
from itertools import islice

import numpy as np
import pytest

from mtfarm.core.io.host import Host
from mtfarm.core.text import casing, interning
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.interning import intern_chunks, intern_lines, rewrite
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.token_ids import encode_pairs, encode_text, readable_side
from mtfarm.core.text.tokenizer import MARK, Tokenizer, space_separated

EN, RAW = Tokenizer("en"), Convention("en", "de")


def plain(text):
    assert (text.ids.dtype, text.starts.dtype) == (np.int32, np.int64)
    return text.words, text.ids.tolist(), text.starts.tolist()


def spelled(text):
    assert plain(text) == plain(Encoded.of(text))  # Ids are in order of first occurrence.
    return [" ".join(sentence) for sentence in text]


def readable_pairs(sources, targets, convention):
    sides = enumerate(encode_pairs(sources, targets, convention))
    return zip(*(readable_side(sources, targets, convention, *side) for side in sides), strict=True)


def random_lines(seed):
    rng = random.Random(seed)
    characters = "aaabAİΣ好😀   \t\n\r\0\x0b\xa0\u2028"
    return [
        "".join(rng.choices(characters, k=rng.randint(0, 20))) for _ in range(rng.randint(0, 400))
    ]


@pytest.mark.parametrize("seed", range(10))
def test_interning_agrees_with_plain_python(seed, monkeypatch):
    monkeypatch.setattr(interning, "_BATCH_LINES", 1 + 17 * seed)
    monkeypatch.setattr(interning, "_GROUP", 1 + seed % 4)
    lines = random_lines(seed)
    text = intern_lines(iter(lines))
    assert plain(text) == plain(Encoded.of(map(space_separated, lines)))
    pieces = ([piece for word in words for piece in word.split()] for words in text)
    assert plain(rewrite(text, str.split)) == plain(Encoded.of(pieces))
    lower = (space_separated(casing.lower(line, "tr")) for line in lines)
    assert plain(encode_text(lines, Tokenizer("tr", True, True))) == plain(Encoded.of(lower))


@pytest.mark.parametrize("seed", range(4))
def test_chunks_are_interned_as_their_lines_are(seed):
    alike = [
        f"{'a' * at}{odd}{'a' * (size - at)}"
        for size in range(26)
        for at in range(size + 1)
        for odd in "a\0\x1f!à"
    ]
    lines = [line.replace("\n", "") for line in random_lines(seed)] + 2 * [" ".join(alike), *alike]
    chunks = [
        "".join(f"{line}\n" for line in lines[at : at + 500]).encode()
        for at in range(0, len(lines), 500)
    ]
    assert plain(intern_chunks(chunks, Host())) == plain(Encoded.of(map(space_separated, lines)))


@pytest.mark.parametrize("lines", [[], [""], ["a b", "", '" \\ \0 \u2028 a']])
def test_saving_and_loading(lines, tmp_path):
    intern_lines(lines).save(tmp_path)
    assert spelled(Encoded.load(tmp_path)) == lines


@pytest.mark.parametrize("tokenized", [False, True])
@pytest.mark.parametrize("lines", [[], [""], ["", "***"]])
def test_a_corpus_without_words_keeps_its_lines(lines, tokenized):
    sides = encode_pairs(lines, lines, Convention("en", "de", tokenized))
    assert [spelled(side) for side in sides] == 2 * [lines if tokenized else [""] * len(lines)]


def test_raw_text_is_masked_split_and_truecased():
    lines = ["1. The cat saw the dog. Paris has 3 in Paris.", "", '"The end"', "STOP THE CAT"]
    assert spelled(encode_text(lines, EN)) == [
        "the cat saw the dog ￭.",
        f"Paris has {MARK} in Paris ￭.",
        '"￭ the end ￭"',
        "stop the cat",
    ]
    assert spelled(encode_text(["The Cat"], Tokenizer("en", lowercase=True))) == ["the cat"]


def test_a_name_after_an_abbreviation_keeps_its_capital():
    line = "a brown dog and a brown cat met Mr. Brown"
    assert spelled(encode_text([line], EN))[0].endswith("Mr ￭. Brown")


def test_a_model_s_counts_decide_the_capitals_of_what_it_scores():
    count = Counter({"Bill": 3, "bill": 1, "the": 1}).__getitem__
    assert spelled(encode_text(["Bill paid a bill", "The end"], EN, count)) == [
        "Bill paid a bill",
        "the end",
    ]


def test_a_pair_has_a_sentence_for_each_line():
    sources = ["The end. The start of the day.", "", "NO", "Ask NASA"]
    targets = ["Das Ende, und das war es.", "Leer. Ganz leer.", "NEIN", "NASA"]
    assert [spelled(side) for side in encode_pairs(iter(sources), iter(targets), RAW)] == [
        ["the end ￭. the start of the day ￭.", "", "no", "Ask NASA"],
        ["das Ende ￭, und das war es ￭.", "leer ￭. Ganz leer ￭.", "nein", "NASA"],
    ]


def test_only_numbers_on_both_sides_are_marks():
    pair = ["Add 2 to 3.14 in <a href='x y'>"], ["Gib zwei zu 3,14 in {0}"]
    assert [list(side) for side in encode_pairs(*pair, RAW)] == [
        [["Add", "2", "to", MARK, "in", MARK]],
        [["Gib", "zwei", "zu", MARK, "in", MARK]],
    ]
    assert list(readable_pairs(*pair, RAW)) == [
        ("Add 2 to 3.14 in <a␣href='x␣y'>", "Gib zwei zu 3,14 in {0}")
    ]


@pytest.mark.parametrize("tokenized", [False, True])
def test_a_real_corpus_reads_as_the_tokens_that_it_is_encoded_as(data, tokenized):
    sides = [list(islice(read_lines(data / f"python-docs/dev.{s}"), 400)) for s in ("en", "es")]
    convention = Convention("en", "es", tokenized)
    encoded = zip(*encode_pairs(*sides, convention), strict=True)
    for pairs in zip(encoded, readable_pairs(*sides, convention), strict=True):
        for tokens, readable in zip(*pairs, strict=True):
            for token, shown in zip(tokens, readable.split(), strict=True):
                assert MARK in token or re.sub(r"\s", "␣", token).lower() == shown.lower()
