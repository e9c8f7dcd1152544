"""Two kinds of synthetic data: back-translation, and distillation into a small, fast model.

    python examples/synthetic.py FOLDER de en [--minutes 10] [back-translation] [distillation]

The folder has tokenized text: train.de, dev.de, test.de and the same for en, compressed or not.
"""

import argparse
from pathlib import Path

import mtfarm


def back_translation() -> list[mtfarm.System]:
    """Target text with no source gets one from a system in reverse (Sennrich et al. 2016).

    Here four fifths of the corpus pretend to have no source.
    """
    rest, parallel = train.split(0.2)
    reverse = farm.tune(farm.train_phrase(parallel.reversed()), dev.reversed())
    synthetic = farm.add_corpus(farm.translate(reverse, rest.target), rest.target, **form)
    return [
        farm.train_nmt(parallel, dev, name="a fifth of the corpus", **small),
        farm.train_nmt(parallel + synthetic, dev, name="with back-translations", **small),
    ]


def distillation() -> list[mtfarm.System]:
    """A student learns from a teacher's translations of the training text (Kim and Rush 2016)."""
    members = [
        farm.tune(farm.train_phrase(train), dev),
        *(farm.train_nmt(train, dev, arch=a, minutes=minutes) for a in ("transformer", "gnmt")),
    ]
    teacher = farm.combine(members, dev, name="teacher")
    taught = farm.add_corpus(train.source, farm.translate(teacher, train), **form)
    return [
        farm.train_nmt(train, dev, name="small, from the corpus", **small),
        farm.train_nmt(taught, dev, name="small, from the teacher", **small),
        teacher,
    ]


experiments = {"back-translation": back_translation, "distillation": distillation}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("folder", type=Path)
parser.add_argument("langs", nargs=2)
parser.add_argument("experiments", nargs="*", default=experiments)
parser.add_argument("--minutes", type=float, default=10, help="for each of the teacher's networks")
options = parser.parse_intermixed_args()
minutes, form = options.minutes, {"langs": tuple(options.langs), "tokenized": True}
small = {"size": "micro", "updates": round(150 * minutes)}

with mtfarm.connect() as farm:
    train, dev, test = (
        farm.add_corpus(
            *(next(options.folder.glob(f"{part}.{lang}*")) for lang in options.langs), **form
        )
        for part in ("train", "dev", "test")
    )
    for name in options.experiments:
        systems = experiments[name]()
        print(farm.evaluate(systems, test, metrics=["bleu"]))
        for system in systems:
            stats = farm.translate(system, test).stats
            print(f"{system.name}: {stats['lines'] / stats['seconds']:.0f} lines a second")
