"""What a corpus shows about numbers reaches its systems, and those that are made from them."""

import json

import pytest
import toy_text

import mtfarm
from mtfarm.core.systems import system_of


@pytest.mark.filterwarnings("ignore:.*too small or too repetitive")
def test_habits_are_recorded_inherited_and_saved(trained, write, tmp_path):
    def corpus(name, source, target):
        pairs = list(enumerate(toy_text.pairs(60), 10))
        files = [
            write(f"{name}.{side}", "".join(f"{form.format(n)} {p[side]}\n" for n, p in pairs))
            for side, form in enumerate([source, target])
        ]
        return trained.add_corpus(*files, langs=("de", "en"))

    def signs(system):
        rules = system_of(system._result).rules
        return rules.decimal_sign, rules.group_sign

    decimals, groups = corpus("a", "{},5", "{},5"), corpus("b", "{}.000", "{} 000")
    dev = trained.get("dev")
    phrase = trained.train_phrase(groups)
    parent = trained.train_nmt(decimals, dev, init=trained.get("toy"), updates=1)
    child = trained.train_nmt(groups, dev, init=parent, updates=1)
    ensemble = trained.ensemble([child, parent])
    assert signs(phrase) == (None, "\xa0")
    assert signs(parent) == (",", None)
    assert signs(child) == signs(ensemble) == (",", "\xa0")

    phrase.save(folder := tmp_path / "saved")
    assert json.loads((folder / "system.json").read_text())["system"]["text"]["group_sign"]
    assert "7\xa0250.5" in mtfarm.load(folder).translate(["7.250,5 hund"])[0]
