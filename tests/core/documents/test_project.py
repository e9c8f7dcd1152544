"""Which files of a project's tree are in which language, and where their translations go."""

import os

import pytest

from mtfarm.core.documents.formats import is_plain_text
from mtfarm.core.documents.project.assignments import assign
from mtfarm.core.documents.project.folders import list_folder
from mtfarm.core.documents.project.paths import Layout, best_locale
from mtfarm.core.documents.project.project import Project

CONTENT = {
    ".po": 'msgid "Open"\nmsgstr ""\n',
    ".pot": 'msgid "Open"\nmsgstr ""\n',
    ".json": '{"open": "Open the file"}\n',
    ".xml": '<resources><string name="open">Open</string></resources>\n',
    ".strings": '"open" = "Open the file";\n',
    ".ts": '<TS version="2.1"><context><name>P</name></context></TS>\n',
    ".properties": "open=Open the file\n",
}


def tree(folder, names):
    for name in names.split():
        (path := folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_text(CONTENT.get(path.suffix, "Open the file.\n"))
    return folder


@pytest.mark.parametrize(
    ("names", "lang"),
    [
        ("sv/LC_MESSAGES/django.po", "sv"),
        ("sr@latin/LC_MESSAGES/a.po", "sr-Latn"),
        ("po/pt_BR.po", "pt-BR"),
        ("plugin-de_DE.po", "de-DE"),
        ("res/values-pt-rBR/strings.xml", "pt-BR"),
        ("res/values-b+zh+Hant/strings.xml", "zh-Hant"),
        ("res/values-night/strings.xml", None),
        ("res/values-v21/strings.xml", None),
        ("zh-Hans.lproj/Localizable.strings", "zh-Hans"),
        ("messages_fr.properties messages.properties", "fr"),
        ("user_id.properties", None),
        ("locales/fr/common.json locales/en/common.json", "fr"),
        ("it.json en.json", "it"),
        ("guide.fr.md", "fr"),
        ("how-to.md", None),
        ("use-de.md", None),
        ("os.md io.md", None),
        ("lib/io/notes.md lib/os/notes.md", None),
        ("docs/de/guide.md", "de"),
        ("app/src/doc.md", None),
        ("id.md no.md os.md", None),
        ("id.md fr.md ja.md", "id"),
        ("to-do.md", None),
        ("zh-tw/a.md", "zh-TW"),
        ("user_id.md user.md", None),
        ("config.ts.md", None),
        ("id/LC_MESSAGES/api/v1/a.po", "id"),
    ],
)
def test_a_path_names_a_language_only_where_that_is_meant(tmp_path, names, lang):
    slot = Layout(tree(tmp_path, names), ("en", "de")).slot(tmp_path / names.split()[0])
    assert (slot and slot.lang) == lang


@pytest.mark.parametrize(
    ("names", "lang", "expected"),
    [
        (
            "en/LC_MESSAGES/a.po pl/LC_MESSAGES/a.po sv/LC_MESSAGES/a.po sv/LC_MESSAGES/b.po",
            "pl",
            {"pl/LC_MESSAGES/a.po": "en/LC_MESSAGES/a.po"},
        ),
        ("en/LC_MESSAGES/a.po", "pt-BR", {"pt_BR/LC_MESSAGES/a.po": "en/LC_MESSAGES/a.po"}),
        ("pl/LC_MESSAGES/a.po", "pl", {"pl/LC_MESSAGES/a.po": "pl/LC_MESSAGES/a.po"}),
        ("po/app.pot po/sv.po", "pl", {"po/pl.po": "po/app.pot"}),
        ("po/app.pot", "pl", {"po/pl.po": "po/app.pot"}),
        ("locale/app.pot", "pl", {"locale/pl/LC_MESSAGES/app.po": "locale/app.pot"}),
        ("l/app.pot l/sv/LC_MESSAGES/app.po", "pl", {"l/pl/LC_MESSAGES/app.po": "l/app.pot"}),
        ("x.pot x-de_DE.po", "de", {"x-de_DE.po": "x.pot"}),
        ("es.po es_MX.po es_AR.po", "es", {"es.po": "es.po"}),
        ("pt_BR.po pt_PT.po", "pt-PT", {"pt_PT.po": "pt_PT.po"}),
        ("zh_Hans.po zh_Hant.po", "zh", {"zh_Hans.po": "zh_Hans.po"}),
        ("m.xlf m.fr.xlf", "de", {"m.de.xlf": "m.xlf"}),
        ("m.en.xlf m.de.xlf", "de", {"m.de.xlf": "m.en.xlf"}),
        ("a/en.json a/fr.json", "pt-BR", {"a/pt-BR.json": "a/en.json"}),
        ("en.json en-GB.json", "de", {"de.json": "en.json"}),
        (
            "en/a.json en/b.json de/a.json",
            "de",
            {"de/a.json": "en/a.json", "de/b.json": "en/b.json"},
        ),
        ("values/s.xml values-fr/s.xml", "pt-BR", {"values-pt-rBR/s.xml": "values/s.xml"}),
        ("values/s.xml", "zh-Hans", {"values-b+zh+Hans/s.xml": "values/s.xml"}),
        ("en.lproj/a.strings", "de", {"de.lproj/a.strings": "en.lproj/a.strings"}),
        ("m.properties m_fr.properties", "pt-BR", {"m_pt_BR.properties": "m.properties"}),
        ("en/a.html en/b.html de/a.html README.txt", "de", {"de/b.html": "en/b.html"}),
        ("a/pl.po b/x-pl_PL.po", "pl", {"a/pl.po": "a/pl.po", "b/x-pl_PL.po": "b/x-pl_PL.po"}),
        ("a/pt_BR.po b/pt_PT.po", "pt", {"a/pt_BR.po": "a/pt_BR.po"}),
        (
            "en/a.json en/b.json pt_br/a.json",
            "pt-BR",
            {"pt_br/a.json": "en/a.json", "pt_br/b.json": "en/b.json"},
        ),
        (
            "_build/gettext/api/a.pot l/sv/LC_MESSAGES/api/a.po",
            "pl",
            {"l/pl/LC_MESSAGES/api/a.po": "_build/gettext/api/a.pot"},
        ),
        (
            "templates/LC_MESSAGES/a.pot pl/LC_MESSAGES/a.po",
            "pl",
            {"pl/LC_MESSAGES/a.po": "templates/LC_MESSAGES/a.pot"},
        ),
        ("a.pot pl.po x/y/pl.po", "pl", {"pl.po": "a.pot", "x/y/pl.po": "x/y/pl.po"}),
        ("m.json m_id.json", "id", {"m_id.json": "m.json"}),
        ("a.md a.fr.md b.md", "de", {"a.de.md": "a.md"}),
        ("app_en.ts app_fr.ts", "de", {"app_de.ts": "app_en.ts"}),
        ("app_en.ts app_de.ts", "de", {"app_de.ts": "app_de.ts"}),
        ("locales/en/config.json", "de", {"locales/de/config.json": "locales/en/config.json"}),
    ],
)
def test_in_place_each_language_has_its_own_files(tmp_path, names, lang, expected):
    project = Project(tree(tmp_path, names), ("en", lang))
    found = {project.name(own.output): project.name(own.member.path) for own in assign(project)}
    assert found == expected
    unused = set(names.split()) - {*expected, *expected.values()}
    assert {entry.file for entry in project.skipped} == unused


@pytest.mark.parametrize(
    ("given", "others", "output"),
    [
        ("l/en/LC_MESSAGES/a.po", "l/en/LC_MESSAGES/b.po", "l/pl/LC_MESSAGES/a.po"),
        ("l/en.json", "l/pl-PL.json", "l/pl-PL.json"),
        ("l/pl.json", "l/en.json", "l/pl.json"),
        ("l/x.pot", "l/x-pl_PL.po", "l/x-pl_PL.po"),
        ("l/en", "l/en/a.json", "l/pl/a.json"),
    ],
)
def test_one_file_or_one_languages_folder_fills_in_its_own_target(tmp_path, given, others, output):
    tree(tmp_path, f"{others} {given * ('.' in given)}")
    project = Project(tmp_path / given, ("en", "pl"))
    (assignment,) = assign(project)
    assert project.root / project.name(assignment.output) == tmp_path / output


def test_nothing_is_written_through_a_link_to_another_language(tmp_path):
    tree(tmp_path, "a/en.json b/en.json b/sv.json c/en/x.json d/en.json d/pl.json/notes.rst")
    for link, target in {"a/pl.json": "en.json", "b/pl.json": "sv.json", "c/pl": "en"}.items():
        (tmp_path / link).symlink_to(target)
    project = Project(tmp_path, ("en", "pl"))
    assert assign(project) == []
    assert "a link to another language" in dict(project.skipped)["a/en.json"]


def test_installed_packages_and_builds_are_skipped_whole(tmp_path):
    names = "node_modules/a/en.json env/pyvenv.cfg app/build/en.json app/build.gradle build/a.md"
    files, skipped = list_folder(tree(tmp_path, names))
    assert files == [tmp_path / "app/build.gradle", tmp_path / "build/a.md"]
    assert [entry.file for entry in skipped] == ["app/build", "env", "node_modules"]


def test_a_files_own_language_wins_over_its_path_unless_it_is_the_sources(tmp_path):
    for name, lang in {"de": "sv", "pl": "en"}.items():
        (path := tmp_path / name / "LC_MESSAGES/a.po").parent.mkdir(parents=True)
        path.write_text(f'msgid ""\nmsgstr "Language: {lang}\\n"\n')
    assert [member.lang for member in Project(tmp_path, ("en", "de")).members] == ["sv", "pl"]


@pytest.mark.parametrize(
    ("wanted", "found", "expected"),
    [
        ("pt", "pt pt-BR", "pt"),
        ("pt", "pt-BR pt-PT", "pt-BR"),
        ("pt-BR", "pt-PT", None),
        ("de-CH", "de", "de"),
        ("es", "es-MX es-AR", None),
        ("zh-Hant", "zh-Hans", None),
    ],
)
def test_one_locale_serves_a_language(wanted, found, expected):
    assert best_locale(wanted, set(found.split())) == expected


def test_every_entry_of_a_folder_is_listed_or_skipped_with_its_reason(tmp_path, monkeypatch):
    tree(tmp_path, "a.txt .git/config locked/b.txt")
    (tmp_path / "link").symlink_to(tmp_path)
    (tmp_path / "gone.txt").symlink_to(tmp_path / "nothing")
    (tmp_path / os.fsdecode(b"caf\xe9.txt")).touch()
    os.mkfifo(tmp_path / "pipe.txt")
    listdir = type(tmp_path).iterdir

    def denying(folder):  # Permissions do not bind root.
        if folder.name == "locked":
            raise PermissionError(13, "Permission denied")
        return listdir(folder)

    monkeypatch.setattr(type(tmp_path), "iterdir", denying)
    files, skipped = list_folder(tmp_path)
    assert files == [tmp_path / "a.txt"]
    assert dict(skipped) == {
        ".git": "hidden",
        "caf\\xe9.txt": "its name is not UTF-8",
        "gone.txt": "a broken link",
        "link": "a link to a folder",
        "locked": "a folder that cannot be read (Permission denied)",
        "pipe.txt": "not a file",
    }


@pytest.mark.parametrize(
    ("name", "plain"),
    [
        *((name, True) for name in ("a.txt", "news.en", "a.de.gz", "t.de-en", "a.ref0", "README")),
        *((name, True) for name in ("a.tok", "a.BPE", "v1.2", "notes v1.2 final", "a.en.1.bak")),
        *((name, False) for name in ("a.rst", "a.tex", "a.py", "a.toml", "a.fr", "a.ftl", "a.ini")),
        *((name, False) for name in ("a.json~", "a.c++")),
    ],
)
def test_plain_text_is_known_by_its_name(tmp_path, name, plain):
    assert is_plain_text(tmp_path / name, ("en", "de")) == plain
