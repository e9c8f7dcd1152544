"""Every public way to save goes through the one writer, and no save loses a person's file."""

import warnings
from types import SimpleNamespace

import pytest
from toy_text import write_corpus

import mtfarm
from mtfarm import InputError
from mtfarm.files.outputs import Saving

pytestmark = pytest.mark.filterwarnings("error:.*is kept as")

LANGS = {"langs": ("de", "en")}
MOSES = "moses.ini", "phrase-table.gz", "reordering-table.gz", "lm0.arpa.gz"

#: For each public method that saves, the files of a call, and that call.
SAVES = {
    "Text.save": (["a.gz"], lambda it: it.dev.source.save("a.gz")),
    "Corpus.save": (["a", "b"], lambda it: it.dev.save("a", "b")),
    "Corpus.save TMX": (["a.tmx"], lambda it: it.dev.save("a.tmx")),
    "Corpus.save_dropped": (["a"], lambda it: it.farm.clean(it.dev).save_dropped("a")),
    "Corpus.save_matches": (["a"], lambda it: it.paired.save_matches("a")),
    "Translation.save": (["a"], lambda it: it.translation.save("a")),
    "Translation.save folder": (["a.po", "b.txt"], lambda it: it.documents.save(".")),
    "Translation.save_nbest": (["a"], lambda it: it.translation.save_nbest("a")),
    "Review.save": (["a"], lambda it: it.translation.review.save("a")),
    "Alignment.save": (["a", "b", "c"], lambda it: it.links.save("a", "b", "c")),
    "Alignment.save_dictionary": (["a"], lambda it: it.links.save_dictionary("a")),
    "Alignment.save_drawing": (["a.svg"], lambda it: it.links.save_drawing(1, "a.svg")),
    "LanguageModel.save": (["a"], lambda it: it.phrase.lms[0].save("a")),
    "Evaluation.save": (["a.tex"], lambda it: it.farm.evaluate(it.phrase, it.dev).save("a.tex")),
    "System.save": (MOSES, lambda it: it.phrase.save(".", format="moses")),
    "System.save_lattice": (["a", "a.syms"], lambda it: it.phrase.save_lattice("hund", "a")),
    "System.save_tree": (["a"], lambda it: it.farm.train_hiero(it.dev).save_tree("hund", "a")),
    "System.save_network": (["a"], lambda it: it.combined().save_network("hund", "a")),
    "System.save_report": (["a.html"], lambda it: it.best().save_report("a.html")),
}


@pytest.fixture(scope="module")
def it(warm, tmp_path_factory):
    """Something of each kind that can be saved."""
    folder = tmp_path_factory.mktemp("inputs")
    train = warm.add_corpus(*write_corpus(folder, 400), **LANGS)
    dev = warm.add_corpus(*(sides := write_corpus(folder, 20, 1)), **LANGS)
    (site := folder / "site").mkdir()
    (site / "a.po").write_text('msgid "rot hund"\nmsgstr ""\n')
    (site / "b.txt").write_text("alt haus\n")
    with warnings.catch_warnings(action="ignore", category=UserWarning):  # The text is a toy's.
        phrase = warm.train_phrase(train).wait()
    return SimpleNamespace(
        farm=warm,
        dev=dev,
        phrase=phrase,
        links=warm.align(train),
        paired=warm.align_sentences(*sides, split=False, **LANGS),
        translation=warm.translate(phrase, ["rot hund"]),
        documents=warm.translate(phrase, site),
        combined=lambda: warm.combine([phrase, phrase.with_options(beam=2)], dev, iterations=2),
        best=lambda: warm.train(train, dev=dev, test=dev, engines="phrase"),
    )


@pytest.fixture(autouse=True)
def in_own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def held(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_every_public_method_that_saves_is_listed():
    public = [getattr(mtfarm, name) for name in mtfarm.__all__]
    found = {
        getattr(kind, name).__qualname__
        for kind in public
        for name in dir(kind)
        if name.startswith(("save", "write", "export", "dump"))
    }
    assert found == {name.split()[0] for name in SAVES}


@pytest.mark.parametrize("method", SAVES)
def test_it_changes_all_its_files_in_one_step_and_keeps_the_old_ones(
    it, write, tmp_path, monkeypatch, method
):
    def deliver(self, real=Saving.deliver):
        seen.append(held(tmp_path))
        real(self)

    (names, save), seen = SAVES[method], []
    before = {name: write(name, f"My {name}").read_bytes() for name in names}
    monkeypatch.setattr(Saving, "deliver", deliver)
    with warnings.catch_warnings(record=True, action="always") as told:
        save(it)
    assert seen == [before]
    assert sum("is kept as" in str(warning.message) for warning in told) == len(names)
    after = held(tmp_path)
    assert {name: after.pop(f"{name}.1.bak") for name in names} == before
    assert after.keys() == before.keys() and not set(after.values()) & {b"", *before.values()}
    assert len(list(tmp_path.iterdir())) == 2 * len(names)


def test_a_refused_moses_export_leaves_the_folder_whole(it, write, tmp_path):
    before = {name: write(name, f"My {name}").read_bytes() for name in MOSES[:2]}
    (tmp_path / "reordering-table.gz").mkdir()
    with (
        pytest.raises(InputError, match="gz is a folder"),
        warnings.catch_warnings(action="ignore"),
    ):
        it.phrase.save(".", format="moses")
    assert held(tmp_path) == before


def test_an_output_that_anyone_has_read_is_an_input(it, tmp_path):
    it.translation.save("out")
    it.dev.target.save("out")
    with mtfarm.connect(it.farm._session.settings.home) as colleague:
        lines = colleague.add_text("out", lang="en").lines()
    with pytest.warns(UserWarning, match="out was an input .* kept as out.1.bak"):
        it.translation.save("out")
    assert (tmp_path / "out.1.bak").read_text().splitlines() == lines


@pytest.mark.parametrize(
    ("name", "read"),
    [
        ("out", lambda it: it.farm.translate(it.phrase, "out")),
        ("out.html", lambda it: it.farm.translate(it.phrase, "out.html")),
        ("out", lambda it: it.farm.train_lm(it.dev.source, vocabulary="out")),
    ],
)
def test_every_way_to_read_an_output_makes_it_an_input(it, write, name, read):
    it.farm.add_text(write("words", "hund"), lang="de").save(name)
    read(it).wait()
    with pytest.warns(UserWarning, match=f"kept as {name}.1.bak"):
        it.translation.save(name)


@pytest.mark.filterwarnings("ignore:.*trained on raw text")
def test_an_imported_moses_folder_is_an_input(it):
    it.phrase.save(".", format="moses")
    it.farm.import_moses("moses.ini", **LANGS).wait()
    with pytest.warns(UserWarning, match="was an input") as told:
        for name in MOSES:
            it.translation.save(name)
    assert len(told) == len(MOSES)


def test_overwrite_keeps_an_input_that_mtfarm_wrote(it, tmp_path):
    it.dev.save("de", "en")
    before, part = held(tmp_path), it.farm.add_corpus("de", "en", **LANGS).split(5)[1]
    with pytest.warns(UserWarning, match="was an input"):
        part.save("de", "en", overwrite=True)
    part.save("de", "en", overwrite=True)
    backups = {name: content for name, content in held(tmp_path).items() if "bak" in name}
    assert backups == {f"{name}.1.bak": content for name, content in before.items()}


def test_a_stream_gets_the_format_that_needs_no_suffix(it, capfd, tmp_path):
    it.dev.save("-")
    assert capfd.readouterr().out.count("</tu>") == 20
    it.farm.evaluate(it.phrase, it.dev).save("/dev/stdout")
    assert capfd.readouterr().out.lower().startswith("<!doctype html>")
    it.phrase.save_lattice("hund", "-")
    assert "\tdog\t" in capfd.readouterr().out
    for several in it.documents, it.phrase:
        with pytest.raises(InputError, match="cannot hold several files"):
            several.save("-")
    assert not list(tmp_path.iterdir())
