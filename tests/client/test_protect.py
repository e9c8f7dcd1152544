"""`protect=`, through a farm and a loaded system."""

import pytest

import mtfarm

LINE = "rot hund katze"


def test_a_pattern_is_copied_by_every_member_and_survives_saving(trained, tmp_path):
    toy, dev = trained.get("toy"), trained.get("dev")
    assert trained.translate(toy, [LINE]).lines() == ["red dog cat"]
    combined = trained.combine([toy, toy.with_options(beam=1)], dev, method="mbr", iterations=2)
    system = combined.with_options(protect="hund").with_options(protect=[r"kat\w+"])
    (text,) = trained.translate(system, [LINE]).lines()
    assert {"hund", "katze"} <= set(text.split())
    system.save(tmp_path / "saved")
    assert mtfarm.load(tmp_path / "saved").translate([LINE]) == [text]


@pytest.mark.filterwarnings("ignore:.*fault")
def test_the_bare_model_protects_nothing_until_it_is_asked_to_again(trained):
    bare, line = trained.get("toy").with_options(protect=False), "rot hund %s"
    assert "%s" not in (translation := trained.translate(bare, [line])).lines()[0]
    assert [doubt.fault for doubt in translation.review] == [True]
    assert "%s" in trained.translate(bare.with_options(protect=True), [line]).lines()[0]


def test_an_ensemble_has_its_members_patterns(trained):
    toy = trained.get("toy")
    ensemble = trained.ensemble([toy, toy.with_options(protect="hund")])
    assert "hund" in trained.translate(ensemble, [LINE]).lines()[0].split()


def test_a_bad_pattern_is_refused_at_the_call(trained):
    with pytest.raises(mtfarm.InputError, match="not a regular expression"):
        trained.get("toy").with_options(protect=["(a"])
