"""Where tags land, and what they cost, on the en→de legal text of `markup/`.

    MTFARM_TEST_DATA=… python bench/markup.py [--system FOLDER] [--lines 300]

The system is `t5-small`, or a saved one. Each file is translated with its tags and without them.
A pair of tags can hold the reference's words only if the translation has them, so those pairs are
counted apart. Pairs that enclose a whole line, or no word, are not counted.
"""

import re
from collections import Counter
from collections.abc import Iterator
from xml.etree import ElementTree

import sacrebleu
from measure import DATA, options_of

import mtfarm
from mtfarm.core.text.line_files import read_lines

TAG = re.compile(r"</?(?:g|x|bx|ex)\b[^<>]*>")


def untagged(line: str) -> str:
    """Remove the tags. An `<x/>` between two words is a tab or a break, and so leaves a space."""
    text = TAG.sub("", re.sub(r"(?<=\S)<x [^<>]*>(?=\w)", " ", line))
    return re.sub(" +", " ", text).strip()


def words(line: str) -> str:
    return " ".join(re.findall(r"\w+", untagged(line).casefold()))


def contents(line: str) -> dict[str, str]:
    """Return the words in each pair of tags, by its id."""
    found, opened = {}, []
    for tag in TAG.finditer(line):
        if tag[0].startswith("<g"):
            opened.append(tag)
        elif tag[0] == "</g>" and opened:
            start = opened.pop()
            found[start[0]] = words(line[start.end() : tag.start()])
    return found


def is_well_formed(source: str, translation: str) -> bool:
    """Whether it has the source's tags, nested, with no pair emptied."""
    try:
        ElementTree.fromstring("<p>{}</p>".format("".join(TAG.findall(translation))))
    except ElementTree.ParseError:
        return False
    ours, theirs = contents(source), contents(translation)
    same = Counter(TAG.findall(source)) == Counter(TAG.findall(translation))
    return same and all(theirs[tag] for tag in ours if ours[tag])


def judged(source: str, translation: str, reference: str) -> Iterator[str]:
    held, wanted = contents(translation), contents(reference)
    for tag, own in contents(source).items():
        if own and own != words(source) and wanted.get(tag):
            yield "pairs"
            if f" {wanted[tag]} " in f" {words(translation)} ":
                yield "possible"
            if held.get(tag) == wanted[tag]:
                yield "right"


def sample(name: str, most: int | None) -> tuple[list[str], list[str]]:
    """Return evenly spaced sources and their references."""
    sides = [list(read_lines(DATA / f"markup/{name}.{lang}")) for lang in ("en", "de")]
    size = min(most or len(sides[0]), len(sides[0]))
    sources, references = ([side[n * len(side) // size] for n in range(size)] for side in sides)
    return sources, references


def report(name: str, translator: mtfarm.Translator, most: int | None) -> None:
    sources, references = sample(name, most)
    tagged, plain = map(translator.translate, (sources, list(map(untagged, sources))))
    with_tags, without = (
        sacrebleu.corpus_bleu(list(map(untagged, texts)), [list(map(untagged, references))]).score
        for texts in (tagged, plain)
    )
    rows = zip(sources, tagged, references, strict=True)
    counts = Counter(verdict for row in rows for verdict in judged(*row))
    print(
        f"{name}: {sum(map(is_well_formed, sources, tagged)):,} of {len(sources):,} lines well "
        f"formed. BLEU {with_tags:.2f}, and {without:.2f} from untagged text. "
        f"{counts['right']} of {counts['pairs']} pairs hold the reference's words, which the "
        f"translation has for {counts['possible']}.",
        flush=True,
    )


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("--system", help="a saved system's folder")
    parser.add_argument("--lines", type=int, help="the most lines of each file")
    options = parser.parse_args()
    if options.system:
        translator = mtfarm.load(options.system)
    else:
        farm, prefix = mtfarm.connect(options.home), "translate English to German: "
        system = farm.import_model("google-t5/t5-small", langs=("en", "de"), prefix=prefix)
        translator = system.load()
    for name in ("glossary", "eurlex"):
        report(name, translator, options.lines)


if __name__ == "__main__":
    main()
