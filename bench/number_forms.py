"""How often a number has the reference's form: when copied, by CLDR, and by the corpus's habits.

    MTFARM_TEST_DATA=… python bench/number_forms.py

Habits are counted on the odd lines, and all the figures are for the even ones.
"""

import re

from measure import DATA

from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.number_habits import number_habits
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.spans import digits_of
from mtfarm.core.translate.numbers import localized

CORPORA = [
    ("wmt22-systems", "reference-A.en", "source.de"),
    ("wmt22-systems", "source.de", "reference-A.en"),
    ("wmt11-systems", "reference.en.gz", "source.de.gz"),
    ("wmt11-systems", "source.de.gz", "reference.en.gz"),
    ("markup", "eurlex.en", "eurlex.de"),
    ("python-docs", "train.en.gz", "train.es.gz"),
]
NUMBER = re.compile(r"(?:\d{1,3}(?:\s\d{3}(?!\d))+|\d+)(?:[.,]\d+)*")


def numbers(line: str) -> list[str]:
    return [re.sub(r"\s", " ", number) for number in NUMBER.findall(line)]


def agreement(pairs: list[tuple[str, str]], rules: TextRules) -> tuple[int, int]:
    """Return how many numbers have the reference's form, and how many could have."""
    right = total = 0
    for source, reference in pairs:
        wanted = numbers(reference)
        written = {digits_of(own): own for own in numbers(localized(source, source, rules))}
        for number in numbers(source):
            if not number.isdecimal() and (digits := digits_of(number)) in map(digits_of, wanted):
                right, total = right + (written.get(digits) in wanted), total + 1
    return right, total


def main() -> None:
    print("| Corpus | Direction | Numbers | Copied | By CLDR | With habits |")
    for folder, *files in CORPORA:
        source, target = (file.split(".")[1] for file in files)
        pairs = list(zip(*(read_lines(DATA / folder / file) for file in files), strict=True))
        habits = number_habits(pairs[::2], (source, target))
        counts = [
            agreement(pairs[1::2], TextRules(source, target, **fields))
            for fields in ({"bare": True}, {}, habits)
        ]
        cells = [f"`{folder}`", f"{source}→{target}", counts[0][1], *(own for own, _ in counts)]
        print("|", " | ".join(map(str, cells)), "|")


if __name__ == "__main__":
    main()
