"""The user is told of each translation that fails the check, without having to ask."""

import csv
import json

import pytest

import mtfarm

#: The toy system knows none of these words, and so copies them.
SOUND, COPIED = "rot hund", "das ist auch mit"

pytestmark = pytest.mark.filterwarnings("ignore:.*(a fault|review sheet)")


@pytest.fixture(scope="module")
def system(trained):
    return trained.train_phrase(trained.get("train"), name="phrase").wait()


def faults_of(translation):
    return [(doubt.line, doubt.reason) for doubt in translation.review if doubt.fault]


def test_faults_are_counted_and_reviewed_even_when_reused(trained, system, write):
    guided = system.with_options(memory=write("m.tsv", "haus 5\thouse 6\nnicht alt\tyoung\n"))
    with pytest.warns(UserWarning, match="3 of 5 translations have a fault"):
        first = trained.translate(guided, ["haus 5", COPIED, SOUND, "nicht alt", COPIED]).wait()
    assert faults_of(first) == [
        (2, "It is the same as its source"),
        (5, "It is the same as its source"),
        (1, "A number differs: 5, 6. It is from the memory"),
    ]
    assert [len(first.review_with(share=share)) for share in (0, 1)] == [3, 4]
    with pytest.raises(mtfarm.InputError, match="share must be a number from 0 to 1"):
        first.review_with(share=10)
    again = trained.translate(guided, [SOUND, COPIED])
    assert (again.stats["translated"], again.stats["faults"]) == (0, 1)
    assert trained.translate(guided, [SOUND]).stats["warnings"] == []

    first.review_with(share=0).save(sheet := write("sheet.csv", ""))
    rows = list(csv.DictReader(sheet.read_text("utf-8-sig").splitlines()))
    assert [(row["fault"], int(float(row["score"]))) for row in rows[1:]] == [
        ("True", 2),
        ("True", 1),
    ]
    assert trained.translate(system, ["haus 5"], memory=sheet).lines() == ["house 6"]


def test_a_rescored_system_and_a_loaded_one_count_them_too(trained, system):
    rescored = trained.rescore(system, [], trained.get("dev"), nbest=2)
    assert trained.translate(rescored, [SOUND, COPIED]).stats["faults"] == 1
    with pytest.warns(UserWarning, match=f"1 of 2 translations has a fault: line 2.*{COPIED}"):
        system.load().translate([SOUND, COPIED])


def test_the_command_counts_faults_and_can_fail_on_them(trained, system, run, write, tmp_path):
    def entry(source, target="", context=""):
        return f'msgctxt "{context}"\n' * bool(context) + f'msgid "{source}"\nmsgstr "{target}"\n\n'

    command = "translate", "phrase", "--home", trained._session.settings.home
    done = run(*command, stdin=f"{SOUND}\n{COPIED}\n")
    assert done.stderr.endswith("2 segments, 1 with a fault.\n")
    run(*command, "--fail-on-fault", stdin=f"{SOUND}\n")
    assert "give --output" in run(*command, "--json", code=2).stderr

    # The memory mends the fault in one message, and brings one into another.
    write("m.po", entry(COPIED, "that too", "a") + entry("haus 5", "house 6", "b"))
    write("a.pot", entry("blau hund") + entry(COPIED, "", "a") + entry("haus 5", "", "b"))
    options = "a.pot", "-o", "a.po", "--memory", "m.po", "--fail-on-fault", "--json"
    done = run(*command, *options, code=3)
    result = json.loads(done.stdout)
    assert "house 6" in (tmp_path / "a.po").read_text() and "A number differs" in done.stderr
    counts = {"segments": 3, "translated": 1, "from_memory": 2, "faults": 1, "failures": 0}
    counts |= {"redrafted": 0, "skipped": 0}
    assert (result["counts"], result["files"]) == (counts, [{"name": "a.po", "segments": 3}])
    (fault,), written = result["faults"], (tmp_path / "a.po").read_text().splitlines()
    assert (fault["file"], fault["context"]) == ("a.po", "b")
    assert written[fault["line"] - 1] in ('msgctxt "b"', 'msgid "haus 5"', 'msgstr "house 6"')
    assert ["1 of 3 translations has a fault" in own for own in result["warnings"]] == [True]
