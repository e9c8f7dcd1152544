"""`list`, `show`, a saved system's recipe, and the manual's SQL."""

import json
import re
import shutil
import sqlite3
from contextlib import closing
from datetime import date, timedelta
from pathlib import Path

import pytest
from toy_text import write_corpus

import mtfarm

pytestmark = pytest.mark.filterwarnings("ignore:.*discounts")


@pytest.fixture(scope="module")
def lab(tmp_path_factory):
    """Ana's phrase-based system, scored on two test sets, and Ben's Brazilian text."""
    folder = tmp_path_factory.mktemp("lab")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LOGNAME", "ben")
        (folder / "notícias.txt").write_text("Bom dia.\n")
        with mtfarm.connect(folder / "home", project="news") as farm:
            farm.add_text(folder / "notícias.txt", lang="pt-BR", name="lines")
        patch.setenv("LOGNAME", "ana")
        with mtfarm.connect(folder / "home") as farm:
            for seed, (name, pairs) in enumerate({"train": 200, "easy": 10, "hard": 20}.items()):
                files = write_corpus(folder, pairs, seed)
                files = [f.rename(folder / f"{name}.{s}") for f, s in zip(files, "ab", strict=True)]
                farm.add_corpus(*files, langs=("de", "en"), name=name)
            system = farm.train_phrase(farm.get("train"), max_phrase_length=3, name="phrase")
            for name in ("easy", "hard"):
                farm.evaluate(system, farm.get(name), metrics="bleu", name=f"on {name}").wait()
            yield farm


def labels(rows):
    return sorted(row.get("corpus") or row["name"] for row in rows)


def test_results_are_found_by_kind_language_owner_and_date(lab):
    corpora, today = ["easy", "hard", "train"], date.fromisoformat(lab.list()[-1]["date"][:10])
    assert labels(lab.list(kind="corpus")) == corpora
    assert labels(lab.list(kind=["model", "score"])) == ["easy", "hard", "phrase"]
    for search in ({"lang": "pt"}, {"lang": "pt_br"}, {"owner": "ben"}, {"owner": "news"}):
        assert labels(lab.list(**search)) == ["news/lines"]
    assert labels(lab.list(kind="corpus", lang="en", langs=("de", "en"), until=today)) == corpora
    for search in ({"lang": "pt-PT"}, {"langs": ("en", "de")}, {"since": today + timedelta(1)}):
        assert lab.list(**search) == []
    (model,) = lab.list(kind="system")
    assert model in lab.list(since=model["date"], until=model["date"])
    for search in ({"kind": "modle"}, {"since": "last week"}, {"lang": "German?"}):
        with pytest.raises(mtfarm.InputError):
            lab.list(**search)


def test_show_tells_what_made_a_result(lab):
    shown = lab.show("phrase")
    assert (shown["owner"], shown["langs"], shown["status"]) == ("ana", ["de", "en"], "done")
    assert shown["settings"]["max_phrase_length"] == 3
    assert shown["files"] == ["train.a", "train.b"]
    assert {(row["role"], row["name"]) for row in shown["inputs"]} == {
        *[("corpus", "train"), ("lms", None), ("alignment", None)]
    }
    assert {row["corpus"]: row["score"] for row in shown["scores"]} == {
        name: lab.get(f"on {name}").rows()[0]["bleu"] for name in ("easy", "hard")
    }
    ran = sum(step["seconds"] or 0 for step in lab.get("phrase").lineage())
    assert 0 < shown["machine_seconds"]["cpu"] < shown["total_machine_seconds"]["cpu"] < ran + 1
    assert lab.show(lab.get("phrase")) == shown


def test_the_commands_print_what_the_calls_return(lab, run):
    home = ("--home", lab._session.settings.home)
    assert json.loads(run("list", "--json", *home).stdout) == lab.list()
    assert json.loads(run("show", "phrase", "--json", *home).stdout) == lab.show("phrase")
    listed = run("list", *home).stdout
    assert re.findall(r"Scores on (\w+)", listed) == ["easy", "hard"]
    assert re.search(r"news/lines +text +pt-BR +1 +ben for news", listed)
    assert re.search(r"source files +notícias.txt", run("show", "lines", *home).stdout)


def test_a_saved_system_carries_its_recipe_and_no_login_or_folder(lab, farm, tmp_path):
    lab.get("phrase").save(tmp_path / "saved")
    recipe = farm.show(imported := farm.import_model(tmp_path / "saved"))["recipe"]
    assert [step["files"] for step in recipe["steps"] if step["files"]] == [["train.a", "train.b"]]
    assert recipe["steps"][-1]["settings"]["max_phrase_length"] == 3
    assert [score["files"][0] for score in recipe["scores"]] == ["easy.a", "hard.a"]
    assert not re.search(r"\bana\b|/", json.dumps(recipe))
    imported.save(tmp_path / "second")
    second = farm.show(farm.import_model(tmp_path / "second", name="second"))
    assert recipe in (second["recipe"], second["recipe"]["steps"][-1].get("recipe"))


def test_the_manuals_sql_ranks_scores_within_a_test_set(lab, tmp_path):
    page = (Path(__file__).parents[2] / "docs/catalogue.md").read_text()
    (query,) = re.findall(r"(?s)```sql\n(.*?)```", page)
    copy = shutil.copy(lab._session.settings.home / "mtfarm.db", tmp_path)
    with closing(sqlite3.connect(copy)) as database:
        rows = database.execute(query).fetchall()
    assert sorted((row[0], row[2]) for row in rows) == [("easy", 1), ("hard", 1)]
