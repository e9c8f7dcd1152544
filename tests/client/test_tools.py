"""Users' own jobs, from a package that only a worker has."""

import os
import tomllib
from pathlib import Path

import pytest

import mtfarm
from mtfarm.workers import tools
from mtfarm.workers.kinds.systems.tools import Call, RunTool

EXAMPLE = Path(__file__).parents[2] / "examples" / "tools"

TOYS = """
import mtfarm

choices = {{"letters": ("a-z", "a")}}
shout = mtfarm.Tool(["tr", "{{letters}}", "A-Z"], version={version}, settings=choices)
head = mtfarm.Tool(["head", "-n", "{{lines}}"], settings={{"lines": 1}})
secrets = mtfarm.Tool(["sh", "-c", "env | grep -c s3cret; true"])
join = mtfarm.Tool(lambda *texts, sign: map(sign.join, zip(*texts)), settings={{"sign": "+"}})
"""


def start_worker(cluster, folder, version):
    (metadata := folder / str(version) / "toys-1.dist-info").mkdir(parents=True)
    (metadata.parent / "toy_tools.py").write_text(TOYS.format(version=version))
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: toys\nVersion: 1\n")
    project = tomllib.loads((EXAMPLE / "pyproject.toml").read_text())["project"]
    entries = {name: f"toy_tools:{name}" for name in ("shout", "head", "secrets", "join")}
    entries |= project["entry-points"][tools.GROUP]
    lines = (f"{name} = {target}" for name, target in entries.items())
    (metadata / "entry_points.txt").write_text("\n".join([f"[{tools.GROUP}]", *lines]))
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONPATH", f"{metadata.parent}{os.pathsep}{EXAMPLE}", prepend=os.pathsep)
        patch.setenv("AWS_SECRET_ACCESS_KEY", "s3cret")
        cluster.worker("cpu", slots=1)


def test_tools_run_where_they_are_installed_and_nowhere_else(cluster, tmp_path, write):
    cluster.worker("cpu", slots=1)
    start_worker(cluster, tmp_path, 1)
    with mtfarm.connect() as farm:
        text = farm.add_text(write("text", "a cat\n\nlarger words\n"), lang="en")
        assert farm.run_tool("join", [text, text], sign="|").lines()[0] == "a cat|a cat"
        assert farm.run_tool("secrets", text).lines() == ["0"]
        noisy = farm.run_tool("typos", text, rate=1).lines()
        assert noisy != text.lines()
        assert list(map(sorted, noisy)) == list(map(sorted, text))

        system = farm.tool_system("shout", langs=("en", "de"))
        source = [f"line {n}" if n % 100 else "" for n in range(600)]
        assert farm.translate(system, source).lines() == [line.upper() for line in source]
        corpus = farm.add_corpus(text, farm.run_tool("shout", text, lang="de"), langs=system.langs)
        assert farm.evaluate(system, corpus).rows()[0]["chrf"] == pytest.approx(100)
        with pytest.raises(mtfarm.InputError, match="gave 1 lines for 2"):
            farm.translate(farm.tool_system("head", langs=system.langs), text).wait()

        for tool, settings, message in [
            ("rm", {}, "No tool called 'rm'.*apertium, head"),
            ("shout", {"letters": "--help"}, "letters must be one of"),
            ("head", {"lines": "1; rm"}, "whole number"),
            ("head", {"bytes": 1}, "no setting bytes="),
        ]:
            with pytest.raises(mtfarm.InputError, match=message):
                farm.run_tool(tool, text, **settings)
        # A client that skips those checks meets them on the worker.
        forged = RunTool(Call("shout", 1, "cpu", {"letters": "--help"}), (text._ref,), "en", False)
        with pytest.raises(mtfarm.JobFailed, match="letters must be one of"):
            mtfarm.Text._ask(farm._session, forged, "forged").wait()

        first = farm.run_tool("shout", text).wait()
        start_worker(cluster, tmp_path, 2)
        second = farm.run_tool("shout", text).wait()
        assert first.lineage()[-1]["worker"] != second.lineage()[-1]["worker"]
    assert not cluster.query("SELECT 1 FROM jobs WHERE attempt > 1")


@pytest.mark.parametrize(
    ("action", "settings", "message"),
    [
        ("sort -u", {}, "A command is a list"),
        (["cat", "{file}"], {"file": "a.txt"}, "Give a tuple of the choices"),
        (["awk", "{print}"], {}, "is no setting"),
        (print, {"end": None}, "must be a number, a flag"),
        (["spell", "{lang}"], {"lang": ("de", "en")}, "No client could set lang="),
    ],
)
def test_a_tool_that_is_unclear_or_unsafe_is_refused(action, settings, message):
    with pytest.raises(mtfarm.InputError, match=message):
        mtfarm.Tool(action, settings=settings)
