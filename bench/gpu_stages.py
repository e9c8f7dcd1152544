"""The stages of `gpu.py`, which runs this file once for each: gpu_stages.py STAGE FOLDER [--smoke].

They go round the text pipeline, and so need none of its libraries.
"""

import importlib.util
import os
import random
import sys
import time
import traceback
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cache
from gzip import open as open_gzip
from itertools import accumulate
from pathlib import Path
from unittest import mock

import mtfarm.core.neural  # noqa: F401  It sets up OpenMP, before PyTorch loads.

# isort: split

import numpy as np
import sacrebleu
import torch

from mtfarm.core.io.host import Host
from mtfarm.core.neural import training, updates
from mtfarm.core.neural.batches import Prepared, shuffled_batches
from mtfarm.core.neural.data import prepare
from mtfarm.core.neural.device import best_device, device_name, training_precision
from mtfarm.core.neural.engine import NeuralEngine, Translator
from mtfarm.core.neural.model import Config, Model
from mtfarm.core.neural.precision import DTYPES, usual_precision
from mtfarm.core.neural.search import Lengths
from mtfarm.core.neural.search_choice import CTRANSLATE, GRAPHS, PLAIN, STATIC
from mtfarm.core.neural.settings import SIZES, SearchSettings, TrainSettings
from mtfarm.core.neural.units import Units
from mtfarm.core.neural.updates import Step, Updater
from mtfarm.core.neural.vocabulary import END, PAD
from mtfarm.core.text.convention import Convention

STAGE, FOLDER, SMOKE = sys.argv[1], Path(sys.argv[2]), "--smoke" in sys.argv
DEVICE, CONVENTION = best_device(), Convention("de", "en")
GPU = DEVICE.type == "cuda"

#: The network that is timed, its vocabulary, and the tokens of a batch in training.
SIZE, PIECES, BATCH_TOKENS = ("tiny", 512, 256) if SMOKE else ("base", 32_000, 16_384)

#: The sentences of a race between searches, and the pieces of each one's source and translation.
SENTENCES, LENGTH = (8, 10) if SMOKE else (6144, 30)

failures = []


def say(what: str, figure: str, passed: bool | None = None) -> None:
    """Print a figure, or the outcome of a check."""
    word = {None: "", True: "ok", False: "FAILED"}[passed]
    print(f"{word:8}{what}: {figure}", flush=True)
    failures.extend([what] * (passed is False))


@contextmanager
def trying(what: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        traceback.print_exc()
        say(what, repr(error)[:300], False)


def seconds_of(work: Callable[[], object]) -> float:
    """Until the device has finished."""
    wait = torch.cuda.synchronize if GPU else lambda: None
    wait()
    started = time.perf_counter()
    work()
    wait()
    return time.perf_counter() - started


# A small model that has learned something, for the checks.


@cache
def corpus() -> tuple[str, list[tuple[str, str]], list[tuple[str, str]]]:
    """The name, the training pairs and the dev pairs."""
    folder = Path(os.environ.get("MTFARM_TEST_DATA", "")) / "multi30k"
    if SMOKE or not folder.is_dir():
        pairs, held = (generated(1530, 12), 30) if SMOKE else (generated(30_000, 3000), 1000)
        return "generated text", pairs[held:], pairs[:held]

    def read(name: str, opener: Callable) -> list[tuple[str, str]]:
        sides = []
        for lang in ("de", "en"):
            with opener(folder / name.format(lang), "rb") as file:
                sides.append([line.decode().strip() for line in file])
        return list(zip(*sides, strict=True))

    return "Multi30k", read("train.{}.gz", open_gzip), read("dev.{}", open)


def generated(pairs: int, words: int) -> list[tuple[str, str]]:
    """Words with Zipf's frequencies, each with one translation."""
    chance = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    lexicon = [["".join(chance.choices(syllables, k=3)) for _ in "st"] for _ in range(words)]
    weights = list(accumulate(1 / rank for rank in range(1, words + 1)))
    lengths = (chance.randint(3, 5 if SMOKE else 20) for _ in range(pairs))
    rows = (chance.choices(lexicon, cum_weights=weights, k=length) for length in lengths)
    return [tuple(map(" ".join, zip(*row, strict=True))) for row in rows]


def texts(translator: Translator, search: str, sources: list[str]) -> list[str]:
    vocabulary = translator.model.vocabulary
    lists = translator.search_ids(search, list(map(vocabulary.encode, sources)))
    return [vocabulary.decode(found[0].ids) if found else "" for found in lists]


def bleu(found: list[str], references: list[str]) -> float:
    return sacrebleu.corpus_bleu(found, [references], force=True).score


def validate(task: training.Translation, network: torch.nn.Module, host: Host) -> float:
    translator = Translator(replace(task.model, network=network), SearchSettings(beam=1), host)
    sources, references = map(list, zip(*task.dev, strict=True))
    return bleu(texts(translator, PLAIN, sources), references)


def prepared() -> Path:
    if not (data := FOLDER / "data").exists():
        options = {"vocabulary_size": None, "init": None, "host": Host(), "verbatim": True}
        prepare(lambda: corpus()[1], CONVENTION, data, **options)
    return data


def recipe(**settings: object) -> training.Recipe:
    small = {"size": "tiny", "updates": 200, "batch_tokens": 200}
    usual = small if SMOKE else {"size": "micro", "updates": 1000, "batch_tokens": 2048}
    return training.plan(prepared(), TrainSettings(**usual | settings), None, Host())


def learn(name: str, **settings: object) -> None:
    sources, references = map(list, zip(*corpus()[2], strict=True))
    with mock.patch.object(training.Translation, "validate", validate):
        arguments = sources, [references], FOLDER / name, None, Host()
        stats = training.train(prepared(), recipe(**settings), *arguments)
    figure = "dev BLEU {dev_bleu:.1f} in {seconds:.0f} s, {precision}, fallbacks {fallbacks}"
    passed = stats["dev_bleu"] > 20 and not stats["fallbacks"]
    say(f"{name} learns {corpus()[0]}", figure.format(**stats), passed)


# A large model with random weights, and random sentences, for the times.


def large_model(dropout: float = 0) -> Model:
    vocabulary = Units("words", [f"W {n}" for n in range(PIECES - END - 1 - 256)])
    config = Config("transformer", SIZE, SIZES[SIZE], CONVENTION, 256)
    return Model.create(config, vocabulary, DEVICE, dropout)


class RandomText:
    """A `Task` whose sentences have the lengths of news: about 30 pieces, and up to 200."""

    def __init__(self) -> None:
        chance = np.random.default_rng(0)
        source = chance.lognormal(3.3, 0.5, 1000 if SMOKE else 500_000)
        target = source * chance.lognormal(0, 0.15, len(source))
        self.sides = [side.clip(3, 200).astype(np.int64) for side in (source, target)]

    def batches(self, epoch: int) -> list[np.ndarray]:
        return shuffled_batches(*self.sides, BATCH_TOKENS, 1, epoch)

    def inputs(self, batch: np.ndarray) -> tuple[list[torch.Tensor], int]:
        chance, padded = np.random.default_rng(batch[0]), []
        for lengths in (side[batch, None] for side in self.sides):
            ids = chance.integers(END + 1, PIECES, (len(batch), lengths.max()))
            padded.append(torch.from_numpy(np.where(np.arange(ids.shape[1]) < lengths, ids, PAD)))
        return padded, int(self.sides[1][batch].sum())

    def loss(self, network: torch.nn.Module, *inputs: torch.Tensor) -> torch.Tensor:
        return network.loss(*inputs, 0.1)


def run_updates(updater: Updater, numbers: range) -> list[float]:
    for number in numbers:
        updater.update(Step(number, 0, number, 1e-4 * min(number, 10), number), Host().threads)
    return [outcome.loss for outcome in updater.outcomes()]


# The stages.


def device() -> None:
    if not GPU and not SMOKE:
        sys.exit("There is no CUDA device. Use --smoke to try the script on a CPU.")
    versions = f"PyTorch {torch.__version__}, CUDA {torch.version.cuda}"
    say("device", f"{max(torch.cuda.device_count(), 1)} × {device_name(DEVICE)}, {versions}")


def check_training() -> None:
    learn("model")


def check_updates() -> None:
    """Half precision learns as float32 does, and no update waits for the device."""

    def losses(arch: str, precision: torch.dtype) -> list[float]:
        plan, corpus = recipe(arch=arch, dropout=0.0), Prepared(prepared())
        model = training.initial_model(corpus, plan, None)
        with mock.patch.object(updates, "training_precision", lambda _: precision):
            updater = Updater(model.network, training.Translation(model, corpus, plan))
        found = run_updates(updater, range(1, 5 if SMOKE else 30))
        if GPU:
            torch.cuda.set_sync_debug_mode("error")
            try:
                updater.update(Step(30, 0, 30, 1e-3, 30), Host().threads)
            finally:
                torch.cuda.set_sync_debug_mode("default")
        return found

    for arch in ("transformer", "rnnsearch"):
        for precision in ("bfloat16", "float16"):
            with trying(what := f"{arch} updates in {precision}{' with no sync' * GPU}"):
                exact, half = (losses(arch, DTYPES[p])[-1] for p in ("float32", precision))
                say(what, f"loss {half:.3f}, and {exact:.3f} in float32", abs(half - exact) < 0.1)


def searches() -> list[str]:
    installed = importlib.util.find_spec("ctranslate2") is not None
    return [STATIC, *[GRAPHS] * GPU, *[CTRANSLATE] * installed]


def check_searches() -> None:
    if not (FOLDER / "model").exists():
        learn("model")
    sources, references = map(list, zip(*corpus()[2], strict=True))
    engine = NeuralEngine(FOLDER / "model")
    translator = engine.using(SearchSettings(precision="float32"), Host())
    plain = texts(translator, PLAIN, sources)
    for search in [STATIC, *[GRAPHS] * GPU]:
        with trying(what := f"{search} search in float32"):
            same = sum(map(str.__eq__, plain, texts(translator, search, sources)))
            say(
                what,
                f"{same} of {len(plain)} lines are the plain search's",
                same >= 0.99 * len(plain),
            )
    if GPU or CTRANSLATE in searches():
        translator = engine.using(SearchSettings(), Host())
        found = [hypotheses[0].text for hypotheses in translator.translate(sources, 1)]
        ours, exact, report = bleu(found, references), bleu(plain, references), translator.report()
        figure = f"BLEU {ours:.1f}, and {exact:.1f} in the plain search; {report}"
        say("the chosen search", figure, ours > exact - 1 - 9 * SMOKE and not report["fallbacks"])


def check_two_gpus() -> None:
    if torch.cuda.device_count() < 2:
        say("two GPUs", "not tried, as this machine does not have two")
        return
    learn("model on two GPUs", gpus=2)


def check_compiling() -> None:
    """It also leaves the kernels in PyTorch's cache for `time_training`."""
    if not GPU:
        say("compiled layers", "not tried, as only a GPU compiles them")
        return
    updater = Updater(large_model(0.1).network, RandomText())
    seconds = seconds_of(updater.compile) + seconds_of(lambda: run_updates(updater, range(1, 20)))
    say("compiled layers", f"{seconds:.0f} s; fallbacks {updater.fallbacks()}", updater.compiled)


def product_rate(precision: torch.dtype) -> float:
    """The operations a second of large matrix products."""
    n, repeats = (128, 2) if SMOKE else (8192, 200 if precision != torch.float32 else 10)
    a, b = torch.randn(2, n, n, device=DEVICE).to(precision)
    seconds = [seconds_of(lambda: all((a @ b).numel() for _ in range(repeats))) for _ in range(2)]
    return 2 * n**3 * repeats / seconds[1]


def time_training() -> None:
    """A matrix costs 6 operations for each weight and each token that meets it, padding aside."""
    network, task = large_model(0.1).network, RandomText()
    peak = product_rate(precision := training_precision(network))
    say(f"matrix products in {precision}", f"{peak / 1e12:,.1f} TFLOP/s")
    matrices = [weight for weight in network.parameters() if weight.ndim == 2]
    readers = [*network.encoder, *(layer.source.keys_values for layer in network.decoder)]
    reading = sum(w.numel() for part in readers for w in part.parameters() if w.ndim == 2)
    writing = sum(weight.numel() for weight in matrices) - reading
    updater, timed = Updater(network, task), range(1, 4 if SMOKE else 101)
    source, target = (
        side[np.concatenate(task.batches(0)[1 : timed.stop])].sum() for side in task.sides
    )
    for compiled in [False, True][: 1 + GPU]:
        with trying(what := f"{SIZE} trains {'compiled' if compiled else 'uncompiled'}"):
            if compiled:
                updater.compile()
            run_updates(updater, timed)
            seconds = seconds_of(lambda: run_updates(updater, timed))
            share = 6 * (reading * source + writing * target) / seconds / peak
            figure = f"{target / seconds:,.0f} target tokens a second, {share:.1%} of that rate"
            passed = share >= 0.3 if compiled else None
            say(what, f"{figure} (30% wanted); fallbacks {updater.fallbacks()}", passed)


def marian_speed(sources: list[list[int]]) -> float:
    """Lines a second of a `MarianMTModel` of the same shape, at the best of three batch sizes."""
    from transformers import MarianConfig, MarianMTModel

    shape, sides = SIZES[SIZE], {}
    for side, layers in ("encoder", shape.encoder_layers), ("decoder", shape.decoder_layers):
        sides |= {f"{side}_layers": layers, f"{side}_attention_heads": shape.heads}
        sides[f"{side}_ffn_dim"] = shape.feedforward
    ids = {"pad_token_id": PAD, "decoder_start_token_id": PAD, "eos_token_id": END}
    ids["forced_eos_token_id"] = None
    config = MarianConfig(vocab_size=PIECES, d_model=shape.width, **sides, **ids)
    model = MarianMTModel(config).to(DEVICE, torch.float16 if GPU else torch.float32).eval()
    options = {"num_beams": 5, "min_new_tokens": LENGTH, "max_new_tokens": LENGTH}
    speeds = []
    for size in (4,) if SMOKE else (64, 256, 1024):
        batch = torch.tensor(sources[:size], device=DEVICE)
        try:
            times = [seconds_of(lambda b=batch: model.generate(b, **options)) for _ in range(3)]
        except torch.OutOfMemoryError:
            break
        speeds.append(size / min(times))
    return max(speeds)


def time_searches() -> None:
    large_model().save(FOLDER / "large")
    precision = usual_precision(DEVICE) if GPU else "float32"
    translator = NeuralEngine(FOLDER / "large").using(SearchSettings(precision=precision), Host())
    ids = np.random.default_rng(0).integers(END + 257, PIECES, (SENTENCES, LENGTH - 1))
    sources, speeds = [[*row, END] for row in ids.tolist()], {}
    for search in [*searches(), PLAIN]:
        lengths = Lengths(LENGTH, [LENGTH] * SENTENCES)
        with trying(what := f"{SIZE} translates by the {search} search"):
            try:
                translator.search_ids(search, sources, 1, lengths)
            except RuntimeError as error:
                if search != CTRANSLATE:
                    raise
                say(what, f"not tried: {error}")
                continue
            seconds = seconds_of(
                lambda s=search, n=lengths: translator.search_ids(s, sources, 1, n)
            )
            speeds[search] = SENTENCES / seconds
            say(what, f"{speeds[search]:,.0f} lines of {LENGTH} pieces a second, in {precision}")
    if not importlib.util.find_spec("transformers"):
        say("MarianMTModel", "not tried, as Transformers is not installed")
        return
    theirs = marian_speed(sources)
    ratio = max(speeds.values()) / theirs
    figure = f"{theirs:,.0f} lines a second. Ours is {ratio:.1f} times that (10 wanted)"
    say("MarianMTModel", figure, ratio >= 10 if GPU else None)


if __name__ == "__main__":
    globals()[STAGE]()
    sys.exit(bool(failures))
