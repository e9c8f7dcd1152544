"""Train on a project's older release and fill in a newer one in two commands, and check it.

    python bench/wagtail.py OLD NEW [--langs pl,ru,ja,de,fr] [--minutes 5]

OLD and NEW are unpacked releases, such as two of Wagtail's wheels. NEW is copied, not changed.
GNU gettext judges the catalogues: it compiles each, and lists its header and approved entries.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path


def mtfarm(*arguments: object) -> None:
    started = time.monotonic()
    subprocess.run([sys.executable, "-m", "mtfarm", *map(str, arguments)], check=True)
    print(f"{arguments[0]} took {time.monotonic() - started:.0f} s", flush=True)


def entries(file: Path, *selection: str) -> set[str]:
    """The entries that `msgattrib` selects, with the header, each as its text."""
    command = ["msgattrib", "--force-po", "--no-wrap", *selection, file]
    found = subprocess.run(command, capture_output=True, text=True, check=True).stdout
    return {entry.strip() for entry in found.split("\n\n")}


def errors(file: Path, *options: str) -> int:
    command = ["msgfmt", "--use-fuzzy", *options, "-o", "/dev/null", file]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    return done.returncode and sum("warning" not in line for line in done.stderr.splitlines())


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("old", type=Path)
    parser.add_argument("new", type=Path)
    parser.add_argument("--langs", default="pl,ru,ja,de,fr")
    parser.add_argument("--minutes", type=float, default=5)
    parser.add_argument("--home", default="build/bench")
    options = parser.parse_args()
    home = "--home", options.home
    mtfarm(
        "train", options.old, "--langs", "en", options.langs, "--minutes", options.minutes, *home
    )
    with tempfile.TemporaryDirectory() as scratch:
        tree = Path(shutil.copytree(options.new, Path(scratch, "new")))
        mtfarm("translate", "best", tree, "--in-place", *home)
        for lang in options.langs.split(","):
            files = sorted(tree.rglob(f"{lang}/LC_MESSAGES/*.po"))
            kept = changed = drafts = new_errors = 0
            for file in files:
                drafts += len(entries(file, "--only-fuzzy")) - 1
                new_errors += errors(file, "--check")
                if (old := options.new / file.relative_to(tree)).exists():
                    approved = entries(old, "--translated", "--no-fuzzy")
                    kept, changed = kept + len(approved), changed + len(approved - entries(file))
                    new_errors -= errors(old, "--check")
            print(
                f"{lang}: {sum(not errors(file) for file in files)} of {len(files)} catalogues "
                f"compile, with {new_errors} new errors under --check. {drafts} drafts. "
                f"{changed} of {kept} approved entries and headers changed."
            )


if __name__ == "__main__":
    main()
