"""How long Chromium takes to open the report of six WMT11 systems, with no network.

MTFARM_TEST_DATA=… python bench/report.py
"""

import shutil
import tempfile
import time
from pathlib import Path

from measure import DATA
from playwright.sync_api import sync_playwright

import mtfarm


def main() -> None:
    data = DATA / "wmt11-systems"
    with tempfile.TemporaryDirectory() as name, mtfarm.connect(f"{name}/home") as farm:
        corpus = farm.add_corpus(
            *(next(data.glob(f"{side}*")) for side in ("source", "reference")), langs=("de", "en")
        )
        systems = [farm.add_outputs({corpus: file}) for file in sorted(data.glob("systems/*"))[:6]]
        farm.evaluate(systems, corpus, metrics=("bleu", "chrf")).save(
            file := Path(name, "report.html")
        )
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(
                executable_path=shutil.which("chromium"), args=["--disable-background-networking"]
            )
            page, started = browser.new_context(offline=True).new_page(), time.monotonic()
            page.goto(file.as_uri())
            page.wait_for_selector("#sentences tbody tr")
            seconds = time.monotonic() - started
        print(
            f"{corpus.stats['lines']:,} lines, {file.stat().st_size / 1e6:.1f} MB: {seconds:.2f} s"
        )


if __name__ == "__main__":
    main()
