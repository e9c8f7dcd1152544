"""Models trained on the toy language pair."""

import functools
import pickle
from pathlib import Path

import pytest
import torch
import toy_text

from mtfarm.core.io.host import Host
from mtfarm.core.neural.data import prepare
from mtfarm.core.neural.model import NETWORKS
from mtfarm.core.neural.settings import Shape, TrainSettings
from mtfarm.core.neural.training import plan, train
from mtfarm.core.neural.vocabulary import END
from mtfarm.core.text.convention import Convention


class OneThread(Host):
    threads = 1


class Toy:
    def __init__(self, folder: Path, made_once):
        self.folder, self._made_once = folder, made_once
        self.convention = Convention("de", "en")
        self.dev_source, self.dev_target = map(list, zip(*self.pairs(40, seed=1), strict=True))
        self.data = self.prepare(self.pairs(1500, seed=0), folder / "data")
        self.model = functools.cache(self._model)

    pairs = staticmethod(toy_text.pairs)

    def prepare(self, pairs, folder, init=None):
        prepare(
            lambda: pairs, self.convention, folder, vocabulary_size=None, init=init, host=Host()
        )
        return folder

    def recipe(self, **settings):
        settings = {"size": "tiny", "batch_tokens": 200} | settings
        return plan(self.data, TrainSettings(**settings), None, OneThread())

    def train(self, recipe, folder, host=None, *, init=None, data=None, references=None):
        references = [references or self.dev_target]
        data, host = data or self.data, host or OneThread()
        return train(data, recipe, self.dev_source, references, folder, init, host)

    def _model(self, arch):
        def make(folder):
            stats = self.train(self.recipe(arch=arch, updates=200), folder / arch)
            (folder / "stats").write_bytes(pickle.dumps(stats))

        folder = self._made_once(arch, make)
        return folder / arch, pickle.loads((folder / "stats").read_bytes())


@pytest.fixture(scope="module", autouse=True)
def one_core():
    """Networks this small are slower on several threads, and much slower on a busy machine."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("mtfarm.core.neural.trainer.usable_cores", lambda: [0])
        patch.setattr("mtfarm.core.io.host.usable_cores", lambda: [0])
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        yield
        torch.set_num_threads(threads)


@pytest.fixture(scope="session")
def toy(tmp_path_factory, made_once):
    return Toy(tmp_path_factory.mktemp("toy"), made_once)


@pytest.fixture(params=["transformer", "rnnsearch"])
def arch(request):
    """The two that differ most. `test_architectures.py` has them all."""
    return request.param


@pytest.fixture
def on_cpu(monkeypatch):
    monkeypatch.setattr("mtfarm.core.neural.training.best_device", lambda: torch.device("cpu"))


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.cuda)])
def device(request):
    if request.param == "cuda" and not torch.cuda.is_available():
        pytest.skip("no CUDA device")
    return torch.device(request.param)


@pytest.fixture
def random_network(arch, device):
    """Makes a network in which no weight is zero, so that every path through it matters."""

    def make(pieces):
        torch.manual_seed(0)
        network = NETWORKS[arch](pieces, Shape(16, 2, 2, 2, 24), 0.0).eval()
        for weight in network.parameters():
            weight.detach().add_(0.2 * torch.randn_like(weight))
        return network.to(device)

    with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
        yield make


@pytest.fixture
def allowed_score():
    """Forced scoring as CTranslate2 does it: over the pieces that are not banned."""

    @torch.no_grad()
    def score(model, source, target):
        network, pieces = model.network, model.vocabulary
        log_p = network.log_probabilities(network(torch.tensor([source]), torch.tensor([target])))[
            0
        ]
        log_p[:, pieces.banned + pieces.copied] = log_p[0, END] = -torch.inf
        return log_p.log_softmax(-1)[range(len(target)), target].sum().item()

    return score
