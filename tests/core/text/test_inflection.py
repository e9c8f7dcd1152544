"""Inflection against the paradigms of grammars, and against words that are only derived."""

import pytest

from mtfarm.core.text.compounds import CompoundParts
from mtfarm.core.text.endings import NOUNS
from mtfarm.core.text.inflection import regular_plural, strict_inflection, wide_inflection

#: A language, a base form, its other forms and, after the bar, other words.
NOUN_FORMS = """
en file files | filing filed filer profile
en use uses | user users usage used
en entry entries | entrys
en box boxes
en index indexes indices
en man men
en woman women
en child children | childish
en new | news
en it | its
en organ organs | organize organization
de datei dateien
de hund hunde hunden hundes | hundert hündin
de mann männer männern mannes | mannschaft
de haus häuser hauses
de druck drucke drucks | drucker
de benutzer benutzern benutzers | benutzen benutzung
de garten gärten
de konto konten kontos
nl bestand bestanden
nl boom bomen
nl map mappen
es archivo archivos | archivar archivador archiva
es acción acciones
es imagen imágenes
es puerto puertos | puerta
pt botão botões
fr journal journaux | journaliste
it pagina pagine
pl strona strony stronie stronę stroną stron stronom stronami stronach | stronnik stronicować
pl plik pliku plikowi plikiem pliki plików plikom plikami plikach | plikowy
pl użytkownik użytkownika użytkownicy użytkowników | użytkowanie użyć
pl błąd błędu błędem błędzie błędy błędów | błędny
pl dokument dokumentu dokumencie dokumenty | dokumentacja
pl hasło hasła hasłem haśle
pl wartość wartości wartością wartościami
pl ustawienie ustawienia ustawieniu ustawień | ustawić
pl pole pola polu polem pól
pl wersja wersji wersję wersje
pl obrazek obrazka obrazkiem obrazków
pl tydzień tygodnia tygodnie
cs soubor souboru souborem soubory souborů souborech
ru страница страницы странице страницу страницей страниц | страничный
ru пользователь пользователя пользователей | пользоваться
uk сторінка сторінки сторінці сторінку сторінок
sv fil filen filer filerna
fi tiedosto tiedoston tiedostossa
tr dosya dosyalar dosyaları
"""
OTHER_FORMS = """
pl usunąć usuń usunięto
pl zapisać zapisz zapisano
de löschen löscht lösche | löschung
de rot rote roter rotes
de neues neue neuem neuen neuer
de reisender reisende reisenden
de rote roter roten rotes
de drucker | drucke
de druck | drucker
es eliminar elimina elimine eliminado | eliminación
es mostrar muestra
es nuevo nueva nuevos
ko 파일 파일을 파일에서
hr stranica stranicu stranice
"""


def rows(table):
    for line in table.strip().split("\n"):
        forms, _, others = line.partition("|")
        lang, base, *forms = forms.split()
        yield pytest.param(lang, base, forms, others.split(), id=f"{lang}-{base}")


def recognized(inflection, base, words):
    return [word for word in words if inflection.key(base) in inflection.keys(word)]


@pytest.mark.parametrize(("lang", "base", "forms", "others"), list(rows(NOUN_FORMS)))
def test_a_nouns_forms_are_known_and_derived_words_are_not(lang, base, forms, others):
    inflection = strict_inflection(lang)
    assert recognized(inflection, base, forms + others) == forms
    assert recognized(wide_inflection(lang), base, forms) == forms
    if lang in NOUNS:
        assert set(forms) <= set(made := inflection.forms(base))
        assert recognized(inflection, base, made) == made


@pytest.mark.parametrize(("lang", "base", "forms", "others"), list(rows(OTHER_FORMS)))
def test_a_target_may_also_be_a_verb_or_an_adjective(lang, base, forms, others):
    assert recognized(wide_inflection(lang), base, forms + others) == forms


@pytest.mark.parametrize(
    ("lang", "term", "plural"),
    [
        ("es", "sistema de archivos", "sistemas de archivos"),
        ("es-MX", "Función principal", "Funciones principales"),
        ("es", "servidor Apache", "servidores Apache"),
        ("es", "eliminar", "eliminar"),
        ("pt", "imagem", "imagens"),
        ("fr", "mot de passe", "mots de passe"),
        ("fr", "tableau", "tableaux"),
        ("de", "Datei", "Datei"),
    ],
)
def test_a_plural_is_made_only_where_it_is_regular(lang, term, plural):
    assert regular_plural(term, lang) == plural


def test_a_compound_has_its_parts_and_a_derived_word_has_none():
    parts = CompoundParts(["datei", "hund", "mann", "schule", "rad", "art"], "de")
    right = "dateiname protokolldateien benutzerdateiname hundeleine schulbus fahrräder"
    wrong = "hundert mannschaft gerade start schulung"
    found = [word for word in f"{right} {wrong}".split() if list(parts.within(word))]
    assert found == right.split()
