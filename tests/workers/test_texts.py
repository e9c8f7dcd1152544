import random

from mtfarm.db.store import Store
from mtfarm.workers import texts


def test_a_chunk_counts_its_words_as_python_splits_them(tmp_path, monkeypatch):
    monkeypatch.setattr(texts, "CHUNK_LINES", 7)
    rng, store = random.Random(1), Store(str(tmp_path / "store"), tmp_path / "cache", 10**9)
    lines = ["".join(rng.choices("aax  \t\0\x1f\x0bé\xa0", k=rng.randrange(9))) for _ in range(99)]
    for chunk in texts.write_chunks(store, lines):
        assert chunk["words"] == len(" ".join(texts.read_chunk(store, chunk)).split())
