"""MERT on the first n-best list of `moses-mert`, against Moses's `mert` from the same weights.

MTFARM_TEST_DATA=… python bench/mert.py
"""

import re
import tempfile
import time
from pathlib import Path

from measure import CORES, DATA, has_peer, run

from mtfarm.core.io.host import Host
from mtfarm.core.metrics.bleu import Bleu
from mtfarm.core.text.line_files import read_lines
from mtfarm.core.translate.moses_nbest import read_nbest
from mtfarm.core.tune.methods import optimize
from mtfarm.core.tune.pool import Pool
from mtfarm.core.tune.settings import TuneSettings

LISTS = DATA / "moses-mert"


def main() -> None:
    lists = list(read_nbest(LISTS / "nbest.1.gz"))
    names, first = list(lists[0][0].features), next(read_lines(LISTS / "init.weights"))
    weights = dict(zip(names, map(float, first.split()), strict=True))
    references = [list(read_lines(LISTS / "reference.en"))]
    pool = Pool.of(lists, (), references, Bleu("en", tokenized=True), names)
    optimize(pool, weights, (), TuneSettings("mert", restarts=0), Host())
    for seed in (1, 2, 3):
        started = time.monotonic()
        found = optimize(pool, weights, (), TuneSettings("mert", seed=seed), Host())
        seconds = time.monotonic() - started
        print(f"mtfarm, seed {seed}: BLEU {found.score / 100:.6f}, {seconds:.2f} s")
    for seed in (1, 2, 3) if has_peer("mert") else ():
        files = ["--ffile", LISTS / "features.txt", "--scfile", LISTS / "scores.txt"]
        files += ["--ifile", LISTS / "init.weights"]
        with tempfile.TemporaryDirectory() as folder:
            command = ["mert", "-d", len(names), "-n", 20, "-r", seed, "--threads", CORES, *files]
            cost = run(command, Path(folder))
            best = re.findall(r"Best point:.*=> (\S+)", Path(folder, "log").read_text())[-1]
        print(f"Moses, seed {seed}: BLEU {best}, {cost.seconds:.2f} s")


if __name__ == "__main__":
    main()
