"""Build an English to Spanish system for software messages, translate with it, and score it."""

import argparse
import random

import demo_data

import mtfarm

NEXT = """\
Try next:
  echo "Your password has been changed." | .venv/bin/mtfarm translate demo
  .venv/bin/mtfarm translate demo {source} --output {output}
  .venv/bin/mtfarm report demo --output {report}    # scores, curves and sentences
  .venv/bin/mtfarm status                          # the jobs, which never run twice
  .venv/bin/python examples/demo.py --minutes 15   # a better system
With your own text: mtfarm train SOURCE TARGET --langs en es --minutes 30"""

parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--minutes", type=float, default=5, help="the time for it all (default: 5)")
minutes = parser.parse_args().minutes

english, spanish = demo_data.fetch()

with mtfarm.connect() as farm:
    corpus = farm.add_corpus(english, spanish, langs=("en", "es"))

    # Each call returns at once. Whatever needs a result waits for it.
    system = farm.train(corpus, minutes=minutes, name="demo")
    if system.status != "done":
        print(farm.plan(corpus, minutes=minutes), "Ctrl-C pauses it.", sep="\n", flush=True)
    test = farm.get(system.stats["test"])

    # The final system has learned the held-out pairs too, so these come from the one before it.
    scored = farm.get(system.stats["scored"])
    rows = zip(test.source, farm.translate(scored, test), test.target, strict=True)
    sentences = [row for row in rows if 6 <= len(row[0].split()) <= 12]
    print("\nFive held-out sentences, drawn at random:\n")
    for source, output, reference in random.Random(1).sample(sentences, 5):
        print(f"  English     {source}\n  mtfarm      {output}\n  translator  {reference}\n")
    print(farm.get(system.stats["evaluation"]), "", *system.stats["why"], "", sep="\n")

    test.source.save(source := english.with_name("test.en"))
    output, report = source.with_name("translated.es"), source.with_name("report.html")
    print(NEXT.format(source=source, output=output, report=report))
