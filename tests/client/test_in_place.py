"""Folders and projects, through the command line and a real farm. The system is de→en."""

import json

import pytest
from typer.testing import CliRunner

import mtfarm
from mtfarm.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

HEADER = 'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\n"\n'


def catalogue(*pairs):
    return HEADER + "".join(f'\nmsgid "{ours}"\nmsgstr "{theirs}"\n' for ours, theirs in pairs)


@pytest.fixture
def project(tmp_path):
    files = {
        "locale/de/LC_MESSAGES/app.po": catalogue(("rot hund", ""), ("blau katze", "")),
        "locale/en/LC_MESSAGES/app.po": catalogue(("rot hund", "crimson hound")),
        "locale/sv/LC_MESSAGES/app.po": catalogue(("rot hund", "röd hund"), ("blau katze", "blå")),
        "web/de.json": '{\n  "a": "alt baum",\n  "b": "klein haus"\n}\n',
        "web/en.json": '{\n  "a": "ancient oak"\n}\n',
        "package.json": '{"name": "app", "version": "1.0.0", "dependencies": {"a": "^1"}}\n',
        "main.py": "print('rot hund')\n",
        "requirements.txt": "hund>=1\n",
    }
    for name, text in files.items():
        (path := tmp_path / "app" / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(text)
    return tmp_path / "app"


def contents(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix(): path.read_text() for path in files}


def test_a_project_gets_only_what_its_target_language_lacks(trained, project, tmp_path):
    before, home = contents(project), trained._session.settings.home
    arguments = ["translate", "toy", project, "--in-place", "--memory", project, "--home", home]
    options = ["--json", "--review", tmp_path / "check.csv", "--review-share", "1"]
    result = CliRunner().invoke(app, list(map(str, arguments + options)), catch_exceptions=False)
    after, changed = contents(project), ["locale/en/LC_MESSAGES/app.po", "web/en.json"]
    assert sorted(name for name in after if after[name] != before.get(name)) == changed
    assert after[changed[0]].startswith(before[changed[0]])
    assert after[changed[0]].endswith('#, fuzzy\nmsgid "blau katze"\nmsgstr "blue cat"\n')
    assert after[changed[1]] == '{\n  "a": "ancient oak",\n  "b": "small house"\n}\n'
    assert {row["file"]: row["reason"] for row in json.loads(result.stdout)["skipped"]} == {
        "locale/sv/LC_MESSAGES/app.po": "in sv",
        "main.py": "not a format to translate",
        "package.json": "not a format to translate",
        "requirements.txt": "not a format to translate",
    }
    assert "2 files changed." in result.stderr
    translation = trained.translate(trained.get("toy"), project, in_place=True)
    for doubt in translation.review_with(share=1):
        assert doubt.translation in after[doubt.file].splitlines()[doubt.line - 1]
    translation.save()
    assert contents(project) == after
    assert '"web/en.json",3,' in (tmp_path / "check.csv").read_text()


def test_a_tree_as_a_corpus_gives_only_the_pairs_of_its_two_languages(trained, project):
    corpus = trained.add_corpus(project, langs=("de", "en"))
    assert corpus.target.lines() == ["crimson hound", "ancient oak"]
    with pytest.raises(mtfarm.InputError, match="into sv, by its path"):
        trained.add_corpus(project / "locale/sv/LC_MESSAGES/app.po", langs=("de", "en"))
    with pytest.raises(mtfarm.InputError, match="in sv, by its path"):
        trained.translate(trained.get("toy"), project / "locale/sv/LC_MESSAGES/app.po")


def test_a_repositorys_data_and_drifted_pages_are_no_pairs(trained, project):
    (project / ".git").mkdir()
    (project / "users.csv").write_text("id,name\n1,Bob\n")
    (project / "terms.csv").write_text("en,de\ncat,katze\n")
    (project / "guide.de.md").write_text("# hund\n\nkatze\n")
    (project / "guide.en.md").write_text("dog\n")
    with pytest.warns(UserWarning, match="It is left out") as warned:
        corpus = trained.add_corpus(project, langs=("de", "en"))
    assert len(warned) == 2
    assert corpus.target.lines() == ["crimson hound", "cat", "ancient oak"]


def test_one_languages_folder_is_paired_with_the_sources_beside_it(trained, tmp_path):
    for lang, text in {"de": "alt baum", "en": "ancient oak"}.items():
        (tmp_path / lang).mkdir()
        (tmp_path / lang / "app.json").write_text(json.dumps({"a": text}))
    assert trained.add_corpus(tmp_path / "en", langs=("de", "en")).source.lines() == ["alt baum"]


def test_a_sheet_names_the_output_as_it_was_saved(trained, project, tmp_path):
    arguments = ["translate", "toy", project / "web/de.json", "-o", tmp_path / "en.json", "--json"]
    options = ["--review", tmp_path / "check.csv", "--review-share", "1"]
    options += ["--home", trained._session.settings.home]
    result = CliRunner().invoke(app, list(map(str, arguments + options)), catch_exceptions=False)
    assert json.loads(result.stdout)["files"] == [{"name": "en.json", "segments": 2}]
    assert '"en.json",3,"b"' in (tmp_path / "check.csv").read_text()


def test_a_broken_or_missing_file_is_named(trained, project):
    system, source, target = trained.get("toy"), project / "web/de.json", project / "web/en.json"
    with pytest.raises(mtfarm.InputError, match="does not exist"):
        trained.translate(system, project / "nowhere", in_place=True)
    target.write_text('{"a": "ancient oak"')
    with pytest.warns(UserWarning, match=r"None of its translations.*en\.json, line 1"):
        trained.translate(system, source).save(target)
    source.write_text('{"a": "alt baum"')
    with pytest.raises(mtfarm.InputError, match=r"translated\. de\.json, line 1"):
        trained.translate(system, source.parent, in_place=True)


def test_an_edit_after_the_translation_is_kept(trained, project):
    translation = trained.translate(trained.get("toy"), project, in_place=True).wait()
    (project / "web/en.json").write_text(edited := '{"a": "old oak", "b": "cottage"}\n')
    translation.save()
    assert (project / "web/en.json").read_text() == edited


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("main.py", 'does not know.*format="text"'),
        ("package.json", 'give format="json"'),
        ("terms.csv", "a memory or a corpus"),
        ("paper.pdf", "PDF"),
        ("pom.xml", "does not know"),
        ("news.fr", "in fr, use another system"),
    ],
)
def test_unknown_structure_is_refused(trained, project, name, message):
    if not (path := project / name).exists():
        path.write_text("rot hund\n")
    with pytest.raises(mtfarm.InputError, match=message) as raised:
        trained.translate(trained.get("toy"), path)
    assert "encoding" not in str(raised.value)
