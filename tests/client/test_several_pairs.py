"""One system with several language pairs, trained on a project's catalogues."""

import sys

import pytest
from toy_text import ENGLISH, GERMAN, pairs

import mtfarm
from mtfarm import InputError, cli
from mtfarm.core.auto.budget import AutoSettings, Budget, Capacity
from mtfarm.core.auto.choice import SCORED_BEFORE
from mtfarm.core.text.language_pairs import choose_pair

pytestmark = pytest.mark.filterwarnings("ignore:.*(estimate the discounts|too few for good)")

DUTCH = ["rood", "blauw", "hond", "kat", "huis", "boom", "klein", "oud", "vogel", "vis"]
SWEDISH = ["röd", "blå", "hund", "katt", "hus", "träd", "liten", "gammal", "fågel", "fisk"]
WORDS = {"de": GERMAN, "nl": DUTCH, "sv": SWEDISH}


def rows(lang, count, seed=0):
    words = dict(zip(ENGLISH, WORDS[lang], strict=True))
    sources = dict.fromkeys(source for _, source in pairs(count, seed))
    return [(source, " ".join(map(words.get, source.split()))) for source in sources]


def catalogue(tree, lang, entries):
    (folder := tree / lang / "LC_MESSAGES").mkdir(parents=True)
    header = f'msgid ""\nmsgstr "Content-Type: text/plain; charset=UTF-8\\nLanguage: {lang}\\n"\n'
    body = "".join(f'\nmsgid "{source}"\nmsgstr "{target}"\n' for source, target in entries)
    (folder / "app.po").write_text(header + body)


@pytest.fixture
def command(warm, tmp_path, monkeypatch, capsys):
    """Runs a command in this process, so that it uses the warm farm's runners."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(cli.gc, "set_threshold", lambda _: None)
    monkeypatch.setattr(cli.warnings, "formatwarning", cli.warnings.formatwarning)
    warm._session._nudge()

    def command(line, code=0):
        home = warm._session.settings.home
        monkeypatch.setattr(sys, "argv", ["mtfarm", *line.split(), "--home", str(home)])
        with pytest.raises(SystemExit) as ended:
            cli.main()
        said = "".join(capsys.readouterr())
        assert ended.value.code == code, said
        return said

    return command


def test_a_project_is_trained_and_used_under_one_name(warm, command, tmp_path, write):
    catalogue(tmp_path / "one", "de", rows("de", 120))
    catalogue(tmp_path / "one", "nl", rows("nl", 60))
    catalogue(tmp_path / "one", "sv", rows("sv", 60))
    catalogue(tmp_path / "two", "nl", rows("nl", 60, seed=1))
    # Swedish fails, since all its pairs are in its dev set.
    catalogue(tmp_path / "dev", "sv", rows("sv", 60))
    train = "train one two --engine phrase --name toys --langs en"
    said = command(f"{train} de,sv,nl --dev dev --report r.html", code=1)
    assert "none is left to train on" in said
    assert "toys lacks sv" in said
    assert "mtfarm translate toys one --in-place" in said
    assert SCORED_BEFORE in said
    assert SCORED_BEFORE in (tmp_path / "r.html").read_text()
    assert 'href="r.en-nl.html"' in (tmp_path / "r.html").read_text()
    assert "Chose phrase" in (tmp_path / "r.en-nl.html").read_text()

    system = warm.get("toys")
    assert system.pairs == [("en", "de"), ("en", "nl")]
    assert all(row["taken_back"] for row in system.stats["pairs"])
    assert system.id in command(f"{train} de,nl")
    dutch = system.pair("EN", "nl_BE")
    assert (dutch.pairs, dutch.pair("en", "nl")) == ([("en", "nl")], dutch)
    assert warm.get("toys:nl").id == warm.get("toys:en-nl").id == dutch.id
    assert warm.evaluate(system, warm.get(dutch.stats["test"])).rows()[0]["bleu"] > 80
    assert [row["name"] for row in warm.list(kind="system", lang="nl")].count("toys") == 1
    assert "en→de,nl system" in command("show toys")
    assert {tuple(row["langs"]) for row in warm.show(system)["scores"]} == set(system.pairs)
    for refused in lambda: system.langs, system.load, lambda: warm.translate(system, ["dog"]):
        with pytest.raises(InputError, match=r'\.pair\("en", "de"\)'):
            refused()
    with pytest.raises(InputError, match=r"does not translate en→sv\. It has en→de, en→nl"):
        system.pair("en", "sv")

    guided = system.with_options(glossary=write("terms.csv", "en,fr,nl\ndog,chien,keffer\n"))
    assert guided.pair("en", "de").id == system.pair("en", "de").id
    with pytest.raises(InputError, match="does not say which language"):
        system.with_options(glossary=write("bare.csv", "dog,keffer\n"))
    guided.with_options(beam=7).save(folder := tmp_path / "saved")
    assert mtfarm.load(folder, langs=("en", "nl")).translate(["red dog"]) == ["rood keffer"]
    back = warm.import_model(folder)
    assert [back.pair(*pair)._result["search"]["beam"] for pair in back.pairs] == [7, 7]
    assert warm.translate(back.pair("en", "de"), ["red dog"]).lines() == ["rot hund"]


def test_targets_with_too_little_are_named_before_any_training(warm, command, tmp_path):
    catalogue(tmp_path / "few", "de", rows("de", 60))
    catalogue(tmp_path / "few", "nl", rows("nl", 5))
    catalogue(tmp_path / "few", "sv", [(source, "") for source, _ in rows("sv", 60)])
    catalogue(tmp_path / "few", "en_GB", [(source, f"{source}!") for source, _ in rows("sv", 60)])
    train = "train few --name few --langs en"
    assert "from en into sv or ja in few" in command(f"{train} de,sv,ja", code=2)
    assert "en→nl has 5 pairs" in command(f"{train} de,nl", code=2)
    catalogue(tmp_path / "copy", "nl", [(source, source) for source, _ in rows("nl", 60)])
    assert " clean pairs. Each" in command("train few copy --langs en de,nl --name few", code=2)
    assert "few" not in [row["name"] for row in warm.names()]


def test_each_target_takes_its_own_files(command, write):
    for lang in "de", "nl":
        write(f"{lang}.tsv", "".join(f"{s}\t{t}\n" for s, t in [("en", lang), *rows(lang, 25)]))
    write("film.en.srt", "1\n00:00:01,000 --> 00:00:02,000\nA red dog.\n")
    write("film.nl.srt", "1\n00:00:01,000 --> 00:00:02,000\nEen rode hond.\n")
    said = command(
        "train de.tsv film.en.srt film.nl.srt nl.tsv --langs en de,nl --minutes=9 --plan"
    )
    size = len(rows("de", 25))
    assert f"en→de: {size} pairs" in said
    assert f"en→nl: {size + 1} pairs" in said
    assert said.count("1/2 of") == 2


@pytest.mark.parametrize(
    ("code", "found"),
    [("pt_BR", "pt-BR"), ("pt-AO", "pt"), ("zh_TW", "zh-Hant"), ("sr@latin", "sr-Latn")],
)
def test_a_code_finds_its_own_region_or_else_its_language(code, found):
    targets = "pt-BR", "pt", "zh-Hans", "zh-Hant", "sr", "sr-Latn"
    assert choose_pair([("en", own) for own in targets], "en-US", code, "it") == ("en", found)


@pytest.mark.parametrize(("gpus", "devices"), [(0, 1), (1, 1), (2, 2), (8, 4)])
def test_the_networks_of_all_targets_fit_the_minutes(gpus, devices):
    plan = Budget(20_000, 200_000, AutoSettings(120), Capacity(8, gpus, 8), False, 4).plan()
    minutes = sum(plan.models.values()) if gpus < 8 else plan.models["neural"]
    assert 90 < 4 * minutes / devices <= 120
