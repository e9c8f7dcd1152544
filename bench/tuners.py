"""The four tuners on Multi30k de→en: whole tunings, and how each overfits a small dev set.

    MTFARM_TEST_DATA=… python bench/tuners.py chains [--test]
    MTFARM_TEST_DATA=… python bench/tuners.py overfitting

For overfitting, a system is trained without 3,000 of the training pairs, and translates those into
100-best lists. Each tuner starts from the first weights on disjoint samples of a thousand of them,
and is scored on the other two thousand. Thirty features of pure noise stand for many features.
"""

import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import mean

import numpy as np
from measure import add_parts, options_of

import mtfarm
from mtfarm.core.io.host import Host
from mtfarm.core.metrics.bleu import Bleu
from mtfarm.core.phrase.settings import FIXED_FEATURES
from mtfarm.core.translate.moses_nbest import read_nbest
from mtfarm.core.tune.line_search import Surface
from mtfarm.core.tune.methods import optimize
from mtfarm.core.tune.pool import Pool
from mtfarm.core.tune.settings import METHODS, TuneSettings

HELD, TUNING, NOISE, RESTARTS = 3000, 1000, 30, 5


def chains(farm: mtfarm.Farm, methods: list[str], on_test: bool) -> None:
    train, dev, test = add_parts(farm, "multi30k")
    system = farm.train_phrase(train).wait()
    for method in methods:
        tuned = [farm.tune(system, dev, method, seed=seed).wait() for seed in (1, 2, 3)]
        print(f"{method}: {mean(len(each.stats['iterations']) for each in tuned):.1f} iterations")
        scores = {"dev": [each.stats["dev_bleu"] for each in tuned]}
        if on_test:
            scores["test"] = [r["bleu"] for r in farm.evaluate(tuned, test, metrics="bleu").rows()]
        for part, bleus in scores.items():
            print(
                f"  {part}: mean {mean(bleus):.2f}, from {min(bleus):.2f} to {max(bleus):.2f}",
                flush=True,
            )


def overfitting(farm: mtfarm.Farm) -> None:
    train, held = add_parts(farm, "multi30k")[0].split(HELD)
    system = farm.train_phrase(train)
    with tempfile.TemporaryDirectory() as folder:
        farm.translate(system, held, nbest=100).save_nbest(file := Path(folder, "lists"))
        weights, metric = system.stats["weights"], Bleu("en", tokenized=True)
        plain = Pool.of(read_nbest(file), (), [held.target.lines()], metric, list(weights))
    noise = np.random.default_rng(0).normal(size=(len(plain), NOISE)).astype(np.float32)
    names = (*plain.names, *(f"noise{n}" for n in range(NOISE)))
    for pool in plain, replace(plain, names=names, features=np.hstack([plain.features, noise])):
        start, rest = (
            {name: weights.get(name, 0.0) for name in pool.names},
            part(pool, TUNING, HELD),
        )
        surface = Surface(rest.features.T.copy(), rest.statistics, rest.starts, metric)
        print(f"{len(start)} features: {surface.score(np.array(list(start.values()))):.2f} untuned")
        for method in METHODS:
            cells = []
            for size in 50, 200, TUNING:
                samples = (part(pool, first, first + size) for first in range(0, TUNING, size))
                found = [
                    optimize(
                        s, start, FIXED_FEATURES, TuneSettings(method, restarts=RESTARTS), Host()
                    )
                    for s in samples
                ]
                bleus = [surface.score(np.array(list(each.weights.values()))) for each in found]
                cells.append(f"{mean(bleus):.2f} from {size} sentences")
            print(f"  {method}: {', '.join(cells)}", flush=True)


def part(pool: Pool, start: int, end: int) -> Pool:
    rows, starts = slice(pool.starts[start], pool.starts[end]), pool.starts[start : end + 1]
    arrays = pool.features[rows], pool.statistics[rows], starts - starts[0], pool.copied[start:end]
    return Pool(pool.metric, pool.names, *arrays)


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("what", choices=("chains", "overfitting"))
    parser.add_argument("--methods", nargs="+", default=list(METHODS), help="for chains")
    options = parser.parse_args()
    farm = mtfarm.connect(options.home)
    if options.what == "chains":
        chains(farm, options.methods, options.test)
    else:
        overfitting(farm)


if __name__ == "__main__":
    main()
