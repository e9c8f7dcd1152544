import numpy as np

from mtfarm.core.io.host import Host
from mtfarm.core.text.rules import TextRules
from mtfarm.core.translate import review
from mtfarm.core.translate.engine import Hypothesis
from mtfarm.core.translate.glossary import Glossary
from mtfarm.core.translate.line_check import LineCheck
from mtfarm.core.translate.review import Origins, review_rows

RULES = TextRules("en", "de")
CHECK = LineCheck(RULES, Glossary([("file", "Datei")], RULES))
SOUND = "He walks home.", "Er geht heim."


def reviewed(pairs, share=0.1, remembered=(), failed=None, cut=()):
    """The rows, worst first. The later a draft is, the less confident."""
    lines = np.arange(len(pairs))
    best = (
        Hypothesis(target, -1.0 - n, {} if n in remembered else {"lm": 0}, None, n in cut)
        for n, (_, target) in enumerate(pairs)
    )
    origins = Origins(np.isin(lines, remembered), lines < 0, lines >= 0, failed or {})
    rows = review_rows(lambda: pairs, best, origins, CHECK, share, Host())
    return sorted(rows, key=lambda row: -row.score)


def test_faults_come_first_and_then_doubts():
    odd = "He walks home through the park with his old dog.", "Er geht."
    pairs = [odd, ("Open the file.", "Öffne es."), ("Take 5", "Nimm 6"), *[SOUND] * 17]
    rows = reviewed(pairs, failed={3: "It broke."}, cut=[4])
    assert [(row.line, row.fault, *row.reasons) for row in rows] == [
        (3, True, "It was copied. It broke."),
        (4, True, "It was cut off at the model's length limit"),
        (2, True, "A number differs: 5, 6"),
        (1, True, "A term is missing: Datei"),
        (0, False, "It is oddly short"),
        (19, False, "Low confidence"),
    ]
    assert all((row.score >= 1) == row.fault and row.score > 0 for row in rows)


def test_the_share_sets_the_doubts_and_no_limit_drops_a_fault(monkeypatch):
    pairs = [("Take 5", "Nimm 6")] * 30 + [SOUND] * 10
    assert [len(reviewed(pairs, share)) for share in (0, 0.1, 1)] == [30, 34, 40]
    monkeypatch.setattr(review, "MAX_DOUBTS", 2)
    assert [row.fault for row in reviewed(pairs, 1)] == [True] * 30 + [False] * 2
    assert reviewed([]) == []


def test_faults_in_matches_leave_the_drafts_their_places():
    pairs = [("Take 5", "Nimm 6")] * 51 + [SOUND] * 19
    rows = reviewed(pairs, remembered=range(50))
    assert [row.line for row in rows] == [50, *range(50), 69, 68]
    assert rows[1].reasons == ["A number differs: 5, 6", "It is from the memory"]


def test_a_match_is_free_in_its_wording_and_may_spell_its_argument():
    pairs = [("Do not stay.", "Geh."), ("%d dog", "ein Hund"), ("See www.a.org", "Siehe www.b.org")]
    assert [row.line for row in reviewed(pairs, remembered=range(3))] == [2]
    assert sum(row.fault for row in reviewed(pairs)) == 3


def test_a_term_that_comes_often_must_be_there_as_often():
    source = "the file a.file and " * 2000
    assert [fault.kind for fault in CHECK.faults(source, "die Datei und " * 1999)] == ["term"]
    assert CHECK.faults(source, "die Datei und " * 2000) == []
