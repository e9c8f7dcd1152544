"""Plurals by CLDR category, and the pairs of two files with keys."""

import pytest

from mtfarm.core.documents.document import Document
from mtfarm.core.documents.files import File
from mtfarm.core.documents.pairs.keyed import keyed_units, missing_keys
from mtfarm.core.documents.pairs.units import form_context
from mtfarm.core.documents.plurals.groups import Plural

PAGES = Plural({"one": "%d page", "other": "%d pages"})
RUSSIAN = {"one": "%d страница", "few": "%d страницы", "many": "%d страниц", "other": "%d стр."}


@pytest.mark.parametrize(
    ("texts", "lang", "sources"),
    [
        (PAGES.texts, "ja", "other:other"),
        (PAGES.texts, "ru", "one:one few:other many:other other:other"),
        (
            {"one": "A page", "other": "%d pages"},
            "ru",
            "one:other few:other many:other other:other",
        ),
        ({"one": "A page", "other": "%d pages"}, "pl", "one:one few:other many:other other:other"),
        ({"zero": "None", **PAGES.texts}, "de", "zero:zero one:one other:other"),
        ({"zero": "None", **PAGES.texts}, "lv", "zero:other one:one other:other"),
    ],
)
def test_a_plural_gets_the_targets_categories(texts, lang, sources):
    forms = Plural(texts).forms(("en", lang))
    assert " ".join(f"{name}:{form.source}" for name, form in forms.items()) == sources


def test_each_form_is_translated_with_its_own_number():
    document = Document(File("f", ""), ("en", "ru"))
    forms = {name: PAGES.ask(document, form) for name, form in PAGES.forms(("en", "ru")).items()}
    document.close()
    known = {"1 page": "1 страница", "2 pages": "2 страницы", "5 pages": "5 страниц"}
    known["1.5 pages"] = "1,5 стр."
    document.render([known.get(line, line) for line in document.lines])
    assert {name: form() for name, form in forms.items()} == RUSSIAN


def test_a_memory_gets_every_form_and_a_corpus_those_for_1_and_5():
    sides = {"k": PAGES}, {"k": Plural(RUSSIAN)}, ("en", "ru")
    assert (form_context("k", "2"), "%d pages", "%d страницы") in keyed_units(*sides, memory=True)
    pairs = [unit[1:] for unit in keyed_units(*sides, memory=False)]
    assert pairs[:2] == [("%d page", "%d страница"), ("%d pages", "%d страниц")]
    assert ("2 pages", "2 страницы") in pairs


def test_a_source_needs_its_key_only_where_keys_translate_it_differently():
    ours = {"verb": "Open", "state": "Open", "a": "Save", "b": "Save", "new": "New"}
    theirs = {"verb": "Öffnen", "state": "Offen", "a": "Sichern", "b": "Sichern", "new": " "}
    units = list(keyed_units(ours, theirs, ("en", "de"), memory=True))
    assert [unit[0] for unit in units] == ["verb", "state", "a", "b", ""]
    assert units[-1] == ("", "Save", "Sichern")


def test_a_missing_key_follows_the_nearest_that_is_there():
    assert list(missing_keys("abcde", "db")) == [("a", None), ("c", "b"), ("e", "d")]
