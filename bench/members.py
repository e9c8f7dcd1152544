"""Combining our own systems on `python-docs`, as the thesis combines its three.

MTFARM_TEST_DATA=… python bench/members.py [--test] [--updates 5000]
"""

from measure import SMALL_NMT, add_parts, options_of

import mtfarm


def main() -> None:
    parser = options_of(__doc__)
    parser.add_argument("--updates", type=int, default=5000)
    options = parser.parse_args()
    farm = mtfarm.connect(options.home)
    train, dev, test = add_parts(farm, "python-docs")
    other = farm.train_phrase(train, alignment=farm.align(train, model="ibm2"))
    members = [
        farm.tune(farm.train_phrase(train), dev, name="phrase"),
        farm.tune(other, dev, method="simplex", name="other alignments"),
        farm.tune(farm.train_hiero(train), dev, name="hiero"),
        farm.train_nmt(train, dev, updates=options.updates, name="neural", **SMALL_NMT),
    ]
    combined = [farm.combine(members, dev, name="confusion")]
    combined.append(farm.combine(members, dev, method="mbr", name="mbr"))
    print(farm.evaluate(members + combined, test if options.test else dev, metrics=["bleu"]))


if __name__ == "__main__":
    main()
