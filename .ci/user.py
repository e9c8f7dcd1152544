"""A user's script, which `.ci/install` runs and type-checks against an installed mtfarm."""

from pathlib import Path
from typing import TYPE_CHECKING, assert_type

import mtfarm

with mtfarm.connect("neural") as farm:
    corpus = farm.add_corpus("train.de", "train.en", langs=("de", "en"))
    train, dev = corpus.split(20)
    system = farm.train_nmt(train, dev, size="tiny", updates=20)
    translation = farm.translate(system, ["Ein Mann mit einem Hund.", "Zwei Kinder."])
    assert len(translation.lines()) == 2
    assert not translation.failures
    evaluation = farm.evaluate(system, dev)
    evaluation.save("neural.html")
    assert dev.source.lines()[0].split()[1] in Path("neural.html").read_text(encoding="utf-8")

if TYPE_CHECKING:
    assert_type(farm, mtfarm.Farm)
    assert_type(train, mtfarm.Corpus)
    assert_type(dev.target, mtfarm.Text)
    assert_type(farm.align(train), mtfarm.Alignment)
    assert_type(farm.train_lm(train.target), mtfarm.LanguageModel)
    assert_type(system.wait(), mtfarm.System)
    assert_type(translation.failures, list[mtfarm.Failure])
    assert_type(evaluation, mtfarm.Evaluation)
    # Strict mypy reports an unused `ignore`, so these mistakes must be found.
    farm.train_nmt("train.de", dev)  # type: ignore[arg-type]
    mtfarm.conect()  # type: ignore[attr-defined]
