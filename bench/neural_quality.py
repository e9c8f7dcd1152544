"""Multi30k de→en, raw text: BLEU after a fixed training time, through PostgreSQL and Celery.

MTFARM_TEST_DATA=… python bench/neural_quality.py [--minutes 20] [--test] [ARCH …]
"""

import argparse
import os
import time
from pathlib import Path

from cluster import Cluster

import mtfarm

SHOWN = ("recipe", "parameters", "updates", "epochs", "tokens_per_second", "seconds", "curve")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("architectures", nargs="*", default=["transformer", "rnnsearch"])
    parser.add_argument("--minutes", type=float, default=20)
    parser.add_argument("--test", action="store_true", help="score the test set as well as dev")
    options = parser.parse_args()
    data = Path(os.environ["MTFARM_TEST_DATA"]) / "multi30k"
    with Cluster() as cluster, mtfarm.connect() as farm:
        cluster.worker("cpu")
        cluster.worker("gpu")
        train, dev, test = (
            farm.add_corpus(data / f"{part}.de{gz}", data / f"{part}.en{gz}", langs=("de", "en"))
            for part, gz in [("train", ".gz"), ("dev", ""), ("test", "")]
        )
        for arch in options.architectures:
            started = time.monotonic()
            system = farm.train_nmt(train, dev, arch=arch, minutes=options.minutes, name=arch)
            stats = system.stats
            print(f"{arch}: ready {time.monotonic() - started:.0f} s after the call")
            print(*(f"  {key}: {stats[key]}" for key in SHOWN), sep="\n")
            for title, corpus in [("dev", dev), ("test", test)][: 1 + options.test]:
                print(f"{title}\n{farm.evaluate(system, corpus)}", flush=True)
        print(cluster.query("SELECT queue, kind, count(*) FROM jobs GROUP BY 1, 2 ORDER BY 1, 2"))


if __name__ == "__main__":
    main()
