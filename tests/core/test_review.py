import pytest

from mtfarm.core.text.convention import Convention
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.review import faults

FORM = Convention("en", "de")


@pytest.mark.parametrize(
    ("source", "target", "kinds"),
    [
        ("It costs 1,500.50 euros.", "Es kostet 1.500,50 Euro.", []),
        ("2 men are here.", "Zwei Männer sind hier.", []),
        ("It costs 1500 euros.", "Es kostet 150 Euro.", ["number"]),
        ("I have 3 of them.", "Ich habe 4 davon.", ["number"]),
        ("Hello, {name}!", "Hallo, {Name}!", ["placeholder"]),
        ("Copied %s to %s", "Nach %2$s kam %1$s", []),
        ("Copied %s to %d", "Nach %d kam %s", ["placeholder"]),
        ("Use --to=NAME now", "Nimm jetzt --to=WERT", []),
        ("Use --backup now", "Nimm jetzt --sichern", ["placeholder"]),
        ("Open the file.", "Öffne das Dokument.", ["term"]),
        ("He walks home now.", "Er geht geht nach Hause.", ["repetition"]),
        ("It is very very good.", "Es ist sehr sehr gut.", []),
        ("He walks home through the park with his old dog.", "Er geht.", ["length"]),
        ("He walks home through the park.", "He walks home through the park.", ["untranslated"]),
    ],
)
def test_faults(source, target, kinds):
    glossary = Glossary([("file", "Datei")], FORM)
    assert [kind for kind, _ in faults(source, target, 1.1, FORM, glossary)] == kinds
