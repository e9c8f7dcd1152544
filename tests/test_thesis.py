import re
import runpy
import sys
from itertools import islice
from pathlib import Path

import pytest

from mtfarm.core.text.reading import read_lines, write_lines


@pytest.mark.filterwarnings("ignore:.*(discounts|pseudo-perplexity)")
def test_the_example_prints_every_table(data, tmp_path, monkeypatch, capsys):
    for part, lines in ("train", 400), ("dev", 15), ("test", 15):
        for lang in "de", "en":
            (file,) = (data / "multi30k/tok").glob(f"{part}.{lang}*")
            write_lines(tmp_path / "captions" / f"{part}.{lang}", islice(read_lines(file), lines))
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MTFARM_HOME", "home")
    options = "--tokenized --words=150 --shortlist=300 --minutes=0.03"
    monkeypatch.setattr(sys, "argv", ["thesis.py", "captions", "de", "en", *options.split()])
    script = runpy.run_path(str(Path(__file__).parent.parent / "examples/thesis.py"))
    script["farm"].__exit__(None, None, None)
    output = capsys.readouterr().out
    assert len(re.findall(r"(?m)^  (5-gram|BRNN) of .* \d+\.\d$", output)) == 5
    assert len(re.findall(r"(?m)^\S.* \d+\.\d\d ± ", output)) == 5 + 5 + 7
    assert (tmp_path / "thesis-captions.html").exists()
