"""How `train` spends its minutes: which systems to build, and for how long.

Costs are core-seconds for a thousand source words, as measured on a two-core machine. They may be
rough, because neural training keeps to a clock and later steps are dropped if time runs short.
This module imports nothing heavy, so that a client can show a plan.
"""

import math
from dataclasses import dataclass, field
from typing import TypeVar

from mtfarm.core.errors import InputError
from mtfarm.core.io.checks import check_choice, check_seed, settle_numbers
from mtfarm.core.systems import engine_named

ENGINES = ("phrase", "hiero", "neural")

# For each thousand words of training text.
_PREPARE, _BRNN_EPOCH, _NMT_EPOCH = 0.02, 0.045, 0.45
_TABLE = {"phrase": 0.04, "hiero": 0.2}
# For each thousand words of dev: tuning, and translating dev and a test set like it.
_TUNE, _TRANSLATE, _COMBINE = {"phrase": 9.0, "hiero": 15.0}, 3.0, 4.0
_RERANK, _SCORE = 4.0, {"brnn": 4.0, "neural": 6.0, "channel": 16.0}
# Starting runners and loading libraries, in seconds.
_START = 20

#: A GPU is taken to be worth this many cores.
_GPU_CORES = 30

#: No step is taken to gain from more cores.
_MOST_CORES = 16

#: A neural system is no match for phrases on fewer words, or with fewer epochs.
MIN_NMT_WORDS, MIN_NMT_EPOCHS = 100_000, 4

#: With the time for this many epochs, more gain less than a further model would.
_AMPLE_EPOCHS, _BRNN_EPOCHS = 30, 8

#: A second statistical system adds less than a neural one. Where both may be built, it gets at most
#: this share of the time, and only on so few words that its grammar stays small.
_HIERO_SHARE, _HIERO_WORDS = 0.1, 1_000_000

#: The tables are built again with the held-out pairs on at most so many words, beyond which those
#: are under a hundredth of the corpus. Where networks want the time, it gets at most this share.
_TAKE_BACK_WORDS, _TAKE_BACK_SHARE = 10_000_000, 0.1

#: However short the time, this many thousand words are used.
_LEAST_SIZE = 50

RESCORING_NBEST = 100

#: The remedies that warnings name. A call that is repeated as it was keeps its first plan.
_MORE_TIME = "Give more minutes, or add workers and train with another seed."
_A_TRAINER = (
    "Start one with `mtfarm worker --queue gpu`, and train with another seed, since the same call "
    "gives this result again."
)

_Number = TypeVar("_Number", int, float)


@dataclass(frozen=True)
class AutoSettings:
    """The keywords of `train`."""

    minutes: float | None = None
    engines: tuple[str, ...] = ENGINES
    seed: int = 1

    def __post_init__(self) -> None:
        if self.minutes is not None:
            settle_numbers(self, minutes=(0.1, 10**6))
        for engine in self.engines:
            check_choice("engine", engine, ENGINES)
        if not self.engines:
            raise InputError(f"engines is empty. Choose from {', '.join(ENGINES)}.")
        object.__setattr__(self, "engines", tuple(e for e in ENGINES if e in self.engines))
        check_seed(self.seed)

    @property
    def trains_networks(self) -> bool:
        return any(engine_named(engine).queue == "gpu" for engine in self.engines)


@dataclass(frozen=True)
class Capacity:
    cores: int
    gpus: int
    #: Of the best machine that serves the `gpu` queue, or 0 if none does.
    trainer_cores: int


@dataclass(frozen=True)
class Plan:
    """What `train` will build."""

    #: The most pairs to use at all, to tune on, and to take phrases from. The last may be 0.
    pairs: int
    dev_pairs: int
    phrase_pairs: int
    #: The statistical engines. The first is the one that is rescored.
    tables: tuple[str, ...]
    #: The minutes of "neural", "brnn" and "channel", if they are trained. `None` stops on dev.
    models: dict[str, float | None]
    #: What rescoring and then combining are expected to take.
    rescoring_seconds: int
    combining_seconds: int
    reasons: tuple[str, ...]
    #: What it leaves out for lack of time or workers, and how to get that.
    warnings: tuple[str, ...] = field(default=(), metadata={"legacy": ()})
    #: What building the tables again with the held-out pairs is expected to take, or 0 for never.
    take_back_seconds: int = field(default=0, metadata={"legacy": 0})

    def __str__(self) -> str:
        return "\n".join(self.reasons)


class Budget:
    """Plans for a corpus of this size. With `init`, the neural system starts from a trained one.

    It has an equal share of the farm, among the trainings that run `side_by_side`. It `holds_out`
    pairs unless it is given both dev and test.
    """

    def __init__(
        self,
        pairs: int,
        words: int,
        settings: AutoSettings,
        farm: Capacity,
        init: bool,
        side_by_side: int = 1,
        holds_out: bool = True,
    ) -> None:
        self.settings, self.farm, self.init, self.holds_out = settings, farm, init, holds_out
        self.seconds = 60 * (settings.minutes or math.inf)
        self.cores = min(max(farm.cores, 1) / side_by_side, _MOST_CORES)
        self.gpus = farm.gpus / side_by_side
        #: The share of the time for which it has a device, since networks take turns on one.
        self.turn = min(max(farm.gpus, 1) / side_by_side, 1)
        #: What trains the networks, in cores.
        device = _GPU_CORES if farm.gpus else _clip(farm.trainer_cores, 1, _MOST_CORES)
        self.device = device * self.turn
        share = f"1/{side_by_side} of " * (side_by_side > 1)
        self.reasons = [
            f"{pairs:,} pairs of {words:,} words, {share}{_farm(farm)}, and {_time(self.seconds)}."
        ]
        self.warnings: list[str] = []
        #: `pair`, `size` and `dev` are thousands of words: in a pair, in the corpus, and in dev.
        self.pair = max(words, 1) / pairs / 1000
        self.all_pairs = pairs
        self.pairs = self._pairs_within(self.seconds / 4 * self.cores / _PREPARE, pairs)
        if self.pairs < pairs:
            self.reasons.append(f"There is time to read only {self.pairs:,} random pairs of them.")
            self.warnings.append(
                f"There was time to read only {self.pairs:,} random pairs of the {pairs:,}. "
                + _MORE_TIME
            )
        dev_size = _clip(0.012 * self.cores * self.seconds, 2, 30)
        self.dev_pairs = _clip(round(dev_size / self.pair), 100, 2000)
        self.size = self.pairs * self.pair
        self.dev = min(self.dev_pairs, pairs / 10) * self.pair
        fixed_cost = (_PREPARE * self.size + _TRANSLATE * self.dev) / self.cores
        self.left = self.seconds - _START - fixed_cost
        self.phrase_pairs, self.phrase_seconds = 0, 0.0
        self.tables: list[str] = []

    def plan(self) -> Plan:
        for engine in self.settings.engines:
            if engine in _TABLE and self.tables:
                self._plan_second_table(engine)
            elif engine in _TABLE:
                self._plan_table(engine)
        take_back, ending = self._taking_back() if self.holds_out else (0, "")
        self.left -= take_back
        shares = self._shares() if self.settings.trains_networks else {}
        if shares and not self.farm.gpus and self.farm.cores > 1:
            # The first model trains on while the phrase-based system shares its cores.
            shares[next(iter(shares))] += self.phrase_seconds
        models = {name: self._minutes(share) for name, share in shares.items()}
        self.reasons += [f"{_TITLES[name]}, {_how_long(time)}." for name, time in models.items()]
        rescoring, combining = self._finishing(*models)
        if rescoring:
            self.reasons.append(f"{_TITLES[self.tables[0]]}, rescored with the neural models.")
        if combining:
            self.reasons.append("A combination of the systems.")
        if rescoring or combining:
            self.reasons.append("Of those, the cheapest that none beats significantly on dev.")
        if take_back and models:
            ending += " Neural models do not, since no dev set would be left to check them on."
        self.reasons += [ending] if ending else []
        return Plan(
            pairs=self.pairs,
            dev_pairs=self.dev_pairs,
            phrase_pairs=self.phrase_pairs,
            tables=tuple(self.tables),
            models=models,
            rescoring_seconds=round(rescoring),
            combining_seconds=round(combining),
            reasons=tuple(self.reasons),
            warnings=tuple(self.warnings),
            take_back_seconds=take_back,
        )

    def _plan_table(self, engine: str) -> None:
        share = 0.5 if self.init and not self.farm.gpus else 0.9
        size = (share * self.left * self.cores - _TUNE[engine] * self.dev) / _TABLE[engine]
        self.phrase_pairs = pairs = self._pairs_within(size, self.pairs)
        part = f" from {pairs:,} random pairs, for lack of time" if pairs < self.pairs else ""
        if part:
            self.warnings.append(f"Phrases come{part}. {_MORE_TIME}")
        self._add_table(engine, part)

    def _plan_second_table(self, engine: str) -> None:
        rivals, seconds = self.settings.trains_networks, self._table_seconds(engine)
        needs = seconds / _HIERO_SHARE if rivals else 1.5 * (self.phrase_seconds + seconds)
        if rivals and 1000 * self.size > _HIERO_WORDS:
            self.reasons.append(f"No hierarchical system, on over {_HIERO_WORDS:,} words.")
        elif needs > self.seconds:
            self.reasons.append(f"No hierarchical system, which would need {_time(needs)} in all.")
        else:
            self._add_table(engine)

    def _add_table(self, engine: str, part: str = "") -> None:
        self.tables.append(engine)
        self.phrase_seconds += (seconds := self._table_seconds(engine))
        self.reasons.append(f"{_TITLES[engine]}{part}: about {_time(seconds)}.")

    def _table_seconds(self, engine: str) -> float:
        training = _TABLE[engine] * self.phrase_pairs * self.pair
        return (training + _TUNE[engine] * self.dev) / self.cores

    def _taking_back(self) -> tuple[int, str]:
        """Return the seconds for learning the held-out pairs, or 0, and the plan's sentence."""
        never = "The held-out pairs are not learned, since"
        if not self.tables:
            return 0, f"{never} no dev set would be left to check the network on."
        if 1000 * self.size > _TAKE_BACK_WORDS:
            return 0, f"{never} they add little to over {_TAKE_BACK_WORDS:,} words."
        seconds = math.ceil(sum(map(_TABLE.__getitem__, self.tables)) * self.size / self.cores)
        idle = 0 if self.settings.trains_networks else self.left - self.phrase_seconds
        affordable = max(_TAKE_BACK_SHARE * self.seconds, idle)
        if self.phrase_pairs < self.all_pairs or seconds > affordable:
            return 0, f"{never} there is no time to build the tables again."
        return (
            seconds,
            f"After scoring, the tables learn the held-out pairs: about {_time(seconds)}.",
        )

    def _shares(self) -> dict[str, float]:
        """The seconds of each neural model."""
        epoch = _NMT_EPOCH * self.size / self.device
        brnn = _BRNN_EPOCHS * _BRNN_EPOCH * self.size / self.device
        # What is left for the neural system alone, and for all three models.
        spare, ample = self._spare("neural"), self._spare(*_SCORE)
        small = 1000 * self.size < MIN_NMT_WORDS
        if not self.phrase_pairs:
            return {"neural": spare}
        if not self.farm.trainer_cores and not self.init:
            self.reasons.append("No neural model, since no live worker serves the gpu queue.")
            self.warnings.append(
                f"No neural model was trained, since no worker served the gpu queue. {_A_TRAINER}"
            )
            return {}
        if not self.init and (small or spare < MIN_NMT_EPOCHS * epoch):
            time = _time(self.seconds - spare + MIN_NMT_EPOCHS * epoch)
            needs = f"{MIN_NMT_WORDS:,} words, or init=" if small else f"{time} in all"
            self.reasons.append(f"No neural system, which to compete would need {needs}.")
            if not small:
                self.warnings.append(
                    f"No neural system was trained, since it would need {needs}. {_MORE_TIME}"
                )
            return {"brnn": self._spare("brnn")} if self._spare("brnn") >= brnn / 4 else {}
        if ample < _AMPLE_EPOCHS * epoch:
            return {"neural": spare}
        if small:
            return {"neural": ample / 2, "brnn": ample / 2}
        if self.gpus > 1:
            return {"neural": ample, "brnn": brnn, "channel": ample - brnn}
        return {"neural": 0.7 * (ample - brnn), "brnn": brnn, "channel": 0.3 * (ample - brnn)}

    def _finishing(self, *models: str) -> tuple[float, float]:
        """The seconds of rescoring and of combining."""
        scoring = sum(_SCORE[name] for name in models) / self.device + _RERANK / self.cores
        systems = len(self.tables) + sum(name in ENGINES for name in models)
        rescoring = self.dev * scoring if self.tables and models else 0
        return rescoring, self.dev * _COMBINE / self.cores if systems > 1 else 0

    def _spare(self, *models: str) -> float:
        """The seconds that the device has for these models."""
        shared = 0 if self.farm.gpus else self.phrase_seconds
        return self.left - sum(self._finishing(*models)) - shared

    def _pairs_within(self, size: float, most: int) -> int:
        return round(min(max(size, _LEAST_SIZE) / self.pair, most))

    def _minutes(self, seconds: float) -> float | None:
        return round(max(seconds * self.turn, 3) / 60, 2) if self.settings.minutes else None


_TITLES = {
    "phrase": "A phrase-based system",
    "hiero": "A hierarchical system",
    "neural": "A neural system",
    "brnn": "A bidirectional language model",
    "channel": "A neural system in the other direction",
}


def _clip(value: _Number, low: _Number, high: _Number) -> _Number:
    return min(max(value, low), high)


def _how_long(minutes: float | None) -> str:
    return f"for at most {_time(60 * minutes)}" if minutes else "until dev stops improving"


def _time(seconds: float) -> str:
    if seconds == math.inf:
        return "no time limit"
    return f"{seconds:.0f} s" if seconds < 90 else f"{seconds / 60:,.1f} minutes"


def _farm(farm: Capacity) -> str:
    cores = f"{farm.cores} core{'s' * (farm.cores != 1)}"
    return f"{cores} and {farm.gpus or 'no'} GPU{'s' * (farm.gpus > 1)}"
