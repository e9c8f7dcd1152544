"""The decoder against Moses, on one Multi30k model that mtfarm trains and tunes, and both load.

    MTFARM_TEST_DATA=… python bench/decoder.py

Start-up is left out on both sides. Moses is timed from its first translation to its last. mtfarm's
farm has already translated other sentences, and its time runs from the call to the saved file.
"""

import statistics
import subprocess
import tempfile
import time
from pathlib import Path

from measure import CORES, DATA, Race, add_parts, has_peer, unpack

import mtfarm
from mtfarm.core.translate.moses_nbest import read_nbest

CUBE_PRUNING = ["-search-algorithm", 1, "-cube-pruning-pop-limit", 400]
SEARCHES = {
    "cube pruning, pop limit 400": CUBE_PRUNING,
    "default search": ["-search-algorithm", 0],
}


def report(title: str, scores: list[float], seconds: float) -> None:
    speed = len(scores) / seconds
    print(f"{title}: mean score {statistics.mean(scores):.4f}, {speed:.0f} sentences a second")


def compare(ours: list[float], theirs: list[float], ratio: float) -> None:
    gaps = [a - b for a, b in zip(ours, theirs, strict=True)]
    better, worse = sum(gap > 2e-3 for gap in gaps), sum(gap < -2e-3 for gap in gaps)
    print(f"  mtfarm is {ratio:.1f} times as fast.", end=" ")
    print(f"It scores higher on {better} sentences and lower on {worse}.")


def with_moses(
    search: list[object], folder: Path, threads: int = CORES
) -> tuple[list[float], float]:
    """The scores, and the seconds from the first translation to the last."""
    command = ["moses", "-f", "moses.ini", "-threads", threads, "-v", 0, "-output-hypo-score"]
    command += search
    with (folder / "source").open() as source:
        pipes = {"stdin": source, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen(list(map(str, command)), cwd=folder, **pipes) as moses:
            lines = [(float(line.split()[0]), time.monotonic()) for line in moses.stdout or ()]
    return [score for score, _ in lines], lines[-1][1] - lines[0][1]


def with_mtfarm(folder: Path) -> tuple[list[float], float]:
    """The scores and the seconds. It leaves the model and the source in the folder, for Moses."""
    with mtfarm.connect(folder.with_name("home")) as farm:
        train, dev, _ = add_parts(farm, "multi30k")
        tuned = farm.tune(farm.train_phrase(train), dev, method="mert", iterations=4)
        tuned.save(folder, format="moses")
        system = farm.import_moses(folder / "moses.ini", langs=("de", "en"))
        farm.translate(system, dev).save_nbest(folder / "ours")
        unpack(folder, "source", DATA / "multi30k/tok/test.de")
        started = time.monotonic()
        farm.translate(system, folder / "source").save_nbest(folder / "ours")
        seconds = time.monotonic() - started
    return [best.score for (best,) in read_nbest(folder / "ours")], seconds


def measure() -> Race | None:
    if not has_peer("moses"):
        return None
    with tempfile.TemporaryDirectory() as name:
        ours, seconds = with_mtfarm(folder := Path(name, "model"))
        theirs, decoding = with_moses(CUBE_PRUNING, folder)
    score, their_score = map(statistics.mean, (ours, theirs))
    return Race(seconds, decoding, (f"Mean model score {score:.3f}", f"{their_score:.3f}"))


def main() -> None:
    with tempfile.TemporaryDirectory() as name:
        ours, seconds = with_mtfarm(folder := Path(name, "model"))
        report("mtfarm", ours, seconds)
        for title, search in SEARCHES.items() if has_peer("moses") else []:
            theirs, decoding = with_moses(search, folder)
            report(f"Moses, {title}", theirs, decoding)
            compare(ours, theirs, decoding / seconds)


if __name__ == "__main__":
    main()
