"""The check, on people's translations with planted damage of each kind.

    MTFARM_TEST_DATA=… python bench/check.py [--test] [--catalogues FOLDER…] [--show KIND]

The even lines of each set are for development, and `--test` takes the odd ones. `--catalogues`
adds the PO files under those folders, such as an installed Django. A reference that the check
flags counts as a false alarm, though some are truly wrong. Damage is planted in the others.
Lines without words are left out: those of `markup` are cells of tables, and often misaligned.
"""

import argparse
import io
import random
import re
import time
from collections import Counter, defaultdict
from collections.abc import Iterator
from contextlib import redirect_stdout
from itertools import islice
from pathlib import Path

from babel.messages.pofile import read_po
from check_damage import DAMAGE, Pair
from measure import DATA

from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate.check import Check

#: Each set's two files and their languages. It is used in both directions.
SETS = {
    "multi30k": ("multi30k/dev.en", "multi30k/dev.de", "en", "de"),
    "multi30k-fr": ("multi30k/dev.en", "multi30k/dev.fr", "en", "fr"),
    "python-docs": ("python-docs/dev.en", "python-docs/dev.es", "en", "es"),
    "markup": ("markup/eurlex.en", "markup/eurlex.de", "en", "de"),
    "wmt22": ("wmt22-systems/source.de", "wmt22-systems/reference-A.en", "de", "en"),
    "wmt11": ("wmt11-systems/source.de.gz", "wmt11-systems/reference.en.gz", "de", "en"),
}
CATALOGUE_LANGS = "pl", "ru", "ja", "fr"


def read_sets(folders: list[Path]) -> Iterator[tuple[str, list[Pair]]]:
    for name, (first, second, *langs) in SETS.items():
        rows = list(zip(read_lines(DATA / first), read_lines(DATA / second), strict=True))
        rows = [row for row in rows if re.search(r"[^\W\d]{2}", re.sub("<.*?>", "", row[0]))]
        yield f"{name} {langs[0]}→{langs[1]}", [Pair(s, t, *langs) for s, t in rows]
        yield f"{name} {langs[1]}→{langs[0]}", [Pair(t, s, *langs[::-1]) for s, t in rows]
    for lang in CATALOGUE_LANGS if folders else ():
        found = {}
        for file in sorted(f for own in folders for f in own.rglob(f"{lang}/LC_MESSAGES/*.po")):
            with file.open("rb") as stream, redirect_stdout(io.StringIO()):
                messages = (m for m in read_po(stream) if m.id and m.string and not m.pluralizable)
                found |= {" ".join(m.id.split()): " ".join(m.string.split()) for m in messages}
        yield f"catalogues en→{lang}", [Pair(s, t, "en", lang) for s, t in found.items()]


def faults(pair: Pair, target: str) -> list:
    return Check(pair.source, TextRules(pair.source_lang, pair.target_lang)).faults(target)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--test", action="store_true")
    parser.add_argument("--catalogues", nargs="*", type=Path, default=[])
    parser.add_argument("--most", type=int, default=100, help="of each damage in each set")
    parser.add_argument("--show", nargs="*", default=[], help="kinds whose mistakes to print")
    options = parser.parse_args()
    planted, found, rng = Counter(), Counter(), random.Random(1)
    shown, lines, alarms = defaultdict(list), 0, 0
    print("| Set | Lines | Flagged | µs a line | Kinds |\n|---|---|---|---|---|")
    for name, pairs in read_sets(options.catalogues):
        pairs = pairs[options.test :: 2]
        results = [faults(pair, pair.target) for pair in pairs]
        started = time.process_time()
        for pair in pairs[:300]:
            faults(pair, pair.target)
        micros = (time.process_time() - started) / len(pairs[:300]) * 1e6
        kinds = Counter(fault.kind for own in results for fault in own)
        flagged = sum(map(bool, results))
        lines, alarms = lines + len(pairs), alarms + flagged
        listed = ", ".join(f"{kind} {count}" for kind, count in kinds.most_common())
        print(f"| {name} | {len(pairs)} | {flagged / len(pairs):.1%} | {micros:.0f} | {listed} |")
        for pair, own in zip(pairs, results, strict=True):
            for fault in own:
                shown[fault.kind].append((fault.reason, pair.source, pair.target))
        sound = [pair for pair, own in zip(pairs, results, strict=True) if not own]
        for kind, damage in DAMAGE.items():
            rng.shuffle(sound)
            damaged = ((pair, damage(pair, rng)) for pair in sound)
            changed = ((pair, text) for pair, text in damaged if text and text != pair.target)
            for pair, text in islice(changed, options.most):
                planted[kind] += 1
                if faults(pair, text):
                    found[kind] += 1
                else:
                    shown[f"missed-{kind}"].append((pair.source, pair.target, text))
    print(f"| All | {lines} | {alarms / lines:.1%} | | |")
    print("\n| Damage | Planted | Found |\n|---|---|---|")
    for kind, count in planted.items():
        print(f"| {kind} | {count} | {found[kind] / count:.1%} |")
    for kind in options.show:
        print(f"\n{kind}:")
        for rows in rng.sample(shown[kind], min(len(shown[kind]), 20)):
            print("", *(row[:260] for row in rows), sep="\n  ")


if __name__ == "__main__":
    main()
