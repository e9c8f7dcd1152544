import re
import runpy
import sys
from itertools import islice
from pathlib import Path

import pytest

from mtfarm.core.text.line_files import read_lines, write_lines

pytestmark = pytest.mark.filterwarnings("ignore:.*(discounts|pseudo-perplexity)")


@pytest.fixture
def example(data, tmp_path, monkeypatch, capsys):
    """Runs a command line beside a folder of captions, and gives what it printed."""

    def run(command, pairs):
        for part, lines in ("train", pairs), ("dev", 6), ("test", 6):
            for lang in "de", "en":
                (file,) = (data / "multi30k/tok").glob(f"{part}.{lang}*")
                write_lines(Path("captions", f"{part}.{lang}"), islice(read_lines(file), lines))
        monkeypatch.setattr(sys, "argv", command.split())
        script = runpy.run_path(str(Path(__file__).parent.parent / "examples" / sys.argv[0]))
        script["farm"].__exit__(None, None, None)
        return capsys.readouterr().out

    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MTFARM_HOME", "home")
    return run


def test_both_models_gain_over_the_channel_alone(example):
    """The 45 test sentences are too few to tell the two apart."""
    output = example("noisy_channel.py captions/train.de captions/train.en de en", 1500)
    channel, noisy, tuned = map(float, re.findall(r"(?m)^\D+ (\d+\.\d\d) ± ", output))
    assert channel + 3 < min(noisy, tuned)


def test_the_thesis_prints_every_table(example, tmp_path):
    options = "--tokenized --words=150 --shortlist=300 --minutes=0.03"
    output = example(f"thesis.py captions de en {options}", 150)
    assert len(re.findall(r"(?m)^  (5-gram|BRNN) of .* \d+\.\d$", output)) == 5
    assert len(re.findall(r"(?m)^\S.* \d+\.\d\d ± ", output)) == 5 + 5 + 7
    assert (tmp_path / "thesis-captions.html").exists()


def test_synthetic_data_trains_every_system(example):
    output = example("synthetic.py captions de en --minutes=0.04", 50)
    assert len(re.findall(r"(?m)^\S.* \d+\.\d\d ± ", output)) == 2 + 3
    assert output.count("lines a second") == 2 + 3
