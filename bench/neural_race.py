"""The time that mtfarm and Eole take to reach the same dev BLEU, on Multi30k de→en.

    MTFARM_TEST_DATA=… python bench/neural_race.py PYTHON [--size mini] [--rate 0.002] [--alone]

PYTHON is the interpreter of an environment that has Eole 0.6. Eole trains first, on mtfarm's
pieces, by the recipe in `toolkits/train_eole.py`. Only its updates are timed. mtfarm then gets
`minutes=` a growing share of that time and no other setting, until its BLEU is as high. Its time is
that of a whole script: starting, importing, the vocabulary, planning, training and validation.
Both search with a beam of 5.
"""

import argparse
import json
import tempfile
from dataclasses import asdict
from pathlib import Path

import numpy as np
import sacrebleu
from measure import DATA, Race, script, unpack
from neural_peers import run_toolkit, spell, write_vocabulary

from mtfarm.core.io.host import Host
from mtfarm.core.neural.batches import Prepared
from mtfarm.core.neural.data import prepare
from mtfarm.core.neural.device import best_device, has_bfloat16
from mtfarm.core.neural.settings import SIZES
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.line_files import read_lines, write_lines

#: Eole's recipe.
SIZE, UPDATES, BATCH_TOKENS, RATE, DROPOUT = "micro", 2000, 1536, 0.003, 0.0

SHARES = (1 / 3, 0.42, 2 / 3, 1)

TRAIN = """
corpora = (farm.add_corpus(f"{{p}}.de", f"{{p}}.en", langs=("de", "en")) for p in ("train", "dev"))
farm.train_nmt(*corpora, minutes={minutes}, name="system").wait()
"""


def bleu(folder: Path, texts: list[str]) -> float:
    return float(sacrebleu.corpus_bleu(texts, [list(read_lines(folder / "dev.en"))]).score)


def with_eole(python: str, folder: Path, size: str, rate: float) -> tuple[float, float]:
    """Its seconds and its BLEU."""
    pairs = list(zip(read_lines(folder / "train.de"), read_lines(folder / "train.en"), strict=True))
    data, task = folder / "data", folder / "eole"
    prepare(
        lambda: pairs, Convention("de", "en"), data, vocabulary_size=None, init=None, host=Host()
    )
    corpus = Prepared(data)
    task.mkdir()
    order = np.random.default_rng(0).permutation(len(corpus.source.lengths))
    for name, side in ("train.de", corpus.source), ("train.en", corpus.target):
        write_lines(task / name, map(spell, side.padded(order).tolist()))
    sources = map(corpus.vocabulary.encode, read_lines(folder / "dev.de"))
    write_lines(task / "dev.de", map(spell, sources))
    write_vocabulary(task, len(corpus.vocabulary))
    trial = asdict(SIZES[size]) | {"updates": UPDATES, "batch_tokens": BATCH_TOKENS, "rate": rate}
    trial |= {"precision": "bfloat16" if has_bfloat16(best_device()) else "float32"}
    trial |= {"dropout": DROPOUT, "label_smoothing": 0.1, "beam": 5}
    (task / "trial.json").write_text(json.dumps(trial))
    result = run_toolkit(python, "train_eole.py", task, corpus.vocabulary)
    score = bleu(folder, result["searches"][0]["texts"])
    speed = f"{result['tokens_per_second']:,.0f} tokens a second"
    print(f"Eole: BLEU {score:.2f} in {result['seconds']:.0f} s, at {speed}", flush=True)
    return result["seconds"], score


def with_mtfarm(folder: Path, minutes: float) -> tuple[float, float]:
    seconds = script(TRAIN.format(minutes=minutes), folder, home := f"home{minutes}").seconds
    script("print(*farm.translate(farm.get('system'), 'dev.de'), sep='\\n')", folder, home)
    score = bleu(folder, list(read_lines(folder / "output")))
    print(f"mtfarm, minutes={minutes}: BLEU {score:.2f} in {seconds:.0f} s", flush=True)
    return seconds, score


def measure(
    python: str | None, size: str = SIZE, rate: float = RATE, *, alone: bool = False
) -> Race | None:
    if not python:
        print("Not compared, because no interpreter with Eole was named.")
        return None
    with tempfile.TemporaryDirectory() as name:
        for file in (DATA / "multi30k").glob("*.*"):
            unpack(folder := Path(name), file.name.removesuffix(".gz"), file)
        theirs, wanted = with_eole(python, folder, size, rate)
        if alone:
            return None
        for share in SHARES:
            ours, score = with_mtfarm(folder, round(share * theirs / 60, 2))
            if score >= wanted:
                break
    return Race(ours, theirs, (f"BLEU {score:.2f}", f"{wanted:.2f}"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("python")
    parser.add_argument("--size", choices=SIZES, default=SIZE, help="of Eole's network")
    parser.add_argument("--rate", type=float, default=RATE, help="Eole's peak learning rate")
    parser.add_argument("--alone", action="store_true", help="run only Eole, to tune it")
    print(measure(**vars(parser.parse_args())) or "")
