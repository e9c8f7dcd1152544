"""`t5-small` on WMT22's English, through mtfarm's text pipeline and bare, beside Transformers.

    MTFARM_TEST_DATA=… python bench/faithful.py [--test] [--lines 2000] [--bare-lines 2000]

All run in float32 at beam 4. The test is `reference-A.en`, and dev is `reference-B.en`. The German
side of both is `source.de`. Transformers' lines are kept in the home, since they take longest.
"""

import re
from collections import Counter
from pathlib import Path

import sacrebleu
from measure import DATA, options_of
from pretrained import MODEL, PREFIX, peer

import mtfarm
from mtfarm.core.text.line_files import read_lines, write_lines

BEAM = 4


def numbers(text: str) -> Counter[str]:
    return Counter(re.findall(r"\d+(?:[.,:]\d+)*", text))


def peer_lines(sources: list[str], file: Path) -> list[str]:
    if not file.exists():
        file.parent.mkdir(parents=True, exist_ok=True)
        write_lines(file, peer(sources, BEAM, longest=512)[0])
    return list(read_lines(file))


def report(title: str, texts: list[str], references: list[str]) -> None:
    chrf, bleu = (
        metric(texts, [references]).score
        for metric in (sacrebleu.corpus_chrf, sacrebleu.corpus_bleu)
    )
    pairs = zip(map(numbers, texts), map(numbers, references), strict=True)
    equal, total = map(sum, zip(*(((a & b).total(), b.total()) for a, b in pairs), strict=True))
    print(f"{title}: chrF {chrf:.2f}, BLEU {bleu:.2f}, {equal} of {total} numbers", flush=True)


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("--lines", type=int, default=2000, help="evenly spaced")
    parser.add_argument("--bare-lines", type=int, default=2000, help="evenly spaced among those")
    options = parser.parse_args()
    name = f"reference-{'A' if options.test else 'B'}.en"
    sides = [list(read_lines(DATA / "wmt22-systems" / file)) for file in (name, "source.de")]
    sources, references = (side[:: max(len(side) // options.lines, 1)] for side in sides)
    theirs = peer_lines(sources, Path(options.home, f"transformers.{len(sources)}.{name}"))
    report("Transformers", theirs, references)

    farm = mtfarm.connect(options.home)
    system = farm.import_model(MODEL, langs=("en", "de"), prefix=PREFIX)
    system = system.with_options(beam=BEAM, precision="float32")
    translation = farm.translate(system, sources)
    report("mtfarm", translation.lines(), references)
    print(f"  {sum(doubt.fault for doubt in translation.review)} lines have a fault")

    step = max(len(sources) // options.bare_lines, 1)
    bare = farm.translate(system.with_options(protect=False), sources[::step]).lines()
    same = sum(a == b for a, b in zip(bare, theirs[::step], strict=True))
    print(f"With protect=False, {same} of {len(bare)} lines are Transformers'")


if __name__ == "__main__":
    main()
