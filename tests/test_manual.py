"""The manual's examples and links."""

import ast
import inspect
import re
import shlex
from itertools import islice
from pathlib import Path

import pytest
import typer.main

import mtfarm
from mtfarm.cli import app
from mtfarm.core.text.line_files import read_lines, write_lines

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


@pytest.mark.filterwarnings("ignore:.*discounts")
def test_the_tutorial_runs(data, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    for lang in "de", "en":
        write_lines(f"train.{lang}", islice(read_lines(data / f"multi30k/train.{lang}.gz"), 500))
    script, names = "".join(blocks(ROOT / "docs/tutorial.md", "python")), {}
    exec(re.sub(r"minutes=\d+", 'size="tiny", updates=20', script), names)
    names["farm"].__exit__(None, None, None)
    assert len(re.findall(r"(?m)^\w+ +\d+\.\d\d ± ", capsys.readouterr().out)) == 2 + 5
    assert all(Path(name).exists() for name in ("report.html", "test.nbest", "model/system.json"))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_example_fits_the_api_and_every_link_leads_somewhere(page):
    for node in (n for block in blocks(page, "python") for n in ast.walk(ast.parse(block))):
        match node:
            case ast.Call(ast.Attribute(ast.Name("farm"), name), arguments, keywords):
                signature = inspect.signature(getattr(mtfarm.Farm, name))
                signature.bind("farm", *arguments, **{keyword.arg: 0 for keyword in keywords})
    commands = typer.main.get_command(app).commands
    for line in re.findall(r"(?m)(?:^|\| )mtfarm (.*)", "".join(blocks(page, "sh"))):
        name, *words = shlex.split(line, comments=True)
        flags = {flag for parameter in commands[name].params for flag in parameter.opts}
        assert {word.split("=")[0] for word in words if re.match(r"--?[a-z]", word)} <= flags
    for source in re.findall(
        r"`((?:client|core|db|workers|tests|bench)/[\w/]+\.py)\b", page.read_text()
    ):
        assert (ROOT / source).exists()
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists()
        headings = re.findall(r"(?m)^#+ (.*)", target.read_text()) if anchor else [""]
        assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
