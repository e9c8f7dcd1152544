"""The search, its n-best lists and its lattice against every derivation of tiny random models."""

import math
import random
from collections import defaultdict
from dataclasses import dataclass
from itertools import product

import pytest
from toy_lm import SOURCE, TARGET, log_probability, random_lm

from mtfarm.core.io.host import Host
from mtfarm.core.lm.arpa_import import import_arpa
from mtfarm.core.phrase.building import build_table
from mtfarm.core.phrase.decoder_base import Forced
from mtfarm.core.phrase.engine import PhraseEngine
from mtfarm.core.phrase.settings import MAX_DISTORTION, REORDERING_FEATURES, SearchSettings
from mtfarm.core.phrase.table import Entry
from mtfarm.core.text.tokenizer import Tokenizer

ALL = 100_000


def random_entries(rng, reordering):
    def logs(count):
        return tuple(-3 * rng.random() for _ in range(count))

    rows = [logs(6) for _ in range(3)] if reordering else [()]
    sources = [s for n in (1, 2, 3) for s in product(SOURCE, repeat=n) if rng.random() < 0.85**n**2]
    entries = {}
    for source in sources:
        for _ in range(rng.randint(1, 3)):
            target = tuple(rng.choices(TARGET, k=rng.choice([0, 1, 1, 1, 1, 2, 2, 3])))
            links = tuple(sorted((rng.randrange(len(source)), j) for j in range(len(target))))
            entries[source, target] = Entry(source, target, logs(2), links, rng.choice(rows))
    return list(entries.values())


@dataclass
class Model:
    entries: list
    lms: list
    weights: dict
    engine: PhraseEngine

    def decoder(self, **settings):
        return self.engine.using(self.weights, SearchSettings(**settings), Host())

    def estimate(self, entry):
        values = {f"tm{n}": score for n, score in enumerate(entry.scores)}
        values |= {f"lm{n}": log_probability(lm, entry.target, ()) for n, lm in enumerate(self.lms)}
        return self.total(values | {"word_penalty": -len(entry.target)})

    def total(self, values):
        return sum(self.weights[name] * value for name, value in values.items())

    def options(self, words, table_limit, forced):
        """Tuples of start, end, entry and whether it is an unknown word."""
        taken = {i for span in forced for i in range(span.start, span.end)}
        for span in forced:
            target = tuple(span.target.split())
            links = tuple(product(range(span.end - span.start), range(len(target))))
            yield span.start, span.end, Entry((), target, (), links, ()), False
        for start, end in product(range(len(words) + 1), repeat=2):
            if taken.isdisjoint(range(start, end)):
                found = [entry for entry in self.entries if entry.source == words[start:end]]
                for entry in sorted(found, key=self.estimate, reverse=True)[:table_limit]:
                    yield start, end, entry, False
                if end == start + 1 and not found:
                    yield start, end, Entry((), words[start:end], (), ((0, 0),), ()), True

    def translations(self, sentence, distortion_limit, table_limit=ALL, forced=()):
        """For each text, the score, features and links of all its derivations, best first."""
        words = tuple(sentence.split())
        options = list(self.options(words, table_limit, forced))
        found = defaultdict(list)
        for path in paths(options, frozenset(range(len(words))), 0, distortion_limit):
            target, values, links = self.describe(path)
            found[" ".join(target)].append((self.total(values), values, links))
        return {text: sorted(ways, key=lambda way: -way[0]) for text, ways in found.items()}

    def describe(self, path):
        values, target, links = dict.fromkeys(self.weights, 0.0), [], []
        last_start, last_end, last_row = None, 0, ()
        for start, end, entry, unknown in path:
            for n, score in enumerate(entry.scores):
                values[f"tm{n}"] += score
            orientation = 0 if start == last_end else 1 if end == last_start else 2
            for row, column in ((entry.reordering, orientation), (last_row, 3 + orientation)):
                if row:
                    values[REORDERING_FEATURES[column]] += row[column]
            values["distortion"] -= abs(start - last_end)
            values["unknown"] -= 100 * unknown
            links += [(start + i, len(target) + j) for i, j in entry.links]
            target += entry.target
            last_start, last_end, last_row = start, end, entry.reordering
        values |= {"word_penalty": -len(target), "phrase_penalty": len(path)}
        for n, lm in enumerate(self.lms):
            values[f"lm{n}"] = log_probability(lm, [*target, "</s>"], ("<s>",))
        return target, values, sorted(links)


def paths(options, left, last_end, limit):
    if not left:
        yield ()
    for option in options:
        start, end = option[:2]
        span = set(range(start, end))
        in_reach = span <= left and (start == min(left) or end - min(left) <= limit)
        if in_reach and abs(start - last_end) <= limit:
            yield from ((option, *rest) for rest in paths(options, left - span, end, limit))


@pytest.fixture(scope="module", params=range(12))
def model(request, tmp_path_factory):
    rng, folder = random.Random(request.param), tmp_path_factory.mktemp("model")
    entries = random_entries(rng, reordering=request.param % 4)
    build_table(entries, table := tmp_path_factory.mktemp("table"))
    lms, folders = [], []
    for order in (3, 2)[: request.param % 3]:
        lms.append(random_lm(rng, order, folder / "lm.arpa"))
        folders.append(tmp_path_factory.mktemp("lm"))
        import_arpa(folder / "lm.arpa", folders[-1], Host())
    words = Tokenizer("en", tokenized=True)
    engine = PhraseEngine(table, folders, words, words)
    weights = {name: rng.uniform(-0.3, 1) for name in engine.feature_names}
    return Model(entries, lms, weights, engine)


def assert_best_of(hypotheses, truth, count):
    best = sorted((ways[0][0] for ways in truth.values()), reverse=True)[:count]
    assert [hypothesis.score for hypothesis in hypotheses] == pytest.approx(best, abs=1e-4)
    assert len({hypothesis.text for hypothesis in hypotheses}) == len(hypotheses)
    for hypothesis in hypotheses:
        assert hypothesis.score == pytest.approx(truth[hypothesis.text][0][0], abs=1e-4)
        assert_is_derivation(hypothesis, truth)


def assert_is_derivation(hypothesis, truth):
    assert any(
        abs(hypothesis.score - score) < 1e-4
        and hypothesis.links == links
        and hypothesis.features == pytest.approx(values, abs=1e-4)
        for score, values, links in truth[hypothesis.text]
    )


@pytest.mark.parametrize(
    ("sentence", "limit"),
    [("a", 6), ("d q a", 1), ("a b c d a", 0), ("c a q d b", 3), ("b a d c", MAX_DISTORTION)],
)
def test_a_wide_search_lists_the_best_of_all_derivations(model, sentence, limit):
    decoder = model.decoder(beam=ALL, distortion_limit=limit, table_limit=ALL)
    truth = model.translations(sentence, limit)
    for count in (1, 150):
        assert_best_of(decoder.translate([sentence], count)[0], truth, count)


def test_the_table_limit_keeps_the_entries_with_the_best_estimates(model):
    decoder = model.decoder(beam=ALL, distortion_limit=2, table_limit=1)
    sentences = ["a b c a b", "c a b d"]
    for sentence, found in zip(sentences, decoder.translate(sentences, ALL), strict=True):
        assert_best_of(found, model.translations(sentence, 2, table_limit=1), ALL)


def test_forced_spans_are_translated_as_given_and_still_move(model):
    forced = [Forced(4, 5, ""), Forced(1, 3, "x new")]
    (found,) = model.decoder(beam=ALL, distortion_limit=4).translate(["a b c d a"], 50, [forced])
    assert_best_of(found, model.translations("a b c d a", 4, forced=forced), 50)


@pytest.mark.parametrize("beam", [1, 5])
def test_a_narrow_search_finds_real_derivations(model, beam):
    truth = model.translations("b a d c", 3)
    (found,) = model.decoder(beam=beam, distortion_limit=3).translate(["b a d c"], 10)
    assert found
    for hypothesis in found:
        assert_is_derivation(hypothesis, truth)


def accepted(lines):
    """The best score of each text that an OpenFst acceptor has."""
    *arcs, (final,) = (line.split("\t") for line in lines)
    leaving = defaultdict(list)
    for tail, head, word, cost in arcs:
        leaving[tail].append((head, [] if word == "<eps>" else [word], float(cost)))
    best, unfinished = {}, [(arcs[0][0], [], 0.0)]
    while unfinished:
        state, words, score = unfinished.pop()
        assert leaving[state] or state == final
        if state == final:
            best[" ".join(words)] = max(score, best.get(" ".join(words), -math.inf))
        unfinished += [(head, words + word, score - cost) for head, word, cost in leaving[state]]
    return best


def test_the_lattice_accepts_every_translation_at_its_score(model):
    decoder = model.decoder(beam=ALL, distortion_limit=2)
    truth = {text: ways[0][0] for text, ways in model.translations("a b q c", 2).items()}
    whole, near = decoder.lattice("a b q c"), decoder.lattice("a b q c", margin=1.0)
    assert accepted(whole.openfst()) == pytest.approx(truth, abs=1e-4)
    top = max(truth.values())
    assert sum(arc.score for arc in whole.arcs if arc.best) == pytest.approx(top, abs=1e-4)
    assert {text for text in truth if truth[text] > top - 0.999} <= set(accepted(near.openfst()))
    assert len(near.arcs) < len(whole.arcs)
