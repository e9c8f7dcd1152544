import pytest

from mtfarm.core.metrics.bleu import Bleu
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.translate.moses_nbest import read_nbest
from mtfarm.core.tune.pool import Pool


@pytest.fixture(scope="session")
def metric():
    return Bleu("en", tokenized=True, lowercase=False)


@pytest.fixture(scope="session")
def moses(data, metric):
    """The pool of one of Moses's five iterations, with the features in Moses's order."""
    references = [list(read_lines(data / "moses-mert/reference.en"))]

    def pool(iteration):
        lists = list(read_nbest(data / f"moses-mert/nbest.{iteration}.gz"))
        return Pool.of(lists, (), references, metric, list(lists[0][0].features))

    return pool
