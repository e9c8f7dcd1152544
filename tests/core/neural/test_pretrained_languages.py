"""Choosing a multilingual model's token for a language."""

import json

import pytest
import toy_pretrained
from transformers.models.m2m_100 import tokenization_m2m_100
from transformers.models.nllb.tokenization_nllb import FAIRSEQ_LANGUAGE_CODES as NLLB

from mtfarm.core.errors import InputError
from mtfarm.core.neural.pretrained.importing import import_pretrained
from mtfarm.core.neural.pretrained.language_codes import find_token, require_token
from mtfarm.core.neural.pretrained.pieces import SHIFT, PretrainedPieces
from mtfarm.core.text.languages import parse_language

M2M100_CODES = tokenization_m2m_100.FAIRSEQ_LANGUAGE_CODES["m2m100"]
M2M100 = [f"__{code}__" for code in M2M100_CODES]
MARIAN = ">>cmn<< >>cmn_Hans<< >>cmn_Hant<< >>zho<< >>yue<< >>por<< >>pob<< >>srp_Latn<< >>nob<<"
MADLAD = "<2CA> <2Hant> <2ca> <2de> <2en_xx_simple> <2en> <2fr_CA> <2fr> <2hi_Latn> <2hi> <2no> "
MADLAD += "<2prs> <2fa> <2sh> <2sr> <2translate> <2zh_Hant> <2zh>"
MARIAN, MADLAD = MARIAN.split(), MADLAD.split()


def test_every_code_of_nllb_and_m2m100_is_found_by_its_own_tag():
    for code in NLLB:
        tag = {"sat_Beng": "sat"}.get(code, code)
        assert find_token(parse_language(tag), NLLB) == code
    for code in M2M100_CODES:
        assert find_token(parse_language({"ns": "nso"}.get(code, code)), M2M100) == f"__{code}__"


def test_nllb_knows_each_language_of_m2m100_but_breton_and_frisian():
    tags = [parse_language({"ns": "nso"}.get(code, code)) for code in M2M100_CODES]
    assert [tag for tag in tags if not find_token(tag, NLLB)] == ["br", "fy"]
    assert len({find_token(tag, NLLB) for tag in tags} - {None}) == len(tags) - 2


@pytest.mark.parametrize(
    ("tokens", "expected"),
    [
        (NLLB, "ko=kor_Hang ps=pbt_Arab qu=quy_Latn ff=fuv_Latn no=nob_Latn nn=nno_Latn"),
        (NLLB, "fa=pes_Arab fa-AF=prs_Arab ar=arb_Arab ar-EG=arb_Arab arz=arz_Arab acm=acm_Arab"),
        (NLLB, "az=azj_Latn az-Arab=azb_Arab ku=kmr_Latn ku-Arab=ckb_Arab ms=zsm_Latn id=ind_Latn"),
        (NLLB, "zh=zho_Hans zh-TW=zho_Hant yue=yue_Hant sr=srp_Cyrl ace=ace_Latn ks=kas_Arab"),
        (NLLB, "ak=aka_Latn tw=twi_Latn tl=tgl_Latn pt-BR=por_Latn bjn=bjn_Latn tmh=taq_Latn"),
        (NLLB, "sr-Latn= sr-ME= uz-Cyrl= hi-Latn= pa-PK= mn-Mong= gsw= la="),
        (M2M100, "nb=__no__ fil=__tl__ cmn=__zh__ de-CH=__de__ sr-Latn= zh-TW= nn= yue= arz="),
        (MARIAN, "zh=>>cmn_Hans<< zh-TW=>>cmn_Hant<< pt=>>por<< pt-BR=>>pob<< no=>>nob<< sr="),
        (MADLAD, "de=<2de> ca=<2ca> en=<2en> fr=<2fr> fr-CA=<2fr_CA> fr-BE=<2fr> nb=<2no>"),
        (MADLAD, "hi=<2hi> hi-Latn=<2hi_Latn> zh-HK=<2zh_Hant> sr-Latn=<2sh> fa-AF=<2prs>"),
    ],
    ids=lambda value: value[:12] if isinstance(value, str) else "",
)
def test_a_tag_gets_its_own_language_and_script_or_nothing(tokens, expected):
    expected = dict(pair.split("=") for pair in expected.split())
    assert {tag: find_token(parse_language(tag), tokens) or "" for tag in expected} == expected


def test_another_script_is_refused_unless_it_is_only_read_under_a_plain_code():
    with pytest.raises(InputError, match=r"does not know sr-Latn\. It has only sr-Cyrl\."):
        require_token("sr-Latn", NLLB, reading=True)
    assert require_token("sr-Latn", M2M100, reading=True) == "__sr__"


@pytest.fixture(scope="module")
def multi_target(tmp_path_factory):
    folder = tmp_path_factory.mktemp("multi") / "marian"
    return folder, toy_pretrained.save("marian", folder, [">>fra<<", ">>spa<<"])[1]


@pytest.mark.parametrize(
    ("lang", "prefix", "token"), [("fr", "", ">>fra<<"), ("es", " >>spa<<", ">>spa<<")]
)
def test_marian_reads_the_token_of_its_target(multi_target, tmp_path, lang, prefix, token):
    source, tokenizer = multi_target
    assert import_pretrained(source, tmp_path, ("de", lang), prefix)["prefix"] == f"{token} "
    assert PretrainedPieces(tmp_path).encode("rot")[0] - SHIFT == tokenizer.encoder[token]


def test_marian_refuses_a_target_or_a_token_that_it_lacks(multi_target, tmp_path):
    source, _ = multi_target
    with pytest.raises(InputError, match=r"does not know it\. It has es, fr\."):
        import_pretrained(source, tmp_path / "a", ("de", "it"), "")
    with pytest.raises(InputError, match="has no token >>fr<<"):
        import_pretrained(source, tmp_path / "b", ("de", "fr"), ">>fr<<")
    stats = import_pretrained(source, tmp_path / "c", ("de", "fr"), ">>spa<<")
    assert "The prefix >>spa<< does not ask for fr." in stats["warnings"]
    assert import_pretrained(source, tmp_path / "d", ("de", "en"), "")["prefix"] == ""


def test_madlad_gets_its_token_and_no_advice_about_t5(tmp_path):
    source = toy_pretrained.imported("madlad")[0] / "theirs"
    assert import_pretrained(source, tmp_path / "a", ("en", "de"), "")["warnings"] == []
    assert json.loads((tmp_path / "a/languages.json").read_text())["prefix"] == "<2de> "
    with pytest.raises(InputError, match="does not know fi"):
        import_pretrained(source, tmp_path / "b", ("en", "fi"), "")
