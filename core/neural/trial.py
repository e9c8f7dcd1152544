"""A trial of a device: train a tiny Transformer on a made-up language, and translate with it."""

import random
from pathlib import Path
from typing import Any

import torch

from mtfarm.core.io.host import Host
from mtfarm.core.neural.data import prepare
from mtfarm.core.neural.device import best_device
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.neural.settings import SearchSettings, TrainSettings
from mtfarm.core.neural.training import plan, train
from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.pipeline import translate_lines

_NUMBERS = {"eins": "one", "zwei": "two", "drei": "three", "vier": "four", "sechs": "six"}
_CONVENTION = Convention("de", "en", tokenized=True)
_SETTINGS = TrainSettings(size="tiny", updates=160, batch_tokens=200, units="words", dropout=0.0)


def train_and_translate(folder: Path, host: Host) -> dict[str, Any]:
    """Return the stats of the `training`, and the report of the `translation`.

    The report also says how many of its `lines` were `right`. Files go in `folder`.
    """
    chance = random.Random(0)
    rows = [chance.sample(list(_NUMBERS), chance.randint(1, 3)) for _ in range(500)]
    pairs = [(" ".join(row), " ".join(map(_NUMBERS.__getitem__, row))) for row in rows]
    sources, targets = zip(*dict.fromkeys(pairs), strict=True)
    data, model = folder / "data", folder / "model"
    data.mkdir()
    prepare(
        lambda: pairs,
        _CONVENTION,
        data,
        vocabulary_size=None,
        init=None,
        host=host,
        units=_SETTINGS.units,
    )
    training = train(data, plan(data, _SETTINGS, None, host), sources, [targets], model, None, host)
    if (device := best_device()).type != "cpu" and (fault := compiler_fault(device)):
        training["fallbacks"].append(fault)
    engine = NeuralEngine(model)
    try:
        translator = engine.using(SearchSettings(), host)
        lines = translate_lines(translator, sources, _CONVENTION)
        right = sum(line.hypotheses[0].text == t for line, t in zip(lines, targets, strict=True))
        translation = translator.report() | {"lines": len(lines), "right": right}
    finally:
        engine.release()
    return {"training": training, "translation": translation}


def compiler_fault(device: torch.device) -> str | None:
    """Why a long training could not compile its layers, if so. The trial's is too short to try."""
    numbers = torch.arange(8.0, device=device)
    try:
        found = torch.compile(lambda x: (x - 3).relu() * 2, fullgraph=True)(numbers)
    except Exception as error:
        cause = str(getattr(error, "inner_exception", error)).strip().partition("\n")[0].rstrip(".")
        return (
            f"A long training would run uncompiled, since torch.compile fails: {cause}. It needs "
            "a C compiler, Python's headers and a card that Triton supports."
        )
    right = found.tolist() == [0, 0, 0, 0, 2, 4, 6, 8]
    return None if right else "A kernel that torch.compile made gave a wrong result."
