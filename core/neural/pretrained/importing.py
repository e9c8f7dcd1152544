"""Turning a Hugging Face model's folder into the folder of a `Model`."""

import json
import re
from contextlib import suppress
from pathlib import Path
from typing import Any

import torch

from mtfarm.core.errors import InputError
from mtfarm.core.neural.model import Config
from mtfarm.core.neural.pretrained import checkpoint, pieces
from mtfarm.core.neural.pretrained.language_codes import (
    find_token,
    is_other_language,
    require_token,
)
from mtfarm.core.neural.pretrained.network import Pretrained
from mtfarm.core.neural.settings import SIZES, SearchSettings, Shape
from mtfarm.core.neural.vocabulary import IMPORTED
from mtfarm.core.text.convention import Convention
from mtfarm.core.text.languages import base_language, same_language

#: These models learned from single sentences, and leave out parts of longer inputs.
MAX_SOURCE_PIECES = 200

#: The tokens that name languages in each family's vocabulary. Of the T5 models, MADLAD has them.
_LANGUAGE_TOKENS = {
    "m2m_100": re.compile(r"__[a-z]{2,3}__|[a-z]{3}_[A-Z][a-z]{3}"),
    "marian": re.compile(r">>[^<>]+<<"),
    "t5": re.compile(r"<2[A-Za-z_]+>"),
}


def import_pretrained(
    source: Path, folder: Path, langs: tuple[str, str], prefix: str
) -> dict[str, Any]:
    """Returns its statistics, among them the `beam` that its makers give."""
    family, config = checkpoint.read_config(source)
    stated = _read(source / "tokenizer_config.json")
    name = str(stated.get("tokenizer_class") or config.get("tokenizer_class")).removesuffix("Fast")
    name = name if name in family.tokenizers else family.tokenizers[0]
    _check_shards(source)
    pieces.copy_tokenizer(name, source, folder)
    if not any((folder / "tokenizer" / file).exists() for file in pieces.TOKENIZERS[name]):
        raise InputError(f"The model has no tokenizer: {pieces.TOKENIZERS[name][0]} is missing.")
    task = "translation_{}_to_{}".format(*map(base_language, langs))
    advice = config | _read(source / "generation_config.json")
    advice |= (config.get("task_specific_params") or {}).get(task, {})
    prefix, warnings = prefix or advice.get("prefix") or "", _doubts(stated, langs)

    tokenizer, pattern = pieces.load_tokenizer(name, folder), _LANGUAGE_TOKENS[config["model_type"]]
    vocabulary = {*getattr(tokenizer, "lang_token_to_id", ()), *tokenizer.get_vocab()}
    tokens = sorted(filter(pattern.fullmatch, vocabulary))
    codes: list[str | None] = [None, None]
    if config["model_type"] == "m2m_100":
        codes = [require_token(langs[0], tokens, reading=True), require_token(langs[1], tokens)]
    elif tokens and (given := pattern.match(prefix.lstrip())):
        prefix = prefix.lstrip()
        warnings += _check_target_token(given[0], tokens, langs[1])
    elif tokens and (find_token(langs[1], tokens) or not _states_target(stated, langs[1])):
        prefix = f"{require_token(langs[1], tokens)} {prefix}"
    if config["model_type"] == "t5" and not prefix:
        warnings.append("T5 models mostly need prefix=, such as 'translate English to German: '.")
    prefix += " " * bool(prefix.strip() and prefix == prefix.rstrip())
    about = {"tokenizer": name, "prefix": prefix, "source": codes[0], "target": codes[1]}
    if pieces.was_misread(name, tokenizer):
        about["reader"] = "2"  # It gives the model a new id, and so new translations.
    (folder / IMPORTED).write_text(json.dumps(about))

    model = checkpoint.load_model(source)
    if getattr(model.config, "decoder_start_token_id", None) is None:
        model.config.decoder_start_token_id = advice.get(
            "decoder_start_token_id", model.config.pad_token_id
        )
    checkpoint.save_model(model, folder / "network")
    shape, places = _shape(model.config), getattr(model.config, "max_position_embeddings", 1024)
    size = min(SIZES, key=lambda size: abs(SIZES[size].width - shape.width))
    longest = min(MAX_SOURCE_PIECES, places // 2)
    Config("pretrained", size, shape, Convention(*langs), longest, places - 1).save(folder)
    stats = {"parameters": model.num_parameters(), "arch": config["model_type"], "prefix": prefix}
    del model
    try_stored(folder)
    return stats | {"beam": advice.get("num_beams") or SearchSettings.beam, "warnings": warnings}


def _read(file: Path) -> dict[str, Any]:
    return dict(json.loads(file.read_bytes())) if file.is_file() else {}


def _check_shards(source: Path) -> None:
    for index in source.glob("*.index.json"):
        if any(Path(file).name != file for file in _read(index)["weight_map"].values()):
            raise InputError(f"{index.name} names a file outside the model's folder.")
    if (source / "adapter_config.json").exists():
        raise InputError("This is an adapter for another model. Merge the two first.")


def _check_target_token(token: str, tokens: list[str], lang: str) -> list[str]:
    """Refuse a prefix that the model would read as unknown, and doubt one of another language."""
    if token not in tokens:
        advice = "Leave prefix= out, and the token is chosen from langs"
        raise InputError(f"The model has no token {token}. {advice}. It has {' '.join(tokens)}.")
    return [f"The prefix {token} does not ask for {lang}."] * is_other_language(token, lang)


def _states_target(stated: dict[str, Any], lang: str) -> bool:
    """Whether a Marian model says that this is its one target, so that it needs no token."""
    return bool(find_token(lang, [str(stated.get("target_lang"))]))


@torch.no_grad()
def try_stored(folder: Path) -> Pretrained:
    """Check that the stored model loads and runs, in its own precision. Returns its network."""
    vocabulary = pieces.PretrainedPieces(folder)
    network = Pretrained(checkpoint.load_model(folder / "network"), vocabulary)
    sides = vocabulary.encode("a"), vocabulary.encode_target("a")
    network.score(*(torch.tensor([ids]) for ids in sides))
    return network


def _doubts(stated: dict[str, Any], langs: tuple[str, str]) -> list[str]:
    """A Marian model names its languages, or their families in three letters."""
    own = [str(stated.get(key) or "") for key in ("source_lang", "target_lang")]
    with suppress(ValueError):
        if any(
            len(code) == 2 and not same_language(code, lang)
            for code, lang in zip(own, langs, strict=True)
        ):
            return [f"The model says that it translates {'→'.join(own)}, not {'→'.join(langs)}."]
    return []


def _shape(config: Any) -> Shape:
    if config.model_type == "t5":
        layers = config.num_layers, config.num_decoder_layers
        return Shape(config.d_model, *layers, config.num_heads, config.d_ff)
    layers = config.encoder_layers, config.decoder_layers
    return Shape(config.d_model, *layers, config.decoder_attention_heads, config.decoder_ffn_dim)
