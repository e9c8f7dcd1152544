"""What the commands do with `-o`, `--review` and `--report`."""

import subprocess
import sys

import pytest
from toy_text import write_corpus

import mtfarm

ALIGN = "align", "de", "en", "--langs", "de", "en", "--no-split"
TRAIN = "train", "de", "en", "--langs", "de", "en"


@pytest.fixture(autouse=True)
def farm(tmp_path, write, monkeypatch):
    """A farm with the system "copy", which knows the translation of the file `de`."""
    monkeypatch.setenv("MTFARM_HOME", str(tmp_path / "home"))
    with mtfarm.connect() as farm:
        files = write("de", "rot hund\n"), write("en", "red dog\n")
        corpus = farm.add_corpus(*files, langs=("de", "en"))
        farm.add_outputs({corpus: write("theirs", "a dog\n")}, name="copy").wait()
        yield farm


def test_a_translation_is_printed_or_added_to_a_log(run, write, tmp_path):
    assert run("translate", "copy", "de", "-o", "-").stdout == "a dog\n"
    assert not (tmp_path / "-").exists()
    with (log := write("log", "earlier\n")).open("a") as output:
        command = [sys.executable, "-m", "mtfarm", "translate", "copy", "de", "-o", "/dev/stdout"]
        subprocess.run(command, stdout=output, cwd=tmp_path, check=True)
    assert log.read_text() == "earlier\na dog\n"
    printed = run("translate", "copy", "de", "-o", "./-", "--review", "-").stdout
    assert printed.startswith('\ufeff"line","reason"') and "Wrote" not in printed
    assert (tmp_path / "-").read_text() == "a dog\n"


def test_summaries_keep_out_of_a_stream(run, tmp_path):
    done = run(*ALIGN, "-o", "-", "--min-confidence", "0")
    assert done.stdout.endswith("</tmx>\n") and "Wrote 1 pairs" in done.stderr
    sides = write_corpus(tmp_path, 400)
    done = run("train", *sides, *TRAIN[3:], "--plan", "--engine", "phrase", "--report", "-")
    assert not done.stdout and "phrase" in done.stderr


def test_an_output_that_comes_back_on_standard_input_is_an_input(farm, tmp_path):
    farm.add_text(tmp_path / "de", lang="de").save(file := tmp_path / "saved")
    with file.open() as source:
        command = [sys.executable, "-m", "mtfarm", "translate", "copy", "-o", file]
        subprocess.run(command, stdin=source, check=True)
    assert (file.read_text(), (tmp_path / "saved.1.bak").read_text()) == ("a dog\n", "rot hund\n")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["translate", "copy", "de", "-o", "new", "--review", "home"], "home is a folder"),
        (["translate", "copy", "de", "--review", "/dev/stdout"], "is also an input or the output"),
        # Once the farm is open, that descriptor is one of its own files.
        (["translate", "copy", "de", "-o", "/dev/fd/3"], "Bad file descriptor"),
        ([*ALIGN, "-o", "new", "-o", "en/new"], "en/new cannot be written: Not a directory"),
        ([*TRAIN, "--report", "en/new.html"], "en/new.html cannot be written: Not a directory"),
    ],
)
def test_a_bad_output_is_refused_before_any_work(run, tmp_path, arguments, message):
    done = run(*arguments, code=2)
    (line,) = done.stderr.splitlines()
    assert message in line and not done.stdout and not (tmp_path / "new").exists()
