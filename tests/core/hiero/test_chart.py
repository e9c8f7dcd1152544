"""The chart search and its k-best lists against every derivation of tiny random grammars."""

import math
import random
from functools import cache
from itertools import product

import numba
import pytest
from toy_lm import SOURCE, TARGET, log_probability, random_lm

from mtfarm.core.hiero.engine import HieroEngine
from mtfarm.core.hiero.grammar_file import import_grammar
from mtfarm.core.hiero.settings import ChartSettings
from mtfarm.core.io.host import Host
from mtfarm.core.lm.arpa_import import import_arpa
from mtfarm.core.phrase.decoder_base import Forced
from mtfarm.core.text.tokenizer import Tokenizer

ALL = 100_000


def random_rules(rng, labels):
    """A rule's gaps are (label, number). One that is only a gap has an earlier label in it."""
    rules = {}
    for word in SOURCE[:3]:
        rules[rng.choice(labels), (word,), (rng.choice(TARGET),)] = 0.5
    for _ in range(14):
        label, numbers = rng.choice(labels), rng.sample([1, 2], rng.choice([0, 1, 1, 2]))
        gaps = [(rng.choice(labels), number) for number in numbers]
        source = [*gaps, *rng.choices(SOURCE, k=rng.choice([0, 1, 1, 2]))]
        target = [*gaps, *rng.choices(TARGET, k=rng.choice([0, 1, 1, 2]))]
        rng.shuffle(source), rng.shuffle(target)
        if source and (len(source) > 1 or not gaps or gaps[0][0] < label):
            rules[label, tuple(source), tuple(target)] = round(rng.uniform(0.05, 1), 3)
    return rules


def text_of(rules):
    def side(symbols):
        return " ".join(s if isinstance(s, str) else "[{},{}]".format(*s) for s in symbols)

    return "".join(f"[{a}] ||| {side(s)} ||| {side(t)} ||| {p}\n" for (a, s, t), p in rules.items())


def brute_force(rules, sentence, weights, lms, max_span, forced):
    """Each translation's best score. It expands rules from the top down."""
    labels = {label for label, _, _ in rules}
    labels |= {s[0] for _, source, _ in rules for s in source if not isinstance(s, str)}
    taken = {n for span in forced for n in range(span.start, span.end)}

    def matches(symbols, i, j):
        if not symbols:
            yield from [{}] * (i == j)
        elif isinstance(symbols[0], str):
            if i < j and sentence[i] == symbols[0] and i not in taken:
                yield from matches(symbols[1:], i + 1, j)
        else:
            for k in range(i + 1, j - len(symbols) + 2):
                for rest in matches(symbols[1:], k, j):
                    yield rest | {symbols[0]: (i, k)}

    def best_of(pairs):
        return dict(sorted(pairs, key=lambda pair: pair[1]))

    @cache
    def derive(label, i, j):
        each = weights["phrase_penalty"]
        found = [((*f.target.split(),), each) for f in forced if (f.start, f.end) == (i, j)]
        if j == i + 1 and i not in taken and all(s != (sentence[i],) for _, s, _ in rules):
            found.append(((sentence[i],), each - 100 * weights["unknown"]))
        for (own, source, target), p in rules.items():
            for gaps in matches(source, i, j) if own == label and j - i <= max_span else ():
                for parts in product(*(derive(g[0], *span).items() for g, span in gaps.items())):
                    filled = {gap: words for gap, (words, _) in zip(gaps, parts, strict=True)}
                    words = tuple(word for s in target for word in filled.get(s, [s]))
                    score = each + weights["tm0"] * math.log(p) + sum(part[1] for part in parts)
                    found.append((words, score))
        return best_of(found)

    @cache
    def glued(j):
        pieces = ((i, *p) for i in range(j) for a in labels for p in derive(a, i, j).items())
        return best_of(
            (left + right, before + after + weights["glue"])
            for i, right, after in pieces
            for left, before in (glued(i) if i else {(): 0}).items()
        )

    return {
        " ".join(words): score
        - weights["word_penalty"] * len(words)
        + sum(weights[f"lm{n}"] * whole(lm, words) for n, lm in enumerate(lms))
        for words, score in glued(len(sentence)).items()
    }


def whole(lm, words):
    return log_probability(lm, [*words, "</s>"], ["<s>"])


@pytest.mark.parametrize("seed", range(40))
def test_the_search_equals_brute_force(seed, tmp_path):
    rng = random.Random(seed)
    rules = random_rules(rng, "ABC"[: 1 + seed % 3])
    (tmp_path / "rules").write_text(text_of(rules))
    import_grammar(tmp_path / "rules", tmp_path / "table", None)
    lms, folders = [], [tmp_path / f"lm{n}" for n in range([1, 1, 0, 2][seed % 4])]
    for folder in folders:
        lms.append(random_lm(rng, rng.randint(1, 5), tmp_path / "arpa"))
        folder.mkdir()
        import_arpa(tmp_path / "arpa", folder, Host())
    model = HieroEngine(tmp_path / "table", folders, Tokenizer("de", True), Tokenizer("en", True))
    weights = {name: rng.uniform(-0.3, 1) for name in model.feature_names} | {"unknown": 0.02}
    for _ in range(4):
        sentence = rng.choices([*SOURCE * 3, "q"], k=rng.randint(1, 6))
        forced = [Forced(1, 3, "x new")] * (len(sentence) > 2 and rng.random() < 0.3)
        max_span = rng.choice([1, 3, 10])
        decoder = model.using(weights, ChartSettings(ALL, max_span, ALL), Host())
        (found,) = decoder.translate([" ".join(sentence)], ALL, [forced])
        expected = brute_force(rules, sentence, weights, lms, max_span, forced)
        assert {h.text: h.score for h in found} == pytest.approx(expected, abs=1e-3)
        scores = [h.score for h in found]
        assert scores == pytest.approx(sorted(scores, reverse=True))
        for h in found:
            total = sum(weights[name] * value for name, value in h.features.items())
            assert h.score == pytest.approx(total, abs=1e-3)
            assert all(i < len(sentence) and j < len(h.text.split()) for i, j in h.links)
        narrow = model.using(weights, ChartSettings(2, max_span, 2), Host())
        (few,) = narrow.translate([" ".join(sentence)], 5, [forced])
        assert all(h.score <= expected[h.text] + 1e-3 for h in few)


def test_a_grammar_without_a_language_model_compiles_no_kernels_of_its_own(tmp_path):
    (tmp_path / "rules").write_text("[X] ||| a ||| x\n")
    import_grammar(tmp_path / "rules", tmp_path / "table", None)
    random_lm(random.Random(0), 2, tmp_path / "arpa")
    (tmp_path / "lm").mkdir()
    import_arpa(tmp_path / "arpa", tmp_path / "lm", Host())
    types = set()
    for lms in [], [tmp_path / "lm"]:
        model = HieroEngine(tmp_path / "table", lms, Tokenizer("de", True), Tokenizer("en", True))
        decoder = model.using(dict.fromkeys(model.feature_names, 1.0), ChartSettings(), Host())
        types.add(numba.typeof(decoder._models))
    assert len(types) == 1
