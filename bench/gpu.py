"""Measures neural training and translation on one GPU, in under ten minutes, with no network.

    python bench/gpu.py            # on Multi30k if MTFARM_TEST_DATA has it, else generated text
    python bench/gpu.py --smoke    # small, and on a CPU if need be: shows only that it runs

It prints a line of JSON for each model. It needs the checkout and the packages that `core`
imports, but not an installed mtfarm.
"""

# ruff: noqa: E402

import argparse
import json
import os
import random
import sys
import tempfile
import time
import types
from itertools import accumulate
from pathlib import Path

# The checkout's root stands in for the package, so `mtfarm.core` is found and no client is loaded.
sys.modules["mtfarm"] = types.ModuleType("mtfarm")
sys.modules["mtfarm"].__path__ = [str(Path(__file__).resolve().parents[1])]

import mtfarm.core.neural  # noqa: F401  (It sets up OpenMP, before PyTorch loads.)

# isort: split

import sacrebleu
import torch

from mtfarm.core.host import Host
from mtfarm.core.neural.data import prepare
from mtfarm.core.neural.engine import NeuralEngine, Translator
from mtfarm.core.neural.settings import SearchSettings, TrainSettings
from mtfarm.core.neural.training import plan, train
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.reading import read_lines

Pairs = list[tuple[str, str]]

RUNS = [{}, {"size": "base", "batch_tokens": 8192}, {"arch": "rnnsearch"}]

#: Sentences are translated one by one for at most this long.
ALONE_SECONDS = 5


def corpus() -> tuple[str, Pairs, Pairs]:
    """The name, the training pairs and the dev pairs."""
    folder = Path(os.environ.get("MTFARM_TEST_DATA", "")) / "multi30k"
    if not folder.is_dir():
        pairs = generated(31_000)
        return "generated", pairs[1000:], pairs[:1000]

    def read(name: str) -> Pairs:
        sides = (read_lines(folder / name.format(lang)) for lang in ("de", "en"))
        return list(zip(*sides, strict=True))

    return "multi30k", read("train.{}.gz"), read("dev.{}")


def generated(count: int) -> Pairs:
    """Words with Zipf's frequencies, each with one translation, and neighbours swapped."""
    chance = random.Random(0)
    syllables = [consonant + vowel for consonant in "bdfgklmnprstvz" for vowel in "aeiou"]
    words = ["".join(chance.choices(syllables, k=chance.randint(1, 3))) for _ in range(6000)]
    lexicon = list(zip(words[::2], words[1::2], strict=True))
    weights = list(accumulate(1 / rank for rank in range(1, len(lexicon) + 1)))
    pairs = []
    for _ in range(count):
        entries = chance.choices(lexicon, cum_weights=weights, k=2 * chance.randint(2, 10))
        source, target = zip(*entries, strict=True)
        pairs.append((" ".join(source), " ".join(target[n ^ 1] for n in range(len(target)))))
    return pairs


def best(engine: Translator, sentences: list[str]) -> list[str]:
    return [hypotheses[0].text for hypotheses in engine.translate(sentences, 1)]


def measure_search(folder: Path, sources: list[str], references: list[str]) -> dict[str, object]:
    engine = NeuralEngine(folder).using(SearchSettings(beam=5), Host())
    best(engine, sources[:20])
    started = time.monotonic()
    found = [hypotheses[0] for hypotheses in engine.translate(sources, 1)]
    seconds = time.monotonic() - started
    texts = [hypothesis.text for hypothesis in found]

    differs, deadline = [], time.monotonic() + ALONE_SECONDS
    for source, text in zip(sources, texts, strict=True):
        differs.append(best(engine, [source]) != [text])
        if time.monotonic() > deadline:
            break
    exact = best(NeuralEngine(folder).using(SearchSettings(precision="float32"), Host()), sources)
    return {
        "beam_5_dev_bleu": round(sacrebleu.corpus_bleu(texts, [references]).score, 2),
        "sentences_per_second": round(len(sources) / seconds),
        "pieces_per_second": round(sum(h.features["pieces"] for h in found) / seconds),
        "differ_alone": f"{sum(differs)} of {len(differs)}",
        "differ_in_float32": f"{sum(map(str.__ne__, texts, exact))} of {len(texts)}",
    }


def main() -> None:
    parser = argparse.ArgumentParser(description="Measure neural MT on one GPU.")
    parser.add_argument("--smoke", action="store_true", help="tiny models, on a CPU if need be")
    parser.add_argument("--minutes", type=float, default=1, help="of training, for each model")
    options = parser.parse_args()
    smoke, gpu = options.smoke, torch.cuda.is_available()
    if not gpu and not smoke:
        parser.error("there is no CUDA device. Use --smoke to try the script on a CPU.")
    name, pairs, dev = corpus()
    runs = [TrainSettings(minutes=options.minutes, **run) for run in RUNS]
    if smoke:
        pairs, dev = pairs[:300], dev[:5]
        runs = [TrainSettings(arch, "tiny", updates=3) for arch in ("transformer", "rnnsearch")]
    sources, references = map(list, zip(*dev, strict=True))
    host, convention = Host(), Convention("de", "en")
    with tempfile.TemporaryDirectory() as temporary:
        data, model = Path(temporary, "data"), Path(temporary, "model")
        prepare(lambda: pairs, convention, data, vocabulary_size=None, init=None, host=host)
        for settings in runs:
            recipe = plan(data, settings, None, host)
            stats = train(data, recipe, sources, [references], model, None, host)
            del stats["curve"]
            if gpu:
                stats["peak_gigabytes"] = round(torch.cuda.max_memory_allocated() / 1e9, 2)
                torch.cuda.reset_peak_memory_stats()
            search = measure_search(model, sources, references)
            print(json.dumps({"corpus": name, **stats, **search}), flush=True)


if __name__ == "__main__":
    main()
