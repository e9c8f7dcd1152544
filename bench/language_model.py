"""A 5-gram model of News Commentary's English against KenLM's `lmplz`: from text to ARPA file.

MTFARM_TEST_DATA=… python bench/language_model.py
"""

import os
import shutil
import statistics
import tempfile
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from measure import DATA, Cost, Race, has_peer, run, script, unpack

SCRIPT = 'farm.train_lm(farm.add_text("{}", lang="en", tokenized=True), order=5).save("ours.arpa")'
RUNS = 3


def read_arpa(path: Path) -> tuple[np.ndarray, np.ndarray]:
    """A hash of each n-gram, and its log10 probability and backoff, in the order of the hashes."""

    def rows():  # type: ignore[no-untyped-def]
        with path.open("rb") as file:
            for line in file:
                if len(fields := line.rstrip(b"\n").split(b"\t")) > 1:
                    yield hash(fields[1]), float(fields[0]), float((fields[2:] and fields[2]) or 0)

    table = np.fromiter(rows(), [("key", np.int64), ("p", np.float32), ("b", np.float32)])
    table = table[np.argsort(table["key"])]
    return table["key"], np.stack([table["p"], table["b"]])


def largest_difference(ours: Path, theirs: Path) -> float:
    (keys, weights), (their_keys, their_weights) = read_arpa(ours), read_arpa(theirs)
    if not np.array_equal(keys, their_keys):
        raise SystemExit(f"The n-grams differ: {len(keys):,} and {len(their_keys):,}.")
    probability, backoff = np.abs(weights - their_weights).max(axis=1)
    print(f"The same {len(keys):,} n-grams. The largest differences in log10:", end=" ")
    print(f"{probability:.1e} in a probability, {backoff:.1e} in a backoff")
    return float(max(probability, backoff))


def run_ours(folder: Path) -> Cost:
    shutil.rmtree(folder / "home")
    (folder / "ours.arpa").unlink()
    os.sync()
    return script(SCRIPT.format("text"), folder)


def run_lmplz(folder: Path) -> Cost:
    (folder / "theirs.arpa").unlink(missing_ok=True)
    os.sync()
    return run(["lmplz", "-o", 5, "-S", "2G", "-T", folder], folder, "text", "theirs.arpa")


def median(title: str, costs: Sequence[Cost]) -> float:
    seconds = statistics.median(cost.seconds for cost in costs)
    print(f"{title}: median {seconds:.1f} s", *(f"  {cost}" for cost in costs), sep="\n")
    return seconds


def measure() -> Race | None:
    with tempfile.TemporaryDirectory() as name:
        unpack(folder := Path(name), "text", DATA / "news-commentary/train.en.gz")
        unpack(folder, "little", DATA / "news-commentary/dev.en.gz")
        script(SCRIPT.format("little"), folder)
        if not has_peer("lmplz"):
            median("mtfarm", [run_ours(folder) for _ in range(RUNS)])
            return None
        ours, theirs = zip(
            *((run_ours(folder), run_lmplz(folder)) for _ in range(RUNS)), strict=True
        )
        seconds = median("mtfarm", ours), median("lmplz", theirs)
        difference = largest_difference(folder / "ours.arpa", folder / "theirs.arpa")
    return Race(*seconds, (f"The same model, to {difference:.0e}", ""))


if __name__ == "__main__":
    measure()
