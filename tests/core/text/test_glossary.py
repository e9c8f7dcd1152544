import pytest

from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.engine import Carries, Hypothesis
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.pipeline import translate_lines
from mtfarm.core.translate.term_places import missing

FORM = Convention("en", "es")
TERMS = [
    ("file", "archivo"),
    ("file", "fichero"),
    ("file system", "sistema de archivos"),
    ("system call table", "tabla de llamadas"),
    ("IT", "TI"),
    ("phone", "iPhone"),
    ("Python 3", "Pitón 3"),
    ("C++", "C más más"),
    ("文件", "documento"),
    ("", "nada"),
]


@pytest.mark.parametrize(
    ("line", "targets"),
    [
        ("a file, not filing, a filer or a profile", ["archivo"]),
        ("files on file systems", ["archivos", "sistemas de archivos"]),
        ("the Files menu and the FILES object", ["Archivos", "ARCHIVOS"]),
        ("its ITS", []),
        ("the file  system", ["sistema de archivos"]),
        ("the file system call table", ["archivo", "tabla de llamadas"]),
        ("Open the File menu on a Phone", ["Archivo", "iPhone"]),
        ("File it with IT", ["archivo", "TI"]),
        ("the FILE object", ["ARCHIVO"]),
        ("see `file` and http://x.org/file", []),
        ("edit file.json in /etc/file or a/file/b", []),
        ("a file/phone", ["archivo", "iPhone"]),
        ("Python 2 or Python 3 in C++", ["Pitón 3", "C más más"]),
        ("打开文件吧", ["documento"]),
    ],
)
def test_terms_match_whole_words_longest_first_and_follow_capitals(line, targets):
    assert [term.targets[0] for term in Glossary(TERMS, FORM).in_line(line)] == targets


def test_any_target_will_do_but_each_occurrence_needs_its_own():
    terms = Glossary(TERMS, FORM).in_line("a file and a file")
    assert not missing("un Fichero y un archivo", terms)
    assert not missing("un archivo y dos archivos", terms)
    assert len(missing("un archivo y un archivador", terms)) == 1


class Stubborn:
    """Copies its source, and cannot be constrained."""

    carries = Carries.EVERYTHING

    def fits(self, sentence):
        return True

    def translate(self, sentences, nbest, pairs):
        return [
            [Hypothesis(s, 0.0, {}, [(n, n) for n in range(len(s.split()))])] for s in sentences
        ]

    def constrain(self, *_):
        return []


@pytest.mark.parametrize(
    ("line", "expected"),
    [
        ("File not found (%s).", "Archivo not found (%s)."),
        ("The <b>file system</b> is full.", "The <b>sistema de archivos</b> is full."),
        ("DELETE THE FILE NOW", "DELETE THE ARCHIVO NOW"),
    ],
)
def test_the_last_resort_replaces_the_linked_words(line, expected):
    (found,) = translate_lines(Stubborn(), [line], FORM, 1, Glossary(TERMS, FORM))
    assert found.hypotheses[0].text == expected


@pytest.mark.parametrize(
    ("carries", "asked"),
    [
        (Carries.PLACEHOLDERS, "copy \ufdd0 to \ufdd1"),
        (Carries.NOTHING, "copy sistema de archivos to X1"),
    ],
)
def test_a_neural_engine_is_asked_again_with_the_term_in_its_source(carries, asked):
    class Neural(Stubborn):
        def translate(self, sentences, nbest, pairs):
            self.last = sentences
            return super().translate(sentences, nbest, pairs)

    (engine := Neural()).carries = carries
    (found,) = translate_lines(
        engine, ["<i>copy</i> file system to %s"], FORM, 1, Glossary(TERMS, FORM)
    )
    assert list(engine.last) == [asked]
    assert found.hypotheses[0].text == "<i>copy</i> sistema de archivos to %s"


def test_the_last_resort_keeps_the_rest_of_a_text_without_spaces():
    (found,) = translate_lines(Stubborn(), ["请保存文件吧"], FORM, 1, Glossary(TERMS, FORM))
    assert found.hypotheses[0].text == "请保存documento文件吧"
