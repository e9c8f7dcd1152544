"""Compares the static search with the plain one, in float32: their lines, syncs and speed.

    python bench/search.py                     # trains `micro` on Multi30k, and takes its dev set
    python bench/search.py --model FOLDER      # a model's folder, from German
    python bench/search.py --pretrained google-t5/t5-small --lines 100     # English to German

It uses a GPU if there is one.
"""

import argparse
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from measure import DATA, SMALL_NMT

from mtfarm.core.io.host import Host
from mtfarm.core.neural.data import prepare
from mtfarm.core.neural.engine import NeuralEngine, Translator
from mtfarm.core.neural.search_choice import GRAPHS, PLAIN, STATIC
from mtfarm.core.neural.settings import SearchSettings, TrainSettings
from mtfarm.core.neural.static.search import StaticSearch
from mtfarm.core.neural.training import plan, train
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.line_files import read_lines

sys.path.append(str(Path(__file__).resolve().parents[1] / "tests" / "toys"))


def lines(name: str) -> list[str]:
    return list(read_lines(DATA / "multi30k" / name))


def trained(folder: Path) -> Path:
    pairs = list(zip(lines("train.de.gz"), lines("train.en.gz"), strict=True))
    data, model, host = folder / "data", folder / "model", Host()
    prepare(lambda: pairs, Convention("de", "en"), data, vocabulary_size=None, init=None, host=host)
    recipe = plan(data, TrainSettings(updates=1500, **SMALL_NMT), None, host)
    train(data, recipe, lines("dev.de"), [lines("dev.en")], model, None, host)
    return model


def imported(name: str, folder: Path) -> Path:
    from mtfarm.core.neural.pretrained.hub import download
    from mtfarm.core.neural.pretrained.importing import import_pretrained

    import_pretrained(download(name), folder / "model", ("en", "de"), "")
    return folder / "model"


def best(translator: Translator, name: str, sources: list[list[int]]) -> list[str]:
    started, used = time.monotonic(), time.process_time()
    lists = translator.search_ids(name, sources)
    seconds, used = time.monotonic() - started, time.process_time() - used
    print(f"{name}: {len(sources) / seconds:,.1f} lines a second, {used:.1f} s of CPU", flush=True)
    return [translator.model.vocabulary.decode(found[0].ids) for found in lists]


def count_syncs(translator: Translator, name: str, sources: list[list[int]]) -> None:
    from syncs import Syncs

    counting = mock.patch.object(
        StaticSearch, "_step", autospec=True, side_effect=StaticSearch._step
    )
    with counting as step, Syncs(translator.model.device) as syncs:
        translator.search_ids(name, sources)
    print(f"{name}: {len(syncs.calls)} syncs in {step.call_count} steps")


def main() -> None:
    parser = argparse.ArgumentParser(description="Compare the static search with the plain one.")
    parser.add_argument("--model", type=Path)
    parser.add_argument("--pretrained")
    parser.add_argument("--lines", type=int)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if options.pretrained:
            folder, dev = imported(options.pretrained, Path(name)), lines("dev.en")
        else:
            folder, dev = options.model or trained(Path(name)), lines("dev.de")
        translator = NeuralEngine(folder).using(SearchSettings(precision="float32"), Host())
        sources = list(map(translator.model.vocabulary.encode, dev[: options.lines]))
        plain = best(translator, PLAIN, sources)
        for search in [STATIC] if translator.model.device.type == "cpu" else [STATIC, GRAPHS]:
            same = sum(map(str.__eq__, plain, best(translator, search, sources)))
            print(f"{search}: {same:,} of {len(plain):,} lines are the plain search's")
            count_syncs(translator, search, sources)


if __name__ == "__main__":
    main()
