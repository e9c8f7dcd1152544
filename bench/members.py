"""Combining our own systems on `python-docs`, as the thesis combines its three.

MTFARM_TEST_DATA=… python bench/members.py [--test] [--minutes 15]
"""

from measure import add_parts, options_of

import mtfarm


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("--minutes", type=float, default=15)
    options = parser.parse_args()
    farm = mtfarm.connect(options.home)
    train, dev, test = add_parts(farm, "python-docs")
    other = farm.train_phrase(train, alignment=farm.align(train, model="ibm2"))
    members = [
        farm.tune(farm.train_phrase(train), dev, name="phrase"),
        farm.tune(other, dev, method="simplex", name="other alignments"),
    ]
    [member.wait() for member in members]  # The neural system then has the cores to itself.
    members.append(farm.train_nmt(train, dev, minutes=options.minutes, name="neural"))
    combined = [farm.combine(members, dev, name="confusion")]
    combined.append(farm.combine(members, dev, method="mbr", name="mbr"))
    print(farm.evaluate(members + combined, test if options.test else dev, metrics=["bleu"]))


if __name__ == "__main__":
    main()
