"""Eole's own training loop and search, timed, and CTranslate2, to which Eole exports.

`torch.compile` stays off, since compiling takes longer than the whole benchmark.
"""

from functools import partial
from importlib.metadata import version

import ctranslate2
import torch
from ctranslate2.converters.eole_ct2 import EoleConverter
from eole import train_single
from eole.config.run import PredictConfig, TrainConfig
from eole.inference_engine import InferenceEnginePY
from eole.trainer import Trainer
from safetensors.torch import load_file, save_file
from trial import FOLDER, TASK, UPDATES, Trial, Weights, layer_norm, sublayer, trained_weights

MODEL = FOLDER / "eole"
BATCH_SIZES = (32, 64, 128)
PAD = 1


def configuration(**recipe: object) -> TrainConfig:
    text = {"path_src": str(FOLDER / "train.de"), "path_tgt": str(FOLDER / "train.en")}
    return TrainConfig(
        seed=1,
        data={"corpus": text},
        src_vocab=str(FOLDER / "vocabulary.txt"),
        share_vocab=True,
        pad_token="<pad>",
        vocab_size_multiple=1,
        model={
            "architecture": "transformer",
            "hidden_size": TASK.width,
            "heads": TASK.heads,
            "transformer_ff": TASK.feedforward,
            "share_embeddings": True,
            "share_decoder_embeddings": True,
            "generator_bias": False,
            "embeddings": {"word_vec_size": TASK.width},
            "encoder": {"layers": TASK.encoder_layers},
            "decoder": {"layers": TASK.decoder_layers, "with_cross_attn": True},
        },
        training={
            "model_path": str(MODEL),
            "compute_dtype": "bf16" if TASK.precision == "bfloat16" else "fp32",
            "param_init_method": "xavier_uniform",
            "optim": "adam",
            "learning_rate": 5e-4,
            "max_grad_norm": 0,
            "dropout": [TASK.dropout],
            "attention_dropout": [0.0],
            "label_smoothing": TASK.label_smoothing,
            "normalization": "tokens",
            "bucket_size": 32_768,
            "num_workers": 0,
            "train_steps": UPDATES,
            "log_attention_entropy": False,
            **recipe,
        },
    )


def count_tokens(batches: list[dict]) -> int:
    return int((batches[0]["tgt"][:, 1:] != PAD).sum())


def converted(weights: Weights) -> Weights:
    def attention(name: str) -> list[str]:
        parts = "linear_query", "linear_keys", "linear_values", "final_linear"
        return [f"{name}.{part}" for part in parts]

    state = {"src_emb.embeddings.weight": weights["embedding.weight"]}
    layers = [("encoder", n) for n in range(TASK.encoder_layers)]
    layers += [("decoder", n) for n in range(TASK.decoder_layers)]
    for number, (stack, n) in enumerate(layers):
        parts = {
            "attention": ("input_layernorm", attention("self_attn")),
            "feedforward": ("post_attention_layernorm", ["mlp.gate_up_proj", "mlp.down_proj"]),
        }
        if stack == "decoder":
            parts["source"] = "precontext_layernorm", attention("context_attn")
        for part, names in parts.items():
            for name, weight in sublayer(weights, f"layers.{number}.{part}", *names).items():
                state[f"{stack}.transformer_layers.{n}.{name}"] = weight
        state |= layer_norm(weights, f"{stack}_norm", f"{stack}.layer_norm")
    return state


def with_eole(
    engine: InferenceEnginePY, sentences: list[str], size: int, end: str = " </s>"
) -> list[str]:
    """mtfarm's weights expect an `end` on each source."""
    engine.config.update(batch_size=size)
    return [best for (best,) in engine.infer_list([line + end for line in sentences])[2]]


def with_ctranslate2(engine: ctranslate2.Translator, sentences: list[str], size: int) -> list[str]:
    sources = [[*line.split(), "</s>"] for line in sentences]
    results = engine.translate_batch(sources, max_batch_size=size, beam_size=TASK.beam)
    return [" ".join(result.hypotheses[0]) for result in results]


def main() -> None:
    trial = Trial(f"Eole {version('eole')}", TASK.precision)
    trial.time_updates(Trainer, count_tokens)
    batches = {"batch_type": "sents", "batch_size": TASK.batch_sentences}
    train_single.main(configuration(**batches), device_id=-1)

    checkpoint = MODEL / "model.00.safetensors"
    save_file(load_file(checkpoint) | converted(trained_weights()), checkpoint)
    settings = {"beam_size": TASK.beam, "compute_dtype": "fp32"}  # 0.6.4 fails on int8 on a CPU.
    engine = InferenceEnginePY(PredictConfig(model_path=str(MODEL), src="", **settings))
    trial.time_search("float32", partial(with_eole, engine), BATCH_SIZES)

    exported = EoleConverter(str(MODEL)).convert(str(FOLDER / "ctranslate2"))
    # A batch on each core is faster than one batch on all of them.
    threads = {"inter_threads": torch.get_num_threads(), "intra_threads": 1}
    for precision in "float32", "int8":
        translator = ctranslate2.Translator(exported, compute_type=precision, **threads)
        search = partial(with_ctranslate2, translator)
        trial.time_search(f"CTranslate2 {precision}", search, BATCH_SIZES)
    trial.save()


if __name__ == "__main__":
    main()
