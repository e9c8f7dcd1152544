"""mtfarm against JoeyNMT and Eole on Multi30k de→en: the speed of training and of beam search.

    MTFARM_TEST_DATA=… python bench/neural_peers.py --joeynmt PYTHON --eole PYTHON

Each PYTHON is the interpreter of an environment that has that toolkit. The scripts in
`toolkits/` run there, and were written for JoeyNMT 2.3 and Eole 0.6.

All three get the same pieces, the `mini` "transformer-2017" and the same cores, one after another,
and start-up is not timed. Tokens are target pieces with their end mark, and never padding.

Training has the same dropout, label smoothing and mean number of sentences in a batch. The peers
use Adam. mtfarm uses Muon, which costs more for each update.

Translation is of the dev set, with the weights that mtfarm has just trained loaded into each
toolkit, so the outputs differ only as the searches do. A peer gets its sentences already split
into pieces and sorted by length, and its row is the best of several batch sizes.
"""

import argparse
import importlib.util
import json
import os
import random
import subprocess
import sys
import tempfile
import time
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import sacrebleu
from safetensors.numpy import load_file

from mtfarm.core.io.host import Host, usable_cores
from mtfarm.core.neural.batches import Prepared
from mtfarm.core.neural.data import prepare
from mtfarm.core.neural.engine import NeuralEngine
from mtfarm.core.neural.model import Config
from mtfarm.core.neural.settings import Recipe, SearchSettings, TrainSettings
from mtfarm.core.neural.training import plan, train
from mtfarm.core.neural.vocabulary import END, PAD, START, UNKNOWN, Pieces
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.line_files import read_lines, write_lines

PEERS = {"joeynmt": "JoeyNMT", "eole": "Eole"}
ARCH, SIZE = "transformer-2017", "mini"
BEAM = 5

#: The peers' special tokens, in their order. Every other piece is written as its id.
SPECIALS = {UNKNOWN: "<unk>", PAD: "<pad>", START: "<s>", END: "</s>"}

Result = dict[str, Any]


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    add = parser.add_argument
    for peer, title in PEERS.items():
        here = sys.executable if importlib.util.find_spec(peer) else None
        add(f"--{peer}", metavar="PYTHON", default=here, help=f"an interpreter that has {title}")
    add("--updates", type=int, default=200, help="of mtfarm, whose model all then translate with")
    add("--peer-updates", type=int, default=30, help="that are timed, after a few that are not")
    add("--batch-tokens", type=int, default=2048)
    add("--dropout", type=float, default=0.1)
    add("--sentences", type=int, help="translate only this many")
    add("--model", type=Path, help="translate with this `mini` model, and use its pieces")
    options = parser.parse_args()
    options.data = Path(os.environ.get("MTFARM_TEST_DATA", "")) / "multi30k"
    if not options.data.is_dir():
        parser.error("MTFARM_TEST_DATA must name a folder that holds multi30k/.")
    if options.model and Config.load(options.model).arch != ARCH:
        parser.error(f"The peers can load only a model with arch={ARCH!r}.")
    for peer, title in PEERS.items():
        if not (python := getattr(options, peer)):
            print(f"{title} is left out. To include it, give --{peer} PYTHON.", file=sys.stderr)
        elif not has_package(python, peer):
            parser.error(f"{python} is not a Python interpreter that has {title}.")
    return options


def has_package(python: str, package: str) -> bool:
    code = f"import importlib.metadata as m; m.version({package!r})"
    try:
        return subprocess.run([python, "-c", code], capture_output=True).returncode == 0
    except OSError:
        return False


def measure_search(engine: NeuralEngine, sources: list[str]) -> Result:
    translator = engine.using(
        SearchSettings(beam=BEAM, precision="float32"), Host()
    ).without_links()
    translator.translate(sources[:20], 1)
    started = time.perf_counter()
    best = [hypotheses[0] for hypotheses in translator.translate(sources, 1)]
    seconds = time.perf_counter() - started
    tokens = sum(hypothesis.features["pieces"] for hypothesis in best)
    texts = [hypothesis.text for hypothesis in best]
    return {"setting": "float32", "seconds": seconds, "tokens": tokens, "texts": texts}


def spell(ids: list[int]) -> str:
    return " ".join(str(piece) for piece in ids if piece not in SPECIALS)


def write_training_text(folder: Path, corpus: Prepared, recipe: Recipe) -> int:
    """Write the pairs as shuffled batches of like lengths, and return the pairs in a batch.

    JoeyNMT does not group by length itself, and would spend half of its time on padding.
    """
    size = round(len(corpus.source.lengths) / len(corpus.batches(recipe.batch_tokens, 0, 0)))
    order = np.lexsort((corpus.source.lengths, corpus.target.lengths))
    batches = [order[end - size : end] for end in range(size, len(order) + 1, size)]
    random.Random(0).shuffle(batches)
    for name, side in ("train.de", corpus.source), ("train.en", corpus.target):
        rows = (row for batch in batches for row in side.padded(batch).tolist())
        write_lines(folder / name, map(spell, rows))
    return size


def write_vocabulary(folder: Path, pieces: int) -> list[int]:
    """With the special tokens in the peers' order. Returns our id of each."""
    order = [*SPECIALS, *range(len(SPECIALS), pieces)]
    write_lines(folder / "vocabulary.txt", (SPECIALS.get(piece, str(piece)) for piece in order))
    return order


def write_model(folder: Path, model: Path) -> None:
    weights = load_file(model / "weights.safetensors")
    table = weights["embedding.weight"]
    weights["embedding.weight"] = table[write_vocabulary(folder, len(table))]
    np.savez(folder / "weights.npz", **weights)


def run_toolkit(python: str, name: str, folder: Path, vocabulary: Pieces) -> Result:
    from measure import untuned_environment  # It needs the data, which `parse_options` checks.

    environment = untuned_environment() | {"OMP_NUM_THREADS": str(len(usable_cores()))}
    script = Path(__file__).with_name("toolkits") / name
    run = subprocess.run([python, script, folder], env=environment, capture_output=True, text=True)
    if run.returncode:
        raise SystemExit(f"{name} failed:\n{run.stderr[-3000:]}")
    result = json.loads((folder / "result.json").read_text())
    for search in result["searches"]:
        outputs = [[int(t) for t in line.split() if t.isdecimal()] for line in search["outputs"]]
        search["tokens"] = sum(len(ids) + 1 for ids in outputs)
        search["texts"] = [vocabulary.decode(ids).strip() for ids in outputs]
    return result


def report(results: list[Result], references: list[str]) -> None:
    """Each ratio is mtfarm's speed over that of the row, so above 1 mtfarm is the faster."""
    ours, count = results[0], len(references)
    print(f"\n{'Training':48}{'tokens/s':>10}{'ratio':>7}{'tokens/update':>15}")
    for result in results:
        speed, title = result["tokens_per_second"], f"{result['name']}, {result['precision']}"
        ratio = ours["tokens_per_second"] / speed
        print(f"{title:48}{speed:10,.0f}{ratio:7.2f}{result['tokens_per_update']:15,.0f}")

    title, (own,) = f"Translating {count:,} sentences, beam {BEAM}", ours["searches"]
    print(f"\n{title:48}{'tokens/s':>10}{'ratio':>7}{'seconds':>9}{'length':>8}{'BLEU':>7}  same")
    for result in results:
        for search in result["searches"]:
            speed = search["tokens"] / search["seconds"]
            ratio = own["tokens"] / own["seconds"] / speed
            bleu = sacrebleu.corpus_bleu(search["texts"], [references]).score
            same = sum(map(str.__eq__, search["texts"], own["texts"])) / count
            print(
                f"{result['name'] + ', ' + search['setting']:48}{speed:10,.0f}{ratio:7.2f}"
                f"{search['seconds']:9.2f}{search['tokens'] / count:8.1f}{bleu:7.2f}{same:6.0%}"
            )


def compare(options: argparse.Namespace, folder: Path) -> None:
    def read(name: str) -> list[tuple[str, str]]:
        sides = (read_lines(options.data / name.format(lang)) for lang in ("de", "en"))
        return list(zip(*sides, strict=True))

    pairs, dev = read("train.{}.gz"), read("dev.{}")[: options.sentences]
    data, host, languages = folder / "data", Host(), Convention("de", "en")
    prepare(lambda: pairs, languages, data, vocabulary_size=None, init=options.model, host=host)
    corpus = Prepared(data)
    dev.sort(key=lambda pair: len(corpus.vocabulary.encode(pair[0])))
    sources, references = map(list, zip(*dev, strict=True))

    print(f"Running mtfarm on {len(usable_cores())} cores", flush=True)
    asked = {name: getattr(options, name) for name in ("updates", "batch_tokens", "dropout")}
    recipe = plan(data, TrainSettings(ARCH, SIZE, **asked), None, host)
    # Validation is not timed, so it gets one sentence.
    stats = train(data, recipe, sources[:1], [references[:1]], folder / "model", None, host)
    engine = NeuralEngine(model := options.model or folder / "model")
    size = write_training_text(folder, corpus, recipe)
    stats |= {"name": "mtfarm", "tokens_per_update": size * corpus.target.lengths.mean()}
    results = [stats | {"searches": [measure_search(engine, sources)]}]

    write_model(folder, model)
    write_lines(folder / "dev.de", (spell(corpus.vocabulary.encode(line)) for line in sources))
    trial = asdict(engine.model.config.shape) | {"beam": BEAM, "precision": stats["precision"]}
    trial |= {"dropout": recipe.dropout, "label_smoothing": recipe.label_smoothing}
    trial |= {"batch_sentences": size, "updates": options.peer_updates}
    (folder / "trial.json").write_text(json.dumps(trial))
    for peer, title in PEERS.items():
        if python := getattr(options, peer):
            print(f"Running {title}", flush=True)
            results.append(run_toolkit(python, f"run_{peer}.py", folder, corpus.vocabulary))
    report(results, references)


if __name__ == "__main__":
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
    with tempfile.TemporaryDirectory() as temporary:
        compare(parse_options(), Path(temporary))
