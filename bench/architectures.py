"""Every neural architecture on tokenized Multi30k de→en, and the lecture's three claims.

    MTFARM_TEST_DATA=… python bench/architectures.py [--test] [--minutes 10] [--plot X.svg] [ARCH …]

The claims are that reversing the source helps, that attention helps long sentences, and that
ensembles help. "Shuffled" is BLEU when each reference is given another line's source.
"""

import random
from pathlib import Path

from measure import add_parts, options_of

import mtfarm
from mtfarm.core.metrics.bleu import Bleu
from mtfarm.core.metrics.bleu_by_length import Band, by_length
from mtfarm.core.neural.settings import ARCHITECTURES

ATTENDING = ("transformer", "transformer-2017", "rnnsearch", "gnmt")


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("architectures", nargs="*", default=ARCHITECTURES)
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--plot", type=Path)
    options = parser.parse_args()
    farm = mtfarm.connect(options.home)
    train, dev, test = add_parts(farm, "multi30k")
    scored, metric = test if options.test else dev, Bleu("en", tokenized=True)
    source, references = scored.source.lines(), [scored.target.lines()]
    systems, outputs = {}, []
    for arch in options.architectures:
        systems[arch] = farm.train_nmt(train, dev, arch=arch, minutes=options.minutes, name=arch)
        outputs.append(lines := farm.translate(systems[arch], scored).lines())
        shuffled = random.Random(1).sample(lines, len(lines))
        scores = (metric.scorer.corpus_score(text, references).score for text in (lines, shuffled))
        shown = {key: systems[arch].stats[key] for key in ("size", "parameters", "epochs")}
        print(arch, "BLEU {:.2f}, shuffled {:.2f}".format(*scores), shown, flush=True)

    def compare(*rows: mtfarm.System) -> None:
        print(farm.evaluate(rows, scored, metrics=["bleu"]), flush=True)

    if {"seq2seq-unreversed", "seq2seq"} <= systems.keys():
        compare(systems["seq2seq-unreversed"], systems["seq2seq"])
    for attending, name in [(False, "ensemble without attention"), (True, "ensemble with it")]:
        members = [system for arch, system in systems.items() if (arch in ATTENDING) == attending]
        if len(members) > 1:
            members.sort(key=lambda system: -system.stats["dev_bleu"])
            compare(members[0], farm.ensemble(members[:3], name=name))
    bands = by_length(source, outputs, references, metric)
    print(*bands, sep="\n")
    if options.plot:
        plot(list(systems), bands, options.plot)


def plot(names: list[str], bands: list[Band], path: Path) -> None:
    import matplotlib.pyplot as plt

    plt.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "", "font.size": 9})
    figure, axes = plt.subplots(figsize=(6.4, 3.4), layout="constrained")
    spans = [f"{band.shortest}–{band.longest}" for band in bands]
    for n, name in enumerate(names):
        axes.plot(
            spans, [b.scores[n] for b in bands], "o-" if name in ATTENDING else "o--", label=name
        )
    axes.set(xlabel="Source words", ylabel="BLEU")
    axes.spines[["top", "right"]].set_visible(False)
    figure.legend(loc="outside right center", frameon=False)
    figure.savefig(path, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main()
