"""The demo, with pip kept to a folder of wheels that the tests make."""

import importlib
import os
import re
import runpy
import subprocess
import sys
import zipfile
from itertools import product
from pathlib import Path

import pytest

EXAMPLES = Path(__file__).parents[1] / "examples"

CATALOGUE = r"""
msgid ""
msgstr ""
"PO-Revision-Date: 2024-05-01 10:00 +0200\n"
"Content-Type: text/plain; charset=UTF-8\n"
"Plural-Forms: nplurals=3; plural=n == 1 ? 0 : n != 0 && n % 1000000 == 0 ? 1 : 2;\n"

msgid ""
"Say \"yes\"\n"
"  to go on."
msgstr "Diga «sí»\npara seguir."

msgid "%d file"
msgid_plural "%d files"
msgstr[0] "%d archivo"
msgstr[1] "%d de archivos"
msgstr[2] "%d archivos"

#. Default: "Save the page"
msgid "label_save"
msgstr "Guardar la página"

#, fuzzy
msgid "Unchecked"
msgstr "Sin revisar"

msgid "Untranslated"
msgstr ""

msgid "PDF"
msgstr "PDF"

#~ msgid "Obsolete"
#~ msgstr "Obsoleto"
"""


@pytest.fixture
def demo_data(tmp_path, monkeypatch):
    for name in [name for name in os.environ if name.startswith(("PIP_", "MTFARM_"))]:
        monkeypatch.delenv(name)
    monkeypatch.setenv("PIP_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("PIP_NO_INDEX", "1")
    monkeypatch.setenv("PIP_FIND_LINKS", tmp_path.as_uri())
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(EXAMPLES)
    module = importlib.import_module("demo_data")
    monkeypatch.setattr(module, "FOLDER", Path("demo"))
    monkeypatch.setattr(module, "WHEELS", {"app==1.0": "BSD", "dropped==1.0": "MIT"})
    monkeypatch.setattr(module, "MIN_PAIRS", 3)
    return module


def write_wheel(catalogue):
    with zipfile.ZipFile(wheel := Path("app-1.0-py3-none-any.whl"), "w") as archive:
        archive.writestr("app/locale/es/LC_MESSAGES/app.po", catalogue)
        archive.writestr("app/locale/fr/LC_MESSAGES/app.po", 'msgid "Yes"\nmsgstr "Oui"\n')
        archive.writestr("app-1.0.dist-info/WHEEL", "Wheel-Version: 1.0\n")
        metadata = "Metadata-Version: 2.1\nName: app\nVersion: 1.0\n"
        archive.writestr("app-1.0.dist-info/METADATA", metadata)
    return wheel


def test_a_wheel_gives_its_finished_spanish_translations(demo_data):
    assert list(demo_data.read_wheel(write_wheel(CATALOGUE))) == [
        ('Say "yes" to go on.', "Diga «sí» para seguir."),
        ("%d file", "%d archivo"),
        ("%d files", "%d archivos"),
        ("Save the page", "Guardar la página"),
    ]


def test_the_text_is_downloaded_once_and_credits_the_wheels_that_came(demo_data, capsys):
    wheel = write_wheel(CATALOGUE)
    english, spanish = demo_data.fetch()
    assert "pip could not download dropped==1.0" in capsys.readouterr().err
    sides = (path.read_text(encoding="utf-8").splitlines() for path in (english, spanish))
    assert list(zip(*sides, strict=True)) == list(demo_data.read_wheel(wheel))

    wheel.unlink()
    assert demo_data.fetch() == (english, spanish)
    credit = capsys.readouterr().out
    assert "app==1.0 (BSD)" in credit
    assert "dropped" not in credit


def test_a_failed_download_is_explained_and_not_cached(demo_data):
    with pytest.raises(SystemExit, match="could not download its text"):
        demo_data.fetch()
    assert not demo_data.FOLDER.exists()


def test_the_demo_ends_with_samples_a_score_and_commands_that_work(demo_data, monkeypatch, capsys):
    numbers = {"one": "uno", "two": "dos", "three": "tres", "four": "cuatro"}
    messages = (
        f'msgid "Dial {" ".join(code)}"\nmsgstr "Marque {" ".join(map(numbers.get, code))}"\n'
        for code in product(numbers, repeat=5)
    )
    write_wheel("\n".join(messages))
    monkeypatch.setattr(sys, "argv", ["demo.py", "--minutes=0.1"])
    runpy.run_path(str(EXAMPLES / "demo.py"), run_name="__main__")

    output = capsys.readouterr().out
    assert len(re.findall(r"English +Dial .*\n +mtfarm +\S.*\n +translator +Marque ", output)) == 5
    assert re.search(r"(?m)^phrase +\d+\.\d\d ± ", output)
    commands = [line for line in output.splitlines() if ".venv/bin/mtfarm" in line]
    assert commands
    for command in commands:
        here = command.replace(".venv/bin/mtfarm", '"$0" -m mtfarm')
        assert subprocess.run(["sh", "-c", here, sys.executable]).returncode == 0, command
    assert Path("demo/translated.es").read_text(encoding="utf-8").count("\n") == 102
    assert Path("demo/report.html").exists()
