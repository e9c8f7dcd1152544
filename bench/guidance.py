"""A glossary, inline tags and the review, for a phrase-based and a neural system.

    MTFARM_TEST_DATA=… python bench/guidance.py python-docs [--test] [--minutes 10]

The glossary and the tags come from a word alignment of the references, so they are model-labelled.
`--systems` takes systems that the home has, by name or id, in place of training two.
"""

import random
import re
import statistics
import tempfile
from collections import Counter
from pathlib import Path

import sacrebleu
from measure import CORPORA, DATA, options_of

import mtfarm
from mtfarm.core.text.line_files import read_lines, write_lines
from mtfarm.core.text.spans import find_spans


def linked_words(farm: mtfarm.Farm, train: mtfarm.Corpus, test: mtfarm.Corpus) -> list[dict]:
    """For each test pair, its long words that are linked one to one."""
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, name) for name in ("links", "source", "target")]
        farm.align(test + train).save(*paths)
        rows = list(zip(*map(read_lines, paths), strict=True))[: test.stats["lines"]]
    found = []
    for links, source, target in rows:
        pairs = [tuple(map(int, link.split("-"))) for link in links.split()]
        left, right = (Counter(pair[side] for pair in pairs) for side in (0, 1))
        words = [
            (source.split()[i], target.split()[j]) for i, j in pairs if left[i] == right[j] == 1
        ]
        found.append(
            {s: t for s, t in words if s != t and min(len(s), len(t)) > 4 and (s + t).isalpha()}
        )
    return found


def has(text: str, word: str) -> bool:
    return bool(re.search(rf"(?i)\b{word}\b", text))


def choose_terms(linked: list[dict], sources: list[str], references: list[str]) -> dict[str, str]:
    """100 random pairs whose target is in every reference of a sentence that has their source."""
    pairs = sorted({pair for words in linked for pair in words.items()})
    random.Random(1).shuffle(pairs)
    rows = list(zip(sources, references, strict=True))
    sure = (p for p in pairs if {has(t, p[1]) for s, t in rows if has(s, p[0])} == {True})
    return dict(list(dict(sure).items())[:100])


def measure(farm, system, sources, references, linked, terms) -> None:
    def bleu(texts: list[str]) -> float:
        return sacrebleu.corpus_bleu(texts, [references]).score

    def plain(text: str) -> str:
        return " ".join(
            part for part in re.split("|".join(map(re.escape, spans(text))) or "\n", text)
        )

    def spans(text: str) -> Counter:
        return Counter(span[0] for span in find_spans(text) if span.lastgroup != "number")

    def appearing(texts: list[str]) -> str:
        rows = zip(map(plain, sources), texts, strict=True)
        found = [has(text, t) for source, text in rows for s, t in terms.items() if has(source, s)]
        return f"{sum(found)} of {len(found)} terms, BLEU {bleu(texts):.2f}"

    texts = (translation := farm.translate(system, sources)).lines()
    with tempfile.TemporaryDirectory() as folder:
        rows = [system.langs, *terms.items()]
        write_lines(file := Path(folder, "terms.tsv"), map("\t".join, rows))
        guided = farm.translate(system, sources, glossary=file).lines()
    print(f"  Without the glossary: {appearing(texts)}. With it: {appearing(guided)}")

    chrf = [sacrebleu.sentence_chrf(t, [r]).score for t, r in zip(texts, references, strict=True)]
    top = {doubt.line - 1 for doubt in translation.review[: len(texts) // 10]}
    means = [
        statistics.mean(c for n, c in enumerate(chrf) if (n in top) == kind) for kind in (1, 0)
    ]
    print("  chrF of the review's top tenth: {:.1f}, and of the rest: {:.1f}".format(*means))

    # A tag goes round one word, whose usual translation the system is known to give.
    cases = [
        (re.sub(rf"\b{s}\b", f"<b>{s}</b>", source), t)
        for source, text, words in zip(sources, texts, linked, strict=True)
        for s, t in sorted(words.items())[:1]
        if len(re.findall(rf"\b{s}\b", plain(source))) == source.count(s) == 1 and has(text, t)
    ]
    tagged = farm.translate(system, [source for source, _ in cases]).lines()
    inside = [
        (re.findall("<b>(.*)</b>", text)[0], t) for text, (_, t) in zip(tagged, cases, strict=True)
    ]
    exact, holds = (
        sum(f(text, t) for text, t in inside) for f in (lambda a, b: a.lower() == b.lower(), has)
    )
    print(f"  Of {len(cases)} tags, {holds} hold the right word, and {exact} no other")


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("corpus", choices=["multi30k", "python-docs"])
    parser.add_argument("--minutes", type=float, default=10)
    parser.add_argument("--systems", nargs="+")
    options = parser.parse_args()
    farm = mtfarm.connect(options.home)
    systems = [farm.get(name) for name in options.systems or ()]
    langs = systems[0].langs if systems else CORPORA[options.corpus][1]
    train, dev, test = (
        farm.add_corpus(
            *(next((DATA / options.corpus).glob(f"{part}.{lang}*")) for lang in langs), langs=langs
        )
        for part in ("train", "dev", "test" if options.test else "dev")
    )
    systems = systems or [
        farm.tune(farm.train_phrase(train), dev),
        farm.train_nmt(train, dev, minutes=options.minutes),
    ]
    texts, linked = (test.source.lines(), test.target.lines()), linked_words(farm, train, test)
    terms = choose_terms(linked, *texts)
    for system in systems:
        print(system)
        measure(farm, system, *texts, linked, terms)


if __name__ == "__main__":
    main()
