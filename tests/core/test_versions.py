import json

import pytest

from mtfarm.core.align.model import Model
from mtfarm.core.errors import InputError
from mtfarm.core.joint.model import read_about
from mtfarm.core.lm.query import NgramModel
from mtfarm.core.phrase.table import PhraseTable
from mtfarm.core.translate import nbest_file
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.tune.pool import Pool

REFUSAL = r"newer mtfarm saved .*format 2, and this one reads up to 1\. Upgrade"


@pytest.mark.parametrize(
    ("name", "load"),
    [
        ("alignment.json", Model.load),
        ("lm.json", NgramModel.load),
        ("table.json", PhraseTable.load),
        ("pool.json", lambda folder: Pool.load(folder, None)),
        ("joint.json", read_about),
    ],
)
def test_a_newer_folder_is_refused_before_anything_else_is_read(name, load, tmp_path):
    (tmp_path / name).write_text(json.dumps({"format": 2}))
    with pytest.raises(InputError, match=REFUSAL):
        load(tmp_path)


def test_newer_lists_are_refused(tmp_path, monkeypatch):
    with monkeypatch.context() as newer:
        newer.setattr(nbest_file, "FORMAT", 2)
        nbest_file.save_lists([[Hypothesis("a", 0.0, {})]], tmp_path / "lists")
    with pytest.raises(InputError, match=REFUSAL):
        nbest_file.load_lists(tmp_path / "lists")


def test_a_joint_model_of_an_unknown_kind_is_refused(tmp_path):
    (tmp_path / "joint.json").write_text(json.dumps({"format": 1, "arch": "sideways"}))
    with pytest.raises(InputError, match="newer mtfarm"):
        read_about(tmp_path)
