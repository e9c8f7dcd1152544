import re
from itertools import pairwise

import pytest

from mtfarm.core.text.line_files import read_lines
from mtfarm.core.text.masking import mask
from mtfarm.core.text.segments import split


def sentences(line, lang):
    return [piece.fill(piece.spans).strip() for piece in split(mask(line), lang)]


@pytest.mark.parametrize(
    ("lang", "text"),
    [
        ("en", "Dr. Smith arrived at 5 p.m.|She left early."),
        ("en", "The bus left at 4 p.m.|It was full."),
        ("en", "He lived in the U.S.|It was cold.|The U.S. Army came at 5 a.m. Tuesday."),
        ("en", "Bands, e.g. The Who, vs. The Kinks, asked J. A. Smith and Sen. Lee."),
        ("en", "It bothers me.|Nobody said no.|Peter left."),
        ("en", "See Fig. 3 and approx. 20 others.|30 people came.|Yahoo! Finance wrote."),
        ("en", "It closed.[4]|Later it opened."),
        ("de", "Es gibt z. B. Hunde, z. B. Die Zeit, am 3. Mai im II. Weltkrieg."),
        ("de", "Er kam 1999.|Peter wurde 3.|Dann gab es Obst usw.|Das war gut."),
        ("fr", "M. Dupont a des pommes, etc.|Il part."),
        ("es", "La Sra. Ruiz vive en EE. UU.|Ella canta."),
        ("el", "Τι κάνεις;|Ο κ. Παπάς ήρθε."),
        ("uk", "Це вул. Шевченка.|Далі парк."),
        ("bg", "Това е проф. Иванов.|Той пее."),
        ("da", "Vi så f.eks. Peter.|Han sang."),
        ("fi", "Näin esim. Pekan.|Hän lauloi."),
        ("tr", "Doç. Dr. Ali geldi.|Sonra gitti."),
        ("cs", "Přišel MUDr. Novák.|Zpíval."),
        ("ka", "ეს სახლია.|ის დიდია."),
        ("hi", "यह घर है।|वह बड़ा है।"),
        ("hy", "Սա տուն է։|Այն մեծ է։"),
        ("sw", "Dr. Juma alikuja.|Aliimba."),
    ],
)
def test_boundaries(lang, text):
    assert sentences(text.replace("|", " "), lang) == text.split("|")


@pytest.mark.parametrize(("name", "lang"), [("reference.en.gz", "en"), ("source.de.gz", "de")])
def test_real_sentences_that_are_joined_come_apart(data, name, lang):
    lines = [line.strip() for line in read_lines(data / "wmt11-systems" / name)]
    pairs = [pair for pair in pairwise(lines) if re.search(r'[.!?]["”“]?$', pair[0])]
    found = sum(
        sentences(f"{first} {second}", lang) == sentences(first, lang) + sentences(second, lang)
        for first, second in pairs
    )
    assert found > 0.992 * len(pairs)
