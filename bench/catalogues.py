"""Whether drafts of real catalogues pass `msgfmt --check`, with their fuzzy flags cleared.

    python bench/catalogues.py [--system FOLDER] FILE.po FILE.pot…

Each catalogue is emptied and translated into German: by the saved en→de system, and by an engine
that drops, doubles and shuffles its marks, and invents signs that mean something in a format.
"""

import argparse
import random
import re
import subprocess
from collections import Counter
from collections.abc import Callable, Sequence
from pathlib import Path

import mtfarm
from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import open_document
from mtfarm.core.documents.gettext.po_syntax import Catalogue
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.marks import MARKS, Pairs
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.pipeline import translate_lines

LANGS = "en", "de"
INVENTIONS = ["%", "100%", "% d", "%s", "%1", "{", "}", "{0}", "{}", "l'", "$", "$x", "~", "<"]


class Unruly:
    carries = Carries.PLACEHOLDERS

    def fits(self, sentence: str) -> bool:
        return True

    def translate(
        self, sentences: Sequence[str], nbest: int, *, pairs: Sequence[Pairs] | None = None
    ) -> list[list[Hypothesis]]:
        return [[Hypothesis(self._damaged(sentence), 0.0, {})] for sentence in sentences]

    def _damaged(self, sentence: str) -> str:
        chance = random.Random(sentence)
        pieces = re.findall(f"[{MARKS}]|[^ {MARKS}]+", sentence)
        copies = (chance.randint(0, 2) if piece in MARKS else 1 for piece in pieces)
        words = [piece for piece, count in zip(pieces, copies, strict=True) for _ in range(count)]
        words += chance.sample(INVENTIONS, 2)
        chance.shuffle(words)
        return "".join(word + chance.choice(["", " ", " "]) for word in words)


def unruly(lines: list[str]) -> list[str]:
    return [own.hypotheses[0].text for own in translate_lines(Unruly(), lines, Convention(*LANGS))]


def emptied(path: Path) -> bytes:
    """Return a new template with the catalogue's messages and flags."""
    catalogue = Catalogue(File.of(path.name, path.read_bytes(), None, "po"))
    entries = (
        catalogue.edited(entry, [""] * len(entry.source.texts), fuzzy=False, notes=[])
        for entry in catalogue.messages
    )
    return "\n\n".join(entries).encode() + b"\n"


def errors(template: bytes, translate: Callable[[list[str]], list[str]]) -> list[str]:
    document = open_document("template.pot", template, "po", LANGS, None)
    output = document.render(translate(document.lines))
    entries = Catalogue(File("drafts.po", output.decode())).messages
    assert all(all(entry.targets) for entry in entries if entry.source.texts[0].strip())
    drafts = re.sub(rb"(?m)^#, fuzzy", b"#", output.replace(b"#, fuzzy,", b"#,"))
    command = ["msgfmt", "--check", "--output-file=/dev/null", "-"]
    done = subprocess.run(command, input=drafts, capture_output=True, check=False)
    rows = done.stderr.decode().splitlines() if done.returncode else []
    return [row for row in rows if "warning" not in row and not row.startswith("msgfmt: found")]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("catalogues", type=Path, nargs="+")
    parser.add_argument("--system", type=Path)
    options = parser.parse_args()
    systems = {"unruly": unruly}
    if options.system:
        systems[options.system.name] = mtfarm.load(options.system).translate
    for path in options.catalogues:
        template = emptied(path)
        count = len(Catalogue(File(path.name, template.decode())).messages)
        flags = Counter(re.findall(r"(?m)(?<=, )(?!no-)[\w+-]+(?=-format\b)", template.decode()))
        print(f"{path.name}: {count:,} messages, flagged {dict(flags)}")
        for name, translate in systems.items():
            found = errors(template, translate)
            print(f"  {name}: {len(found)} errors", *found[:3], sep="\n    ", flush=True)


if __name__ == "__main__":
    main()
