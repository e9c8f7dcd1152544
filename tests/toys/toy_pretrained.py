"""Tiny random models of Transformers' real classes, saved as their makers would."""

import atexit
import functools
import io
import json
import tempfile
import warnings
from pathlib import Path

import sentencepiece
import torch
import toy_text
import transformers
from safetensors.torch import load_file, save_file

from mtfarm.core.neural.pretrained.importing import import_pretrained

FAMILIES = ["t5", "marian", "m2m100", "nllb", "madlad", "marian-separate"]

_SHAPE = {"d_model": 16, "encoder_layers": 1, "decoder_layers": 2, "max_position_embeddings": 64}
_SHAPE |= {f"{side}_attention_heads": 2 for side in ("encoder", "decoder")}
_SHAPE |= {"encoder_ffn_dim": 24, "decoder_ffn_dim": 24, "scale_embedding": True}

_SCRATCH = tempfile.TemporaryDirectory()
atexit.register(_SCRATCH.cleanup)


@functools.cache
def imported(family):
    """A folder with the checkpoint in `theirs` and its import in `ours`, and what `save` gives."""
    folder = Path(tempfile.mkdtemp(dir=_SCRATCH.name))
    theirs = save(family, folder / "theirs")
    import_pretrained(folder / "theirs", folder / "ours", ("de", "en"), "")
    return folder, *theirs


def save(family, folder, tags=()):
    """Returns the model, its tokenizer for German→English, and the options of `generate`.

    `tags` are further pieces of the vocabulary, which name target languages.
    """
    folder.mkdir(parents=True)
    torch.manual_seed(0)
    with warnings.catch_warnings(action="ignore"):
        tokenizer = _tokenizer(family, folder, tags)
    ids = {"pad_token_id": tokenizer.pad_token_id, "eos_token_id": tokenizer.eos_token_id}
    options = {"suppress_tokens": [tokenizer.pad_token_id]}
    if family in ("t5", "madlad"):
        shape = {"d_model": 16, "d_kv": 8, "d_ff": 24, "num_layers": 2, "num_heads": 2}
        if family == "madlad":
            shape |= {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}
        config = transformers.T5Config(
            vocab_size=len(tokenizer), decoder_start_token_id=0, **shape, **ids
        )
    elif family.startswith("marian"):
        start = {"decoder_start_token_id": tokenizer.pad_token_id, "forced_eos_token_id": None}
        if family == "marian-separate":
            start["share_encoder_decoder_embeddings"] = False
            start["decoder_vocab_size"] = len(tokenizer.target_encoder)
            options["suppress_tokens"] = [tokenizer.target_encoder["<pad>"]]
        config = transformers.MarianConfig(
            vocab_size=len(tokenizer), activation_function="swish", **start, **_SHAPE, **ids
        )
    else:
        config = transformers.M2M100Config(vocab_size=256, **_SHAPE, **ids)
        code = "__en__" if family == "m2m100" else "eng_Latn"
        options["forced_bos_token_id"] = tokenizer.convert_tokens_to_ids(code)
    model = transformers.AutoModelForSeq2SeqLM.from_config(config).eval()
    if family == "madlad":
        model.lm_head.weight = torch.nn.Parameter(torch.randn_like(model.lm_head.weight))
    for name, weight in model.named_parameters():
        if "embed_positions" not in name:
            weight.detach().add_(0.3 * torch.randn_like(weight))
    if family.startswith("marian"):
        model.final_logits_bias.normal_()
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    if family == "madlad":  # Its files have the table under this name alone, and an older config.
        edit_weights(
            folder, lambda w: w.update({"decoder.embed_tokens.weight": w.pop("shared.weight")})
        )
        edit_config(folder, tie_word_embeddings=False, scale_decoder_outputs=None)
    return model, tokenizer, options


def edit_weights(folder, edit):
    weights = {name: w.clone() for name, w in load_file(folder / "model.safetensors").items()}
    edit(weights)
    save_file(weights, folder / "model.safetensors", {"format": "pt"})


def edit_config(folder, **settings):
    """A setting of `None` is removed."""
    config = json.loads((folder / "config.json").read_text()) | settings
    kept = {key: value for key, value in config.items() if settings.get(key, ...) is not None}
    (folder / "config.json").write_text(json.dumps(kept))


def _tokenizer(family, folder, tags):
    sentences = (sentence for pair in toy_text.pairs(200) for sentence in pair)
    sentencepiece.SentencePieceTrainer.train(
        sentence_iterator=sentences,
        model_writer=(model := io.BytesIO()),
        vocab_size=60,
        model_type="bpe",
        minloglevel=2,
    )
    (file := folder.parent / f"{family}.model").write_bytes(model.getvalue())
    processor = sentencepiece.SentencePieceProcessor(str(file))
    pieces = [processor.id_to_piece(n) for n in range(3, 60)] + list(tags)
    if family == "madlad":
        vocab = [(piece, -1.0) for piece in ["<unk>", "<s>", "</s>", *pieces, "<2en>", "<2de>"]]
        return transformers.T5Tokenizer(vocab=vocab, extra_ids=0, pad_token="<s>")
    if family == "t5":
        vocab = [(piece, -1.0) for piece in ["<pad>", "</s>", "<unk>", *pieces]]
        return transformers.T5Tokenizer(vocab=vocab, extra_ids=0)
    names = (
        ["</s>", "<unk>", *pieces, "<pad>"]
        if family.startswith("marian")
        else ["<s>", "<pad>", "</s>", "<unk>", *pieces]
    )
    vocab = {name: n for n, name in enumerate(names)}
    (table := folder.parent / f"{family}.json").write_text(json.dumps(vocab))
    if family == "marian":
        return transformers.MarianTokenizer(
            str(file), str(file), str(table), source_lang="de", target_lang="en"
        )
    if family == "marian-separate":  # The source's id for padding is a piece of the target.
        names = ["</s>", "<unk>", "1", "2", "3", *reversed(pieces), "<pad>"]
        target = folder.parent / "target.json"
        target.write_text(json.dumps({name: n for n, name in enumerate(names)}))
        files = map(str, (file, file, table, target))
        return transformers.MarianTokenizer(*files, separate_vocabs=True)
    if family == "m2m100":
        return transformers.M2M100Tokenizer(str(table), str(file), src_lang="de", tgt_lang="en")
    codes = {"src_lang": "deu_Latn", "tgt_lang": "eng_Latn"}
    return transformers.NllbTokenizer(
        vocab=vocab,
        merges=[
            (p[:n], p[n:])
            for p in pieces
            for n in range(1, len(p))
            if {p[:n], p[n:]} <= vocab.keys()
        ],
        extra_special_tokens=[*codes.values(), "zho_Hant", "zho_Hans", "arb_Arab"],
        **codes,
    )
