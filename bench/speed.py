"""Every stage beside its peer, on the same cores and data: a table, and its plot.

    MTFARM_TEST_DATA=… python bench/speed.py --eole PYTHON [--plot docs/speed.svg] [STAGE…]

It takes about half an hour on two cores, which should have nothing else to do. Each stage is the
`measure` of the script that it names, whose first lines give the method. Results are kept in
`build/bench/speed.json`, so naming stages measures those again and keeps the other rows.
"""

import argparse
import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from pathlib import Path

import first_run
from measure import Race

KEPT = Path("build/bench/speed.json")

#: For each script, the stage and the peer.
STAGES = {
    "alignment": ("Word alignment", "eflomal"),
    "language_model": ("5-gram estimation", "lmplz"),
    "phrase_quality": ("Phrase-based training and tuning", "Moses with fast_align"),
    "decoder": ("Phrase-based decoding", "Moses, cube pruning"),
    "neural_race": ("Neural training to the same BLEU", "Eole"),
    "bulk": ("Bulk neural translation", "Bare CTranslate2"),
}


def race(stage: str, options: argparse.Namespace) -> Race | None:
    measure = import_module(stage).measure
    return measure(options.eole) if stage == "neural_race" else measure()


def table(races: dict[str, Race]) -> str:
    rows = ["| Stage | Peer | Seconds | The peer's | Ratio | Quality | The peer's |"]
    rows.append("|---" * 7 + "|")
    for stage, found in races.items():
        cells = f"{found.ours:.1f}", f"{found.theirs:.1f}", f"{found.ratio:.2f}", *found.qualities
        rows.append(f"| {' | '.join([*STAGES[stage], *cells])} |")
    return "\n".join(rows)


def plot(races: dict[str, Race], path: Path) -> None:
    from matplotlib import pyplot

    pyplot.rcParams["svg.fonttype"] = "none"
    figure, axes = pyplot.subplots(figsize=(6.8, 3.4), layout="constrained")
    labels = ["\n".join(STAGES[stage]) for stage in races]
    axes.bar_label(axes.barh(labels, [found.ratio for found in races.values()]), fmt=" %.2f")
    axes.axvline(1, color="black", linewidth=0.8)
    axes.set(xlabel="mtfarm's speed, where the peer's is 1", xmargin=0.12)
    axes.invert_yaxis()
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("stages", nargs="*", metavar="STAGE", help=", ".join(STAGES))
    parser.add_argument("--eole", metavar="PYTHON", help="an interpreter that has Eole")
    parser.add_argument("--plot", type=Path, default=KEPT.with_suffix(".svg"))
    options = parser.parse_args()
    if unknown := set(options.stages) - set(STAGES):
        parser.error(f"there is no stage {unknown.pop()!r}.")
    kept = json.loads(KEPT.read_text()) if options.stages and KEPT.exists() else {}
    KEPT.parent.mkdir(parents=True, exist_ok=True)
    for stage in options.stages or STAGES:
        # In a process of its own, so that no stage leaves threads or memory to the next.
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as process:
            kept[stage] = process.submit(race, stage, options).result()
        KEPT.write_text(json.dumps(kept))
    races = {stage: Race(*kept[stage]) for stage in STAGES if kept.get(stage)}
    print(f"\n{table(races)}")
    plot(races, options.plot)
    if not options.stages:
        first_run.main()


if __name__ == "__main__":
    main()
