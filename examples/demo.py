"""Train an English to Spanish system for software messages, translate with it, and score it."""

import argparse
import random

import demo_data

import mtfarm

NEXT = """\
Try next:
  echo "Your password has been changed." | .venv/bin/mtfarm translate demo
  .venv/bin/mtfarm translate demo {source} --output {output}
  .venv/bin/mtfarm logs demo                       # how the training went
  .venv/bin/mtfarm status                          # the jobs, which never run twice
  .venv/bin/python examples/demo.py --minutes 15   # a better system
To train on your own text, give add_corpus your two files in a copy of examples/demo.py."""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--minutes", type=float, default=4, help="the training time (default: 4)")
minutes = parser.parse_args().minutes

english, spanish = demo_data.fetch()

with mtfarm.connect() as farm:
    corpus = farm.add_corpus(english, spanish, langs=("en", "es"))
    train, dev, test = corpus.split(300, 500)

    # Each call returns at once. Whatever needs a result waits for it.
    system = farm.train_nmt(train, dev, minutes=minutes, name="demo")
    if system.status != "done":
        print(f"Training a Transformer for {minutes:g} minutes. Ctrl-C pauses it.", flush=True)
    translation = farm.translate(system, test)
    scores = farm.evaluate(system, test)

    rows = zip(test.source, translation, test.target, strict=True)
    sentences = [row for row in rows if 6 <= len(row[0].split()) <= 12]
    print("\nFive held-out sentences, drawn at random:\n")
    for source, output, reference in random.Random(1).sample(sentences, 5):
        print(f"  English     {source}\n  mtfarm      {output}\n  translator  {reference}\n")
    print(scores, end="\n\n")

    test.source.save(held_out := english.with_name("test.en"))
    print(NEXT.format(source=held_out, output=held_out.with_name("translated.es")))
