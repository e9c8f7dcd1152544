"""The experiments of Peris's "Continuous Spaces in Statistical Machine Translation" (2015).

    python examples/thesis.py DATA/python-docs en es
    python examples/thesis.py DATA/news-commentary es en --tokenized --words 1000000

The folder holds train, dev and test files, such as train.en or train.en.gz. As in the thesis, all
text is lower-cased, and the selections are made for the source side of dev and test together.
"""

import argparse
from pathlib import Path

import mtfarm

parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
parser.add_argument("folder", type=Path)
parser.add_argument("langs", nargs=2)
parser.add_argument("--tokenized", action="store_true")
parser.add_argument("--words", type=int, default=150_000, help="the size of a selection")
parser.add_argument("--shortlist", type=int, default=6000)
parser.add_argument("--minutes", type=float, default=20, help="for the neural system")
options = parser.parse_args()

farm = mtfarm.connect()
form = {"langs": options.langs, "tokenized": options.tokenized, "lowercase": True}
train, dev, test = (
    farm.add_corpus(
        *(min(options.folder.glob(f"{part}.{lang}*")) for lang in options.langs), **form
    )
    for part in ("train", "dev", "test")
)

# Chapter 4: select the pairs that matter. Chapter 2: train the bidirectional model on them.
selections = {
    method: farm.select(train, like=dev + test, method=method, words=options.words)
    for method in ("fda5", "infrequent")
}
full = farm.train_lm(train.target, vocabulary=options.shortlist)
lms, brnns = {"5-gram of everything": full}, {}
for method, selection in selections.items():
    brnns[method] = farm.train_neural_lm(selection.target, dev.target, vocabulary=full)
    lms[f"5-gram of {method}"] = farm.train_lm(selection.target, vocabulary=full)
    lms[f"BRNN of {method} (pseudo)"] = brnns[method]

# Chapter 1: two phrase-based systems. The second, on other alignments, stands in for Thot.
links = farm.align(train, "ibm2", symmetrize="grow-diag-final-and")
baselines = {
    "mert": farm.tune(farm.train_phrase(train), dev, "mert", name="moses-like"),
    "simplex": farm.tune(
        farm.train_phrase(train, alignment=links), dev, "simplex", name="thot-like"
    ),
}

# Section 5.3: the BRNN in place of the decoder's n-gram model, and interpolated with it.
tables = []
for tuner, system in baselines.items():
    tables.append(table := [system])
    for method, brnn in brnns.items():
        for use, lm in ("BRNN", brnn), ("BRNN + 5-gram", farm.interpolate([brnn, *system.lms])):
            name = f"{system.name}, {method} {use}"
            table.append(farm.rescore(system, lm, dev, replace="lm0", method=tuner, name=name))

# Chapter 3: attention NMT, and the combination of five systems.
neural = farm.train_nmt(train, dev, arch="rnnsearch", minutes=options.minutes, name="neural")
members = [system for table in tables for system in (table[2], table[0])] + [neural]
combinations = [
    farm.combine(members, dev, name="combination"),
    farm.combine(members, dev, lms=members[0].lms, name="combination + extra LM"),
]

print("Selections (tables 5.3 and 5.4)")
for title, corpus in {"everything": train, **selections}.items():
    print(f"  {title:12}{corpus.stats['lines']:10,} pairs{corpus.stats['source_words']:12,} words")
print("\nPerplexity of test over the shortlist (tables 5.5 and 5.7)")
for title, lm in lms.items():
    print(f"  {title:30}{farm.perplexity(lm, test.target).stats['perplexity']:8.1f}")
for table in tables:
    print("\nRescoring (tables 5.6 and 5.8)", farm.evaluate(table, test, metrics="bleu"), sep="\n")
scores = farm.evaluate([*members, *combinations], test, metrics=("bleu", "ter", "meteor"))
print("\nNeural translation and combination (tables 5.9 to 5.11)", scores, sep="\n")
scores.save(f"thesis-{options.folder.name}.html")
