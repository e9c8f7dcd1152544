"""Multi30k de→en, tokenized: BLEU and time of training and tuning, against Moses's.

    MTFARM_TEST_DATA=… python bench/phrase_quality.py [--test] [--tunings 3] [--method mert]

Moses gets fast_align with grow-diag-final-and, a 5-gram model from `lmplz`, and its usual
`msd-bidirectional-fe`. It tunes with cube pruning at pop limit 400, which is several times faster
than its default search, and translates for the score with the default search.
"""

import argparse
import shutil
import statistics
import tempfile
from collections.abc import Iterable
from pathlib import Path

import sacrebleu
from measure import CORES, DATA, Race, compile_kernels, has_peer, run, script, unpack

from mtfarm.core.text.line_files import read_lines, write_lines
from mtfarm.core.tune.settings import TuneSettings

PROGRAMS = "moses", "lmplz", "build_binary", "fast_align", "atools"
SCRIPTS = "train-model.perl", "mert-moses.pl"

#: Seconds and BLEU.
Outcome = tuple[float, float]

TRAIN = """
train, dev = (
    farm.add_corpus(f"{part}.de", f"{part}.en", langs=("de", "en"), tokenized=True)
    for part in ("train", "dev")
)
system = farm.train_phrase(train).wait()
"""


def bleu(folder: Path, part: str) -> float:
    output, reference = (list(read_lines(folder / name)) for name in ("output", f"{part}.en"))
    return float(sacrebleu.corpus_bleu(output, [reference], tokenize="none", force=True).score)


def report(title: str, training: float, tunings: Iterable[Outcome]) -> Outcome:
    """From the outcome of each tuning, the mean of the whole."""
    print(f"{title}\n  training: {training:.1f} s", flush=True)
    runs = []
    for seconds, score in tunings:
        print(f"  tuning: {seconds:.0f} s, BLEU {score:.2f}", flush=True)
        runs.append((seconds, score))
    seconds, score = map(statistics.mean, zip(*runs, strict=True))
    print(f"  mean BLEU {score:.2f}, trained and tuned in {training + seconds:.0f} s")
    return training + seconds, score


def with_mtfarm(folder: Path, part: str, tunings: int, method: str) -> Outcome:
    compile_kernels(folder)

    def tuning(seed: int) -> Outcome:
        shutil.copytree(folder / "home", folder / (home := f"home{seed}"))
        cost = script(
            TRAIN + f"farm.tune(system, dev, {method!r}, seed={seed}, name='t').wait()",
            folder,
            home,
        )
        script(f"print(*farm.translate(farm.get('t'), '{part}.de'), sep='\\n')", folder, home)
        return cost.seconds, bleu(folder, part)

    return report("mtfarm", script(TRAIN, folder).seconds, map(tuning, range(1, tunings + 1)))


def with_moses(folder: Path, part: str, tunings: int) -> Outcome:
    sides = zip(read_lines(folder / "train.de"), read_lines(folder / "train.en"), strict=True)
    write_lines(folder / "pairs", map(" ||| ".join, sides))
    align, links = ["fast_align", "-i", "pairs", "-d", "-o", "-v"], "grow-diag-final-and"
    extract = ["train-model.perl", "-root-dir", folder, "-corpus", "train", "-f", "de", "-e", "en"]
    extract += ["-first-step", 4, "-alignment-file", "links", "-alignment", links, "-cores", CORES]
    extract += ["-reordering", "msd-bidirectional-fe", "-lm", f"0:5:{folder}/lm.binary:8"]
    (folder / "model").mkdir()
    steps = [
        run(align, folder, stdout="forward"),
        run([*align, "-r"], folder, stdout="reverse"),
        run(
            ["atools", "-i", "forward", "-j", "reverse", "-c", links],
            folder,
            None,
            f"links.{links}",
        ),
        run(["lmplz", "-o", 5, "-S", "1G", "-T", folder], folder, "train.en", "lm.arpa"),
        run(["build_binary", "lm.arpa", "lm.binary"], folder),
        run(extract, folder),
    ]
    moses = Path(shutil.which("moses") or "")

    def tuning(seed: int) -> Outcome:
        tune = ["mert-moses.pl", "dev.de", "dev.en", moses, "model/moses.ini"]
        tune += ["--working-dir", folder / f"mert{seed}", "--mertdir", moses.resolve().parent]
        tune += ["--threads", CORES, "--mertargs", f"-r {seed}", "--decoder-flags"]
        tune += [f"-threads {CORES} -v 0 -search-algorithm 1 -cube-pruning-pop-limit 400"]
        seconds = run(tune, folder).seconds
        run(["moses", "-f", f"mert{seed}/moses.ini", "-threads", CORES], folder, f"{part}.de")
        return seconds, bleu(folder, part)

    return report("Moses", sum(step.seconds for step in steps), map(tuning, range(1, tunings + 1)))


def measure(part: str = "test", tunings: int = 1, method: str = TuneSettings.method) -> Race | None:
    with tempfile.TemporaryDirectory() as name:
        for file in (DATA / "multi30k/tok").iterdir():
            unpack(folder := Path(name), file.name.removesuffix(".gz"), file)
        ours, score = with_mtfarm(folder, part, tunings, method)
        if not has_peer(*PROGRAMS, *SCRIPTS):
            return None
        theirs, their_score = with_moses(folder, part, tunings)
    print(f"Moses takes {theirs / ours:.1f} times as long")
    return Race(ours, theirs, (f"BLEU {score:.2f}", f"{their_score:.2f}"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test", action="store_true", help="score the test set, not dev")
    parser.add_argument("--tunings", type=int, default=3)
    parser.add_argument("--method", default=TuneSettings.method, help="of mtfarm's tuning")
    options = parser.parse_args()
    measure("test" if options.test else "dev", options.tunings, options.method)
