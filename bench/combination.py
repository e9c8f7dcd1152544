"""Combining other people's outputs: tuned on the odd lines of a WMT test set, scored on the even.

    MTFARM_TEST_DATA=… python bench/combination.py wmt11 [--test] [--members 6 20]

The members are the best systems on the odd lines. Without --test, those lines are halved again.
"""

import tempfile
from pathlib import Path

from measure import DATA, options_of

import mtfarm
from mtfarm.core.text.line_files import read_lines, write_lines


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("task", choices=("wmt11", "wmt22"))
    parser.add_argument("--members", type=int, nargs="+", default=[6, 32])
    options = parser.parse_args()
    farm, data = mtfarm.connect(options.home), DATA / f"{options.task}-systems"
    parts = (
        (slice(0, None, 2), slice(1, None, 2))
        if options.test
        else (slice(0, None, 4), slice(2, None, 4))
    )
    with tempfile.TemporaryDirectory() as folder:

        def halves(file: Path) -> list[Path]:
            paths = [Path(folder, f"{file.name}.{n}") for n in (0, 1)]
            for path, part in zip(paths, parts, strict=True):
                write_lines(path, list(read_lines(file))[part])
            return paths

        sides = (halves(min(data.glob(f"{side}*"))) for side in ("source", "reference"))
        dev, test = (
            farm.add_corpus(*pair, langs=("de", "en")) for pair in zip(*sides, strict=True)
        )
        systems = [
            farm.add_outputs(dict(zip((dev, test), halves(file), strict=True)), name=file.name)
            for file in sorted((data / "systems").iterdir())
        ]
    on_dev = [row["bleu"] for row in farm.evaluate(systems, dev, metrics="bleu").rows()]
    systems.sort(key=dict(zip(systems, on_dev, strict=True)).get, reverse=True)
    on_test = [row["bleu"] for row in farm.evaluate(systems, test, metrics="bleu").rows()]
    combined = [
        farm.combine(
            systems[:count], dev, method=method, name=f"{method} of {len(systems[:count])}"
        )
        for count in options.members
        for method in ("confusion", "mbr")
    ]
    print(
        farm.evaluate(
            [systems[on_test.index(max(on_test))], *combined], test, metrics=("bleu", "chrf")
        )
    )
    for system in combined:
        stats = farm.translate(system, test).stats
        print(
            f"{system.name}: {stats['lines'] / stats['seconds']:.0f} sentences a second on one core"
        )


if __name__ == "__main__":
    main()
