"""Preparing neural training data on a shared farm: one worker on one core, then two on a core each.

MTFARM_TEST_DATA=… python bench/preparing.py [--corpus NAME] [--pairs N] [--rounds N]
"""

import argparse
import statistics
import time
from itertools import islice
from pathlib import Path

from cluster import Cluster
from measure import CORPORA, DATA

import mtfarm
from mtfarm.core.io.host import usable_cores
from mtfarm.core.neural.shards import SMALL_CORPUS
from mtfarm.core.text.line_files import read_lines, write_lines
from mtfarm.workers.kinds.nmt.preparation import PrepareNmt

FORMS = {"raw": False, "tokenized": True}

_JOBS = """SELECT kind, count(*), sum(finished_at - started_at) FROM jobs
WHERE started_at >= %s AND follower_id IS NULL GROUP BY kind ORDER BY min(started_at)"""


class Preparations:
    """Prepares a corpus again and again. It loses a line each time, so that no job is reused."""

    def __init__(self, cluster: Cluster, farm: mtfarm.Farm, name: str) -> None:
        self._cluster, self._farm, self._runs = cluster, farm, 0
        self._folder, self._langs, _ = CORPORA[name]

    def run(self, pairs: int | None, tokenized: bool) -> tuple[float, str]:
        """The pairs a second, and a line on where the time went."""
        self._runs += 1
        files = [self._side(lang, pairs) for lang in self._langs]
        corpus = self._farm.add_corpus(*files, langs=self._langs, tokenized=tokenized).wait()
        # No call asks for the data alone: `train_nmt` has this job as an input.
        job = PrepareNmt(corpus._ref, None, None, "pieces")
        started = time.time()
        mtfarm.Handle._ask(self._farm._session, job, "prepared").wait()
        [(finished,)] = self._cluster.query("SELECT finished_at FROM jobs WHERE id = %s", job.id)
        seconds, rows = finished - started, self._cluster.query(_JOBS, started)
        jobs = ", ".join(f"{count} {kind} {spent:.1f} s" for kind, count, spent in rows)
        return corpus.stats["lines"] / seconds, f"{seconds:.1f} s ({jobs})"

    def _side(self, lang: str, pairs: int | None) -> Path:
        lines = read_lines(next((DATA / self._folder).glob(f"train.{lang}*")))
        write_lines(file := self._cluster.folder / lang, islice(lines, self._runs, pairs))
        return file


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--corpus", choices=CORPORA, default="news-commentary")
    parser.add_argument("--pairs", type=int, help="take only the first ones")
    parser.add_argument("--rounds", type=int, default=1, help="the median of these is taken")
    options = parser.parse_args()
    if len(cores := usable_cores()[:2]) < 2:
        raise SystemExit("This needs two cores.")
    speeds: dict[str, list[float]] = {form: [] for form in FORMS}
    with Cluster() as cluster, mtfarm.connect() as farm:
        preparations = Preparations(cluster, farm, options.corpus)
        for workers, core in enumerate(cores, 1):
            cluster.worker("cpu", core=core)
            preparations.run(5 * SMALL_CORPUS, tokenized=False)  # The runners load their libraries.
            for form, tokenized in FORMS.items():
                runs = []
                for _ in range(options.rounds):
                    speed, jobs = preparations.run(options.pairs, tokenized)
                    print(f"{workers}, {form}: {speed:,.0f} pairs a second, {jobs}", flush=True)
                    runs.append(speed)
                speeds[form].append(statistics.median(runs))
    for form, (one, two) in speeds.items():
        print(f"On {form} text, two workers are {two / one:.2f} times as fast as one")


if __name__ == "__main__":
    main()
