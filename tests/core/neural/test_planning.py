import json
from dataclasses import asdict

import pytest

from mtfarm.core.errors import InputError
from mtfarm.core.io.host import Host
from mtfarm.core.neural import planning
from mtfarm.core.neural.settings import SIZES, Recipe, SearchSettings, TrainSettings


@pytest.mark.parametrize(
    ("settings", "keywords", "message"),
    [
        (TrainSettings, {"arch": "lstm"}, "transformer, rnnsearch"),
        (TrainSettings, {"size": ["base"]}, "tiny"),
        (TrainSettings, {"updates": 5, "minutes": 5}, "not both"),
        (TrainSettings, {"updates": 1.5}, "updates must be a whole number"),
        (TrainSettings, {"seed": True}, "seed"),
        (TrainSettings, {"minutes": "20"}, "minutes must be a number"),
        (TrainSettings, {"minutes": float("nan")}, "minutes"),
        (TrainSettings, {"dropout": 1}, "dropout"),
        (SearchSettings, {"beam": 0}, "beam"),
        (SearchSettings, {"length_penalty": None}, "length_penalty"),
    ],
)
def test_bad_settings_are_named(settings, keywords, message):
    with pytest.raises(InputError, match=message):
        settings(**keywords)


def test_equal_settings_are_written_alike():
    whole, fraction = (json.dumps(asdict(TrainSettings(minutes=n))) for n in (20, 20.0))
    assert whole == fraction


def test_a_measured_plan_keeps_what_was_asked_and_round_trips(toy, arch):
    asked = {"arch": arch, "minutes": 0.05, "dropout": 0.0, "learning_rate": 0.002, "seed": 7}
    recipe = toy.recipe(**asked)
    assert asked.items() <= asdict(recipe).items()
    assert Recipe(**json.loads(json.dumps(asdict(recipe)))) == recipe


@pytest.fixture
def plan(monkeypatch):
    """Plans for a corpus of so many tokens, on a device that runs "micro" at `speed`."""

    def plan(tokens, speed=None, **settings):
        def affordable(self, size, host):
            return int(60 * settings["minutes"] * speed * (128 / SIZES[size].width) ** 2)

        monkeypatch.setattr(planning.Planner, "_affordable", affordable)
        return planning.Planner(TrainSettings(**settings), tokens, None).plan(Host())

    return plan


def test_the_size_grows_with_the_time_the_device_and_the_corpus(plan):
    laptop, gpu, large = 12_000, 4_000_000, 10**9
    assert plan(large, laptop, minutes=1).size == "micro"
    assert plan(large, laptop, minutes=60).size == "mini"
    assert plan(large, gpu, minutes=60).size == "base"
    assert plan(large, gpu, minutes=3000).size == "big"
    assert plan(50_000, gpu, minutes=3000).size == "micro"


def test_dropout_comes_with_repetition(plan):
    rates = [plan(500_000, 12_000, minutes=minutes).dropout for minutes in (1, 20, 200)]
    assert 0 == rates[0] < rates[1] < rates[2]


@pytest.mark.parametrize("tokens", [10, 10**5, 10**10])
def test_without_a_budget_there_is_patience_and_a_cap(plan, tokens):
    recipe = plan(tokens)
    assert recipe.patience == 5
    assert recipe.warmup < recipe.updates <= 300_000
    assert recipe.patience * recipe.validate_every < recipe.updates
    assert (plan(tokens, updates=77).updates, plan(tokens, updates=77).patience) == (77, None)
