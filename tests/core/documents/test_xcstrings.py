"""Xcode's string catalogues."""

import json
import re

import pytest

from mtfarm.core.documents.apps import xcstrings
from mtfarm.core.documents.files import File
from mtfarm.core.documents.formats import open_document
from mtfarm.core.documents.pairs.units import form_context
from mtfarm.core.errors import InputError


def catalogue(strings, language="en"):
    """Write the file as Xcode does."""
    top = {"sourceLanguage": language, "strings": strings, "version": "1.0"}
    text = json.dumps(top, ensure_ascii=False, indent=2, separators=(",", " : "), sort_keys=True)
    return re.sub(r"(?m)^( *)(.*)\{\}(,?)$", r"\1\2{\n\n\1}\3", text)


def string(**localizations):
    return {"localizations": {code.replace("_", "-"): own for code, own in localizations.items()}}


def unit(text, state="translated"):
    return {"stringUnit": {"state": state, "value": text}}


def draft(text):
    return unit(text, "needs_review")


def varied(kind="plural", **forms):
    return {"variations": {kind: forms}}


def shout(line):
    pattern = r"\{\{.*?\}\}|\$\{\w+\}|%#@\w+@|%[\w$()]+|(\w+)"
    return re.sub(pattern, lambda m: m[0].upper() if m[1] else m[0], line)


def opened(text, lang="de", existing=None, **options):
    data, existing = text.encode(), existing and existing.encode()
    return open_document("a", data, "xcstrings", ("en", lang), None, existing=existing, **options)


def translated(text, lang="de", answer=shout, existing=None):
    document = opened(text, lang, existing)
    return document.render(list(map(answer, document.lines))).decode()


def test_drafts_are_added_as_xcode_would_write_them():
    kept = {
        "": {},
        "Brand": {"shouldTranslate": False},
        "Gone": {"extractionState": "stale"},
        "Open": string(de=draft("Öffn")),
        "menu.title": {},
    }
    source = {
        "Hello, %@": {},
        "Quit": {"comment": "A verb"} | string(de=unit("Quit", "new")),
        "save": string(be=unit("Захаваць"), en=unit('Say "yes"'), fr=unit("Oui")),
        "Undo": string(de=unit("")),
    }
    expected = {
        "Hello, %@": string(de=draft("HELLO, %@")),
        "Quit": {"comment": "A verb"} | string(de=draft("QUIT")),
        "save": string(**source["save"]["localizations"], de=draft('SAY "YES"')),
        "Undo": string(de=draft("UNDO")),
    }
    output = translated(catalogue(kept | source))
    assert output == catalogue(kept | expected)
    assert opened(output).lines == []


def test_variations_and_substitutions_get_the_targets_categories():
    def frame(make, text, **forms):
        files = {"argNum": 2, "formatSpecifier": "lld"}
        files |= varied(**{name: make(own) for name, own in forms.items()})
        return make(text) | {"substitutions": {"all.files": files}}

    english = frame(unit, "%1$@ has %#@all.files@", one="%arg file", other="%arg files")
    tap = varied(
        "device", mac=unit("Click"), other=varied(zero=unit("No taps"), other=unit("Taps"))
    )
    known = {"1 file": "1 plik", "2 files": "2 pliki", "5 files": "5 plików"}
    source = catalogue({"a": string(en=english), "b": string(en=tap)})
    output = translated(source, "pl", lambda line: known.get(line) or shout(line))
    forms = {"one": "%arg plik", "few": "%arg pliki", "many": "%arg plików", "other": "%arg FILES"}
    taps = varied(zero=draft("NO TAPS"), **dict.fromkeys(forms, draft("TAPS")))
    assert output == catalogue(
        {
            "a": string(en=english, pl=frame(draft, "%1$@ HAS %#@all.files@", **forms)),
            "b": string(en=tap, pl=varied("device", mac=draft("CLICK"), other=taps)),
        }
    )


@pytest.mark.parametrize(
    ("key", "answer", "expected"),
    [
        ("^[%lld item](inflect: true)", shout, "^[%lld ITEM](inflect: true)"),
        ("%(count)lld left", shout, "%(count)lld LEFT"),
        ("100% sure", shout, "100% SURE"),
        ("Hi %@", lambda _: '"5 %" \\', '"5 %%" \\ %@'),
    ],
)
def test_a_draft_is_a_valid_format(key, answer, expected):
    output = translated(catalogue({key: {}}), answer=answer)
    assert output == catalogue({key: string(de=draft(expected))})


def test_each_phrase_of_a_shortcut_is_translated():
    def phrases(state, *values):
        return {"stringSet": {"state": state, "values": values}}

    english = phrases("new", "Run ${applicationName}", "Start ${applicationName}")
    german = phrases("needs_review", "RUN ${applicationName}", "START ${applicationName}")
    output = translated(catalogue({"Run": string(en=english)}))
    assert output == catalogue({"Run": string(en=english, de=german)})


def test_a_persons_localization_keeps_its_shape():
    english = varied(one=unit("%lld file"), other=unit("%lld files"))
    begun = varied(few=unit("", "new"), one=unit("%lld plik"))
    source = {"a": string(en=english, pl=unit("Pliki: %lld")), "%lld files": string(pl=begun)}
    filled = varied(
        one=unit("%lld plik"), **dict.fromkeys(("few", "many", "other"), draft("%lld FILES"))
    )
    assert translated(catalogue(source), "pl") == catalogue(
        source | {"%lld files": string(pl=filled)}
    )


@pytest.mark.parametrize(
    ("lang", "present", "code"),
    [("pt", "pt-BR", "pt-BR"), ("fr-CA", "fr", "fr-CA"), ("zh", "zh-Hant", "zh-Hans")],
)
def test_the_files_own_code_for_the_language_is_used(lang, present, code):
    source = catalogue({"No": {}, "Yes": string(**{present: unit("x")})})
    assert json.loads(translated(source, lang))["strings"]["No"] == string(**{code: draft("NO")})


def test_languages_are_merged_into_one_file_in_turn():
    source = catalogue({"New": {"comment": "Short"}, "Open": {}, "Save": string(fr=unit("Sauver"))})
    old = catalogue({"Open": string(de=unit("Öffnen"), pl=draft("Otwórz")), "Save": {}})
    expected = catalogue(
        {
            "New": {"comment": "Short"} | string(de=draft("NEW")),
            "Open": string(de=unit("Öffnen"), pl=draft("Otwórz")),
            "Save": string(de=draft("SAVE")),
        }
    )
    assert opened(source, existing=old).lines == ["New", "Save"]
    assert translated(source, existing=old) == expected
    new = File("new", translated(source))
    assert xcstrings.merge(new, File("old", old), ("en", "de")) == (expected.encode(), 1)
    assert xcstrings.merge(new, File("old", expected), ("en", "de")).content == expected.encode()


def test_an_exact_match_can_be_left_translated():
    document = opened(catalogue({"Open": {}, "Save": {}}), approve_matches=True)
    document.messages[0].match, document.messages[0].remembered = "Öffnen", True
    expected = {"Open": string(de=unit("Öffnen")), "Save": string(de=draft("Save"))}
    assert document.render(document.lines).decode() == catalogue(expected)


def test_finished_strings_are_pairs():
    english = varied(one=unit("%lld file", "new"), other=unit("%lld files", "new"))
    polish = varied(one=unit("%lld plik"), few=unit("%lld pliki"), many=draft("%lld plików"))
    strings = {"Open": string(pl=unit("Otwórz")), "Save": string(pl=draft("Zapisz"))}
    file = File("a", catalogue(strings | {"n": string(en=english, pl=polish)}))
    pairs = [own[1:] for own in xcstrings.read_units(file, ("en", "pl"))]
    assert pairs[:2] == [("Open", "Otwórz"), ("%lld file", "%lld plik")]
    assert not any(own in ("Zapisz", "%lld plików") for _, own in pairs)
    units = list(xcstrings.read_units(file, ("en", "pl"), memory=True))
    assert (form_context("n", "2"), "%lld files", "%lld pliki") in units
    assert next(xcstrings.read_units(file, ("pl", "en"))) == ("Open", "Otwórz", "Open")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (catalogue({"Hola": {}}, "es"), "source language es"),
        ('{"a": "b"}', "no string catalogue"),
        (catalogue({"a": {"localizations": []}}), "line 5: a string catalogue needs an object"),
        ("[" * 5000, "nesting"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        opened(text)
