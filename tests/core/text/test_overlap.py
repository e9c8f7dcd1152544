import sys
import threading
import zlib

import pytest

from mtfarm.core.io.host import Host, Interrupted
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate import overlapped_pipeline
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.overlapped_pipeline import BlockHost, translate_overlapped
from mtfarm.core.translate.pipeline import Pipeline, translate_lines

RAW = Convention("en", "de")
FORMS = [
    "Line {0} is {1}.",
    "The <b>{1} mouse</b> has %s. It is {1}!",
    "A mouse {1}",
    "",
    "A very long one that is {1}, and that goes on, and on, until it no longer fits, {1}.",
    "The same again.",
]
LINES = [form.format(n, "ab" * (n % 7) + "c" * (n % 5 + 1)) for n in range(40) for form in FORMS]


class Recorder(Host):
    def __init__(self):
        self.shares = []

    def progress(self, done, total, note=""):
        self.shares.append(done / total)


class Engine:
    """By a hash of the sentence it answers well, or with nothing, or without marks, or raises."""

    carries = Carries.PLACEHOLDERS

    def __init__(self, host=None, searching=lambda: None):
        self.host, self.searching, self.calls = host or Host(), searching, []

    def without_links(self):
        return self

    def fits(self, sentence):
        return len(sentence) <= 70

    def translate(self, sentences, nbest, pairs):
        assert threading.current_thread() is threading.main_thread()
        self.searching()
        lists = [self.answer(sentence)[:nbest] for sentence in sentences]
        self.calls.append((list(sentences), nbest))
        self.host.progress(1, 2)
        self.host.progress(2, 2)
        return lists

    def answer(self, sentence):
        assert self.fits(sentence)
        if (luck := zlib.crc32(sentence.encode()) % 9) == 0:
            raise ValueError("Bad luck")
        first = {1: " ", 2: sentence.encode("ascii", "ignore").decode()}.get(luck, sentence.upper())
        links = [(n, n) for n in range(len(first.split()))]
        return [Hypothesis(first, -1, {}, links), Hypothesis(sentence.title(), -2, {}, links)]


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(overlapped_pipeline, "BLOCK_LINES", 50)


@pytest.mark.parametrize("nbest", [1, 2])
@pytest.mark.parametrize("terms", [[], [("mouse", "Maus")]])
def test_blocks_give_what_one_pass_gives_and_ask_for_nothing_twice(nbest, terms):
    glossary = Glossary(terms, RAW) if terms else None
    host = BlockHost(recorder := Recorder())
    whole, blocked = Engine(), Engine(host)
    expected = translate_lines(whole, LINES, RAW, nbest, glossary)
    assert translate_overlapped(Pipeline(blocked, RAW, nbest, glossary), LINES, host) == expected
    assert 0 < sum(bool(line.failure) for line in expected) < len(LINES) / 2

    def asked(engine):
        return sorted((text, size) for texts, size in engine.calls for text in texts)

    assert asked(blocked) == asked(whole)
    assert recorder.shares == sorted(recorder.shares)
    assert (recorder.shares[0] < 0.25, recorder.shares[-1]) == (True, 1)


def test_the_next_block_is_prepared_and_the_last_is_finished_during_a_search():
    prepared, finished, searches = threading.Semaphore(0), threading.Semaphore(0), []

    class Watched(Pipeline):
        def prepare(self, *arguments):
            prepared.release()
            return super().prepare(*arguments)

        def finish(self, block):
            super().finish(block)
            finished.release()

        def search(self, block):
            searches.append(block)
            for _ in range({1: 2, 2: 1}.get(len(searches), 0)):
                assert prepared.acquire(timeout=30)
            assert len(searches) == 1 or finished.acquire(timeout=30)
            super().search(block)

    translate_overlapped(Watched(Engine(), RAW, 1, None), LINES[::6] * 4, BlockHost(Host()))
    assert len(searches) == 3


@pytest.mark.parametrize(
    "error", [Interrupted(), RuntimeError("CUDA error: an illegal memory access was encountered")]
)
def test_a_stop_or_a_broken_gpu_ends_it_and_copies_no_line(error):
    def searching():
        if engine.calls:
            raise error

    before = threading.active_count(), sys.getswitchinterval()
    engine = Engine(searching=searching)
    with pytest.raises(type(error)):
        translate_overlapped(Pipeline(engine, RAW, 1, None), LINES, BlockHost(Host()))
    assert (threading.active_count(), sys.getswitchinterval()) == before
