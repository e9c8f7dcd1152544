"""Both engines on `python-docs`, trained and run with masking and without.

    MTFARM_TEST_DATA=… python bench/masking.py [--test] [--updates 1000]

Without it, the neural system reads the lines as they are, and the phrase-based one reads the tokens
of pyonmttok, which are joined again. Each pair of systems has the same data and settings.
"""

import tempfile
from collections import Counter
from pathlib import Path

import pyonmttok
import sacrebleu
from measure import DATA, SMALL_NMT, add_parts, options_of

import mtfarm
from mtfarm.core.text.line_files import read_lines, write_lines
from mtfarm.core.text.spans import find_spans

LANGS = "en", "es"


def unmasked(farm: mtfarm.Farm, divide) -> list[mtfarm.Corpus]:
    parts = []
    with tempfile.TemporaryDirectory() as folder:
        for part in ("train", "dev", "test"):
            for lang in LANGS:
                lines = read_lines(next(DATA.glob(f"python-docs/{part}.{lang}*")))
                write_lines(Path(folder, lang), map(divide, lines))
            files = (Path(folder, lang) for lang in LANGS)
            parts.append(farm.add_corpus(*files, langs=LANGS, tokenized=True))
    return parts


def spans(text: str) -> Counter[str]:
    return Counter(span[0] for span in find_spans(text) if span.lastgroup != "number")


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("--updates", type=int, default=1000)
    options = parser.parse_args()
    farm, tokenizer = (
        mtfarm.connect(options.home),
        pyonmttok.Tokenizer("conservative", joiner_annotate=True),
    )
    raw, scored = add_parts(farm, "python-docs"), 1 + options.test
    sources, references = raw[scored].source.lines(), raw[scored].target.lines()

    def phrase(train, dev, _):
        return farm.tune(farm.train_phrase(train), dev)

    def neural(train, dev, _):
        return farm.train_nmt(train, dev, updates=options.updates, **SMALL_NMT)

    runs = [
        ("Phrase-based, masked", phrase, raw, str),
        (
            "Phrase-based",
            phrase,
            unmasked(farm, lambda s: " ".join(tokenizer(s))),
            lambda s: tokenizer.detokenize(s.split()),
        ),
        ("Neural, masked", neural, raw, str),
        ("Neural", neural, unmasked(farm, str), str),
    ]
    translations = [farm.translate(train(*parts), parts[scored]) for _, train, parts, _ in runs]
    for (title, *_, join), translation in zip(runs, translations, strict=True):
        texts = list(map(join, translation))
        lost = sum((spans(s) - spans(t)).total() for s, t in zip(sources, texts, strict=True))
        bleu, total = (
            sacrebleu.corpus_bleu(texts, [references]).score,
            sum(spans(s).total() for s in sources),
        )
        print(f"{title}: BLEU {bleu:.2f}, {lost:,} of {total:,} placeholders lost", flush=True)


if __name__ == "__main__":
    main()
