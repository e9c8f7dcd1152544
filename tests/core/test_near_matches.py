"""Finding a memory's near matches, and repairing them."""

import random

import numpy as np
import pytest
from rapidfuzz.distance import Levenshtein

from mtfarm.core.errors import InputError
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.rules import TextRules
from mtfarm.core.text.similarity import NearMatch, similarity
from mtfarm.core.translate.line_check import LineCheck
from mtfarm.core.translate.match_index import MatchIndex, check_index, write_index
from mtfarm.core.translate.match_repair import repair
from mtfarm.core.translate.memory import Memory, write_memory
from mtfarm.core.translate.near_matches import MatchFinder, repaired_line

FORM = Convention("en", "es")


def finder_of(folder, pairs, least=0.6):
    write_memory(pairs, folder)
    write_index((source for source, _ in pairs), "en", folder)
    check_index(folder)
    return MatchFinder(Memory(folder), [MatchIndex(folder)], FORM, least)


@pytest.mark.parametrize(
    ("text", "other", "expected"),
    [
        ("Delete this page now", "Delete that page now", 0.75),
        ("Delete this page", "Delete this old draft page", 0.6),
        ("Delete this page", "delete this page?", 0.99),
        ("Delete  this page", "Delete this page", 1),
        ("删除这个页面。", "删除那个页面", 0.8333),
    ],
)
def test_similarity_counts_edits_of_words(text, other, expected):
    assert similarity(text, other) == expected


def test_the_index_finds_what_brute_force_does(tmp_path):
    rng = random.Random(1)

    def words(count):
        return [f"w{int(rng.paretovariate(0.4)) % 500}" for _ in range(count)]

    sources = [words(rng.randint(2, 25)) for _ in range(2000)]
    write_index(map(" ".join, sources), "en", tmp_path)
    index, right, close = MatchIndex(tmp_path), 0, 0
    for source in sources[:100]:
        at = rng.randrange(len(source))
        line = source[:at] + words(rng.randint(1, 2)) + source[at + rng.randint(0, 2) :]
        best = round(max(Levenshtein.normalized_similarity(line, own) for own in sources), 4)
        found = max((own.similarity for own in index.search(line, 0.7)), default=0)
        assert found <= best
        close, right = close + (best >= 0.7), right + (found == best)
    assert right >= 0.98 * close > 60


def test_sentences_match_where_both_sides_have_as_many(tmp_path):
    pairs = [("Open the big red door. Then sit down.", "Abra el portón rojo. Luego siéntese.")]
    pairs += [("Close the small old window. Then leave.", "Cierre la ventanita y váyase.")]
    finder = finder_of(tmp_path, pairs)
    assert finder.matches("Wait for us here. Open the big blue door.") == [
        ("Open the big blue door.", ("Open the big red door.", "Abra el portón rojo.", 0.8))
    ]
    assert list(finder.indexes[0].sources()) == [source for source, _ in pairs]
    assert finder.best("Then sit down.").similarity == 1
    assert finder.best("Close the small old door.") is None
    ((part, match),) = finder.matches(line := "Open the big blue door. Then sit down.")
    assert (part, match.source) == (line, pairs[0][0])


def test_a_memory_without_words_has_no_matches(tmp_path):
    assert finder_of(tmp_path, [("...", "…")]).matches("Some words. ...") == []


@pytest.mark.parametrize(
    ("name", "place", "value"),
    [("postings", -1, 2**63 - 1), ("entries", (0, 1), 2), ("entries", (0, 3), 99)],
)
def test_a_damaged_index_is_refused(tmp_path, name, place, value):
    finder_of(tmp_path, [("Año de paz", "Year of peace")])
    (values := np.load(tmp_path / f"{name}.npy"))[place] = value
    np.save(tmp_path / f"{name}.npy", values)
    with pytest.raises(InputError, match=name):
        check_index(tmp_path)


# Each has the old source, its approved target and its draft, then the new source and its draft.
@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (
            "Delete the file.|Elimine el archivo.|Borre el archivo."
            "|Delete the file now.|Borre el archivo ahora.",
            "Elimine el archivo ahora.",
        ),
        (
            "Delete the file (old).|Elimine el fichero (antiguo).|Borre el archivo (viejo)."
            "|Delete the page (old).|Borre la página (viejo).",
            "Elimine la página (antiguo).",
        ),
        (
            "Then ``a b`` fails|Falla entonces ``a b``|Luego ``a b`` se rompe"
            "|Then ``c`` fails|Luego ``c`` se rompe",
            "Falla entonces ``c``",
        ),
        (
            "Removed 5 files|Usunięto 5 plików|Skasowano 5 plików"
            "|Removed 2 files|Skasowano 2 pliki",
            "Usunięto 2 pliki",
        ),
        (
            "Delete the file|请删除文件。|删掉文件。|Delete the page|删掉页面。",
            "请删除页面。",
        ),
        # The translator moved the word that has now gone.
        ("Stop it today|Ahora pare el trabajo|Pare el trabajo Ahora|Stop it|Pare el trabajo", None),
        # The line has lost its accelerator, and will get it back.
        ("&Open a file|&Abrir un fichero|Abre un archivo|Open a log|Abre un registro", None),
    ],
)
def test_only_the_difference_is_translated(texts, expected):
    old_source, approved, old_draft, source, draft = texts.split("|")
    assert repair(NearMatch(old_source, approved, 0.7), source, old_draft, draft) == expected


def test_a_merge_in_which_one_side_is_unchanged_gives_the_other():
    rng = random.Random(2)
    for _ in range(200):
        old, other = (" ".join(rng.choices("abcd", k=rng.randint(1, 9))) for _ in range(2))
        assert repair(NearMatch("x", other, 0.7), "y", old, old) == other
        assert repair(NearMatch("x", old, 0.7), "y", old, other) == other


def test_a_repair_with_a_fault_gives_way_to_the_draft():
    line, draft = "Wait for 3 more minutes", "Espera 3 minutos más"
    drafts = {line: draft, "Wait for 3 minutes": "Espera 3 minutos"}

    def repaired(approved):
        matches = [(line, NearMatch("Wait for 3 minutes", approved, 0.8))]
        return repaired_line(line, draft, matches, drafts, LineCheck(TextRules.of(FORM)))

    assert repaired("Aguarde 3 minutos") == "Aguarde 3 minutos más"
    assert repaired("Aguarde 30 minutos") == draft
