"""BLEU and speed of the text pipeline with systems that are trained once, for comparing commits.

    MTFARM_TEST_DATA=… python bench/stored.py FOLDER [--test] [--corpora multi30k python-docs]

Any system that FOLDER lacks is trained and saved there. So with the folder of an earlier commit
this measures stored systems, and with a new one, new training. Text is raw, and weights untuned.
"""

import time
import warnings
from pathlib import Path

import sacrebleu
from measure import DATA, SMALL_NMT, options_of

import mtfarm
from mtfarm.core.text.line_files import read_lines

LANGS = {"multi30k": ("en", "de"), "python-docs": ("en", "es")}


def files(corpus: str, part: str) -> list[Path]:
    return [next((DATA / corpus).glob(f"{part}.{lang}*")) for lang in LANGS[corpus]]


def train(corpus: str, engine: str, folder: Path, updates: int) -> None:
    with mtfarm.connect(folder.parent / "home") as farm:
        text, dev = (
            farm.add_corpus(*files(corpus, p), langs=LANGS[corpus]) for p in ("train", "dev")
        )
        if engine == "phrase":
            farm.train_phrase(text).save(folder)
        else:
            farm.train_nmt(text, dev, updates=updates, **SMALL_NMT).save(folder)


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--corpora", nargs="+", default=[*LANGS])
    parser.add_argument("--engines", nargs="+", default=["phrase", "neural"])
    parser.add_argument("--updates", type=int, default=1000)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    for corpus in options.corpora:
        part = "test" if options.test else "dev"
        sources, references = (list(read_lines(file)) for file in files(corpus, part))
        for engine in options.engines:
            if not (saved := options.folder / f"{corpus}-{engine}").exists():
                train(corpus, engine, saved, options.updates)
            (translator := mtfarm.load(saved)).translate(references[:20])
            started, texts = time.process_time(), translator.translate(sources)
            seconds, bleu = (
                time.process_time() - started,
                sacrebleu.corpus_bleu(texts, [references]),
            )
            print(
                f"{corpus}, {engine}: BLEU {bleu.score:.2f} in {seconds:.2f} s of CPU", flush=True
            )
            saved.with_name(f"{saved.name}.{part}").write_text("\n".join(texts) + "\n")


if __name__ == "__main__":
    main()
