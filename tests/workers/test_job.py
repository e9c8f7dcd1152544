from dataclasses import dataclass, field

import pytest

from mtfarm.core.neural.settings import TrainSettings
from mtfarm.core.tune.settings import TuneSettings
from mtfarm.workers.job import TEXT_VERSION, Input, Job, Ref, Traits
from mtfarm.workers.kinds.nmt.training import TrainNmt
from mtfarm.workers.kinds.translate.plan import Translate
from mtfarm.workers.kinds.translate.shards import TranslateShard
from mtfarm.workers.kinds.tune.weights import Tune


@dataclass(frozen=True)
class Released(Job):
    kind = "model"

    corpus: Input
    order: int


@dataclass(frozen=True)
class Extended(Released):
    prune: int = field(default=2, metadata={"legacy": 0})


@dataclass(frozen=True)
class Corrected(Released):
    version = 2


def test_an_id_is_a_frozen_function_of_kind_version_and_parameters():
    # sha256 of: ["model", 1, {"corpus": {"$job": "a"}, "order": 5}]
    assert Released(Ref("a"), 5).id == "eaaf977f814b4b7a95206e17"
    others = [Released(Ref("b"), 5), Released(Ref("a"), 4), Corrected(Ref("a"), 5)]
    assert len({job.id for job in [Released(Ref("a"), 5), *others]}) == 4


def test_an_input_counts_by_its_id_whether_or_not_it_is_recorded():
    inner = Released(Ref("a"), 5)
    assert Released(inner, 3).id == Released(Ref(inner.id), 3).id
    assert Released(inner, 3).tree() == [inner, Released(inner, 3)]


def test_a_later_parameter_keeps_old_ids_only_at_its_legacy_value():
    old = Released(Ref("a"), 5)
    assert Extended(Ref("a"), 5, prune=0).id == old.id != Extended(Ref("a"), 5).id
    assert Extended.from_params(old.params).prune == 0


def test_a_job_comes_back_from_its_parameters():
    job = TrainNmt(Ref("a"), Ref("b"), None, TrainSettings(minutes=20))
    assert TrainNmt.from_params(job.params) == job
    assert job.id == TrainNmt(Ref("a"), Ref("b"), None, TrainSettings(minutes=20.0)).id


def test_a_new_version_of_a_follower_renames_whatever_plans_it(monkeypatch):
    def ids():
        tune = Tune(Ref("a"), Ref("b"), TuneSettings())
        return tune.id, TrainNmt(Ref("a"), Ref("b"), None, TrainSettings()).id

    before = ids()
    monkeypatch.setattr(TranslateShard, "version", 2)
    assert [old == new for old, new in zip(before, ids(), strict=True)] == [False, True]


@pytest.mark.parametrize("tokenized", [False, True])
def test_a_new_text_version_renames_only_the_translations_of_raw_text(monkeypatch, tokenized):
    def translation():
        traits = Traits(("de", "en"), tokenized)
        return Translate(Ref("a" * 24, traits), Ref("b" * 24, traits), 1)

    old = translation().id
    monkeypatch.setattr("mtfarm.workers.job.TEXT_VERSION", TEXT_VERSION + 1)
    assert (translation().id == old) == tokenized
    assert translation().answers_to(old)
