"""A tool whose code has changed gives new results, with no new version."""

import json
import os
import subprocess
import sys

import pytest

import mtfarm
from mtfarm.workers import tools
from mtfarm.workers.kinds.systems.tools import AddToolSystem, Call
from mtfarm.workers.tool_code import code_digest

TOOLS = """
import mtfarm

def sign(lines):
    return (line + "{mark}" for line in lines)

function = mtfarm.Tool(sign)
command = mtfarm.Tool(["sed", "s/$/{mark}/"])
script = mtfarm.Tool(["sh", {script!r}])
steady = mtfarm.Tool(["cat"])
"""
NAMES = "function", "command", "script", "steady"

CLIENT = f"""
import json, sys, mtfarm

with mtfarm.connect(sys.argv[1]) as farm:
    text = farm.add_text(sys.argv[2], lang="en")
    made = [farm.run_tool(name, text) for name in {NAMES}]
    made.append(farm.translate(farm.tool_system("command", langs=("en", "de")), text))
    print(json.dumps([[handle.lines()[0], handle.id] for handle in made]))
"""


def install(folder, mark):
    """Write a package of tools that add `mark` to each line."""
    (metadata := folder / "marks-1.dist-info").mkdir(parents=True, exist_ok=True)
    (script := folder / "mark.sh").write_text(f"sed 's/$/{mark}/'\n")
    (folder / "mark_tools.py").write_text(TOOLS.format(mark=mark, script=str(script)))
    (metadata / "METADATA").write_text("Metadata-Version: 2.1\nName: marks\nVersion: 1\n")
    entries = "".join(f"{name} = mark_tools:{name}\n" for name in NAMES)
    (metadata / "entry_points.txt").write_text(f"[{tools.GROUP}]\n{entries}")


@pytest.fixture
def installed(tmp_path, monkeypatch):
    """The folder of that package, which this process and those that it starts can import."""
    install(folder := tmp_path / "package", "!")
    monkeypatch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
    monkeypatch.syspath_prepend(folder)
    caches = tools.installed, tools.digests
    for cached in caches:
        cached.cache_clear()
    yield folder
    for cached in caches:
        cached.cache_clear()
    sys.modules.pop("mark_tools", None)


def test_an_edited_function_command_or_script_runs_again_and_no_other(installed, tmp_path, write):
    def results():
        command = sys.executable, "-c", CLIENT, tmp_path / "home", write("text", "a\n")
        return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)

    before = results()
    install(installed, "??")
    after = results()
    assert [line for line, _ in before] == ["a!", "a!", "a!", "a", "a!"]
    assert [line for line, _ in after] == ["a??", "a??", "a??", "a", "a??"]
    assert before[3] == after[3]


def test_an_edit_under_a_running_program_is_refused_by_client_and_runner(installed, farm, write):
    text = farm.add_text(write("text", "a\n"), lang="en")
    system = farm.tool_system("script", langs=("en", "de"))
    assert farm.run_tool("script", text).lines() == ["a!"]
    install(installed, "??")
    with pytest.raises(mtfarm.InputError, match="script has changed"):
        farm.run_tool("script", text)
    with pytest.raises(mtfarm.JobFailed, match="script has changed"):
        farm.translate(system, text).wait()


def test_a_loaded_system_runs_the_tool_that_is_installed_here(installed, farm):
    translator = farm.tool_system("function", langs=("en", "de")).load()
    assert translator.translate(["a", " ", "b"]) == ["a!", " ", "b!"]
    job = AddToolSystem(Call("absent", 1, "cpu", {}, "earlier"), ("en", "de"), False)
    with pytest.raises(mtfarm.InputError, match="tool absent is not installed here"):
        mtfarm.System._ask(farm._session, job, "old").load()


def test_a_home_refuses_a_system_whose_code_it_no_longer_has(installed, farm):
    job = AddToolSystem(Call("command", 1, "cpu", {}, "earlier"), ("en", "de"), False)
    with pytest.raises(mtfarm.InputError, match="call run_tool or tool_system again"):
        farm.translate(mtfarm.System._ask(farm._session, job, "old"), ["a"]).wait(120)


def test_the_digest_does_not_depend_on_where_a_script_is_installed(tmp_path):
    def digest(folder, body):
        (script := tmp_path / folder / "run").parent.mkdir()
        script.write_text(f"#!/{folder}/bin/python\n{body}")
        script.chmod(0o755)
        return code_digest([str(script), "--fast"], "tools")

    assert digest("opt", "pass") == digest("home", "pass") != digest("other", "exit()")


def test_a_system_of_0_1_0_keeps_its_id_and_translates_with_a_warning(installed, farm):
    job = AddToolSystem(Call("command", 1, "cpu", {}), ("en", "de"), False)
    assert job.id == "a741c40fd64df83afcbe2cb1"
    system = mtfarm.System._ask(farm._session, job, "old")
    with pytest.warns(UserWarning, match="does not record the code of the tool command"):
        assert farm.translate(system, ["a"]).lines() == ["a!"]


def test_workers_with_different_code_never_share_a_translation(cluster, tmp_path):
    for mark in "!?":
        install(folder := tmp_path / str(ord(mark)), mark)
        with pytest.MonkeyPatch.context() as patch:
            patch.setenv("PYTHONPATH", str(folder), prepend=os.pathsep)
            cluster.worker("cpu", slots=1)
    with mtfarm.connect() as farm:
        with pytest.warns(UserWarning, match="workers have different code for the tool function"):
            system = farm.tool_system("function", langs=("en", "de"))
        lines = farm.translate(system, [str(n) for n in range(3000)]).lines()
    assert len({line[-1] for line in lines}) == 1
    assert len(cluster.query("SELECT DISTINCT worker FROM jobs WHERE kind = 'tool_shard'")) == 1
