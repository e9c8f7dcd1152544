"""A glossary of up to 100 base forms: the terms that appear, those in the right form, and BLEU.

    MTFARM_TEST_DATA=… python bench/terms.py pl --catalogues WAGTAIL DJANGO [--test]
    MTFARM_TEST_DATA=… python bench/terms.py de [--systems FOLDER…] [--test]

`pl` trains on the Polish catalogues of unpacked releases, and `de` on Multi30k, unless `--systems`
gives saved ones. The glossary is model-labelled: it pairs the lemmas that occur together.
Lemmas come from simplemma (`pip install simplemma`), which shares nothing with mtfarm's endings.
"""

import random
import re
import tempfile
from collections import Counter
from functools import cache
from pathlib import Path

import sacrebleu
import simplemma
from babel.messages.pofile import read_po
from measure import DATA, SMALL_NMT, options_of

import mtfarm
from mtfarm.core.text.line_files import read_lines, write_lines

Pairs = list[tuple[str, str]]

_NO_TEXT = re.compile(r"%\(\w+\)\w|\{\w*\}|<[^>]*>")
_NOUN = re.compile(
    r"\b(?:a|an|the|this|your|his|her) ([a-z]{3,})(?= (?:of|in|on|is|to|and)\b|[.,])"
)


def catalogue_parts(folders: list[Path]) -> list[Pairs]:
    """Train, dev and test, from the singular messages. No source is in two of them."""
    pairs = {}
    for file in sorted(file for own in folders for file in own.rglob("pl/LC_MESSAGES/*.po")):
        with file.open("rb") as stream:
            for message in read_po(stream):
                if message.id and message.string and not (message.fuzzy or message.pluralizable):
                    pairs[" ".join(message.id.split())] = " ".join(message.string.split())
    random.Random(1).shuffle(rows := sorted(pairs.items()))
    return [rows[1000:], rows[:400], rows[400:1000]]


def multi30k_parts() -> list[Pairs]:
    def side(part: str, lang: str) -> list[str]:
        return list(read_lines(next((DATA / "multi30k").glob(f"{part}.{lang}*"))))

    return [list(zip(side(p, "en"), side(p, "de"), strict=True)) for p in ("train", "dev", "test")]


def words(text: str) -> list[str]:
    return re.findall(r"[^\W\d_]+", _NO_TEXT.sub(" ", text))


@cache
def lemma(word: str, lang: str) -> str:
    if lang == "en":  # Only a plural counts, and not `building` for `build`.
        return simplemma.lemmatize(word, lang).lower() if word.endswith("s") else word
    return simplemma.lemmatize(word if lang == "de" else word.lower(), lang)


def source_lemmas(text: str) -> set[str]:
    return {lemma(word.lower(), "en") for word in words(text)}


def forms_in(text: str, term: str, lang: str) -> set[str]:
    """The words of a translation that are the term, a form of it, or a German compound with it."""
    term = term.lower()

    def counts(own: str) -> bool:
        return own == term or (lang == "de" and len(own) > len(term) + 2 and term in own)

    return {w.lower() for w in words(text) if counts(w.lower()) or counts(lemma(w, lang).lower())}


def choose_terms(train: Pairs, scored: Pairs, lang: str) -> dict[str, str]:
    """Return 100 random nouns of the scored sources, each with the lemma that goes most with it.

    That lemma is in two of three references of the scored lines that have the noun. A word counts
    as a noun if it stands alone after a determiner, or has a plural.
    """
    nouns = {noun for source, _ in train + scored for noun in _NOUN.findall(source.lower())}
    seen = {word.lower() for source, _ in train + scored for word in words(source)}
    nouns |= {lemma(word, "en") for word in seen if lemma(word, "en") != word}
    wanted = {own for source, _ in scored for own in source_lemmas(source)}
    wanted &= {own for own in nouns if len(own) > 2}
    sources, targets, both = Counter(), Counter(), {own: Counter() for own in wanted}
    for source, target in train + scored:
        theirs = {lemma(word, lang) for word in words(target) if len(word) > 3}
        targets.update(theirs)
        for own in source_lemmas(source) & wanted:
            sources[own] += 1
            both[own].update(theirs)
    rows, terms = [(source_lemmas(source), target) for source, target in scored], []
    for own in sorted(own for own in wanted if both[own] and sources[own] > 2):
        dice, best = max((2 * n / (sources[own] + targets[t]), t) for t, n in both[own].items())
        used = [bool(forms_in(target, best, lang)) for found, target in rows if own in found]
        is_noun = (
            best[0].isupper() if lang == "de" else not re.search("(?:[^ś]ć|[yi]|[^il]e)$", best)
        )
        if is_noun and dice >= 0.5 and 3 * sum(used) >= 2 * len(used) and own != best.lower():
            terms.append((own, best))
    random.Random(1).shuffle(terms)
    return dict(terms[:100])


def report(texts: list[str], scored: Pairs, terms: dict[str, str], lang: str) -> str:
    appear = agree = total = 0
    for text, (source, reference) in zip(texts, scored, strict=True):
        for own in source_lemmas(source) & terms.keys():
            found = forms_in(text, terms[own], lang)
            total, appear = total + 1, appear + bool(found)
            agree += bool(found & forms_in(reference, terms[own], lang))
    bleu = sacrebleu.corpus_bleu(texts, [[reference for _, reference in scored]]).score
    return (
        f"{appear / total:.1%} of {total} terms appear, {agree} in the reference's form, "
        f"BLEU {bleu:.2f}"
    )


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("lang", choices=["pl", "de"])
    parser.add_argument("--catalogues", nargs="+", type=Path, default=[])
    parser.add_argument("--systems", nargs="+", type=Path, default=[])
    options = parser.parse_args()
    if (lang := options.lang) == "pl" and not options.catalogues:
        parser.error("pl needs --catalogues.")
    train, dev, test = catalogue_parts(options.catalogues) if lang == "pl" else multi30k_parts()
    scored = test if options.test else dev
    terms, sources = choose_terms(train, scored, lang), [source for source, _ in scored]
    print(f"{len(terms)} terms, {len(scored)} lines, {len(train)} pairs to train on")
    with tempfile.TemporaryDirectory() as scratch, mtfarm.connect(options.home) as farm:

        def table(name: str, pairs: Pairs) -> Path:
            rows = [("en", lang), *pairs]
            write_lines(path := Path(scratch, name), (f"{a}\t{b}" for a, b in rows))
            return path

        def corpus(name: str, pairs: Pairs) -> mtfarm.Corpus:
            paths = [Path(scratch, f"{name}.{own}") for own in ("en", lang)]
            for path, lines in zip(paths, zip(*pairs, strict=True), strict=True):
                write_lines(path, lines)
            return farm.add_corpus(*paths, langs=("en", lang))

        systems = {folder.name: farm.import_model(folder) for folder in options.systems}
        if not systems and lang == "pl":
            data = corpus("train", train)
            systems = {"phrase": farm.train_phrase(data), "hiero": farm.train_hiero(data)}
        elif not systems:
            data, held = corpus("train", train), corpus("dev", dev)
            systems["phrase"] = farm.tune(farm.train_phrase(data), held)
            systems["neural"] = farm.train_nmt(data, held, updates=700, **SMALL_NMT)
        glossary = table("terms.tsv", list(terms.items()))
        for name, system in systems.items():
            for label, own in ("without", system), ("with", system.with_options(glossary=glossary)):
                texts = own.load().translate(sources)
                print(f"{name}, {label} the glossary: {report(texts, scored, terms, lang)}")


if __name__ == "__main__":
    main()
