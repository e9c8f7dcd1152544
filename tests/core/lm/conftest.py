import itertools
import random

import pytest

from mtfarm.core.io.host import Host
from mtfarm.core.lm.arpa_export import export_arpa
from mtfarm.core.lm.arpa_import import import_arpa
from mtfarm.core.lm.kneser_ney import estimate
from mtfarm.core.lm.query import NgramModel
from mtfarm.core.lm.settings import LmSettings
from mtfarm.core.text.encoded import Encoded
from mtfarm.core.text.line_files import read_lines


class Models:
    """Makes models, each in a folder of its own. `stats` are those of the latest."""

    def __init__(self, root):
        self.root, self._numbers, self.stats = root, itertools.count(), None

    def folder(self):
        (folder := self.root / f"model{next(self._numbers)}").mkdir()
        return folder

    def train(self, sentences, *, vocabulary=None, host=None, **settings):
        self.stats = estimate(
            Encoded.of(sentences),
            LmSettings(**settings),
            folder := self.folder(),
            scratch=self.root,
            host=host or Host(),
            vocabulary=vocabulary,
        )
        return NgramModel.load(folder)

    def read(self, path, **options):
        self.stats = import_arpa(path, folder := self.folder(), Host(), **options)
        return NgramModel.load(folder)

    def parse(self, text):
        (path := self.root / "given.arpa").write_bytes(text.encode())
        return self.read(path)

    def export(self, model, suffix=""):
        export_arpa(model, path := model.folder / f"lm.arpa{suffix}", Host())
        return path

    def listing(self, model):
        return self.table(self.export(model))

    @staticmethod
    def table(path):
        """An ARPA file as a dict from n-grams to their two weights, read in the plainest way."""
        lines = [line.strip(" \t") for line in read_lines(path)]
        table, order = {}, 0
        for line in lines[lines.index("\\data\\") :]:
            if line.startswith("\\") and line.endswith("-grams:"):
                order = int(line[1])
            elif order and len(fields := line.replace("<UNK>", "<unk>").split()) > 1:
                backoff = float(fields[-1]) if len(fields) > order + 1 else 0.0
                table[tuple(fields[1 : order + 1])] = float(fields[0]), backoff
        return table


@pytest.fixture
def models(tmp_path):
    return Models(tmp_path)


@pytest.fixture
def zipf():
    """Random sentences in which a few words are common and phrases recur."""

    def sentences(count, words=60, seed=1):
        rng = random.Random(seed)
        names, weights = [f"w{n}" for n in range(words)], [1 / (n + 1) ** 1.3 for n in range(words)]
        phrases = [rng.choices(names, weights, k=rng.randint(1, 4)) for _ in range(count)]
        return [
            [word for phrase in rng.choices(phrases, k=rng.randint(1, 3)) for word in phrase]
            for _ in range(count)
        ]

    return sentences
