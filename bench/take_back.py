"""What `train` gains by learning the pairs that it held out, between two releases of a project.

    python bench/take_back.py OLD NEW [--lang pl]

OLD and NEW are unpacked releases, such as two of Wagtail's wheels. The system that was scored and
the final one translate the held-out pairs, and the entries whose source only NEW has.
"""

import argparse
import tempfile
from pathlib import Path

import mtfarm
from mtfarm.core.text.line_files import write_lines


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--lang", default="pl")
    parser.add_argument("--home", default="build/bench")
    options = parser.parse_args()
    langs = "en", options.lang
    with tempfile.TemporaryDirectory() as scratch, mtfarm.connect(options.home) as farm:
        old, new = (farm.add_corpus(tree, langs=langs) for tree in (options.old, options.new))
        known = {source.casefold() for source in old.source}
        pairs = zip(new.source, new.target, strict=True)
        added = {source: target for source, target in pairs if source.casefold() not in known}
        write_lines(sources := Path(scratch, "sources"), added)
        write_lines(targets := Path(scratch, "targets"), added.values())

        final = farm.train(old, engines="phrase")
        print(*final.stats["plan"], *final.stats["why"], sep="\n")
        systems = {"scored": farm.get(final.stats["scored"]), "final": final}
        corpora = {
            "held-out pairs": farm.get(final.stats["dev"]) + farm.get(final.stats["test"]),
            "new entries": farm.add_corpus(sources, targets, langs=langs),
        }
        for title, corpus in corpora.items():
            print(f"\n{corpus.stats['lines']:,} {title}:")
            print(farm.evaluate(list(systems.values()), corpus, metrics=["bleu", "chrf"]))
            for name, system in systems.items():
                lines = zip(farm.translate(system, corpus), corpus.target, strict=True)
                print(f"{name}: {sum(ours == theirs for ours, theirs in lines):,} exactly right")


if __name__ == "__main__":
    main()
