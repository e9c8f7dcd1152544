"""JoeyNMT's own training loop and search, timed. On a CPU it computes only in float32."""

from importlib.metadata import version

import torch
from joeynmt.config import parse_global_args
from joeynmt.prediction import predict, prepare
from joeynmt.training import TrainManager
from trial import FOLDER, TASK, UPDATES, Trial, Weights, layer_norm, sublayer, trained_weights

BATCH_SIZES = (8, 16)


def configuration() -> dict:
    def side(lang: str) -> dict:
        return {"lang": lang, "level": "word", "voc_file": str(FOLDER / "vocabulary.txt")}

    def stack(layers: int) -> dict:
        return {
            "type": "transformer",
            "num_layers": layers,
            "num_heads": TASK.heads,
            "hidden_size": TASK.width,
            "ff_size": TASK.feedforward,
            "dropout": TASK.dropout,
            "layer_norm": "pre",
            "embeddings": {"embedding_dim": TASK.width, "scale": True},
        }

    text = {name: str(FOLDER / name) for name in ("train", "dev")}
    return {
        "name": "trial",
        "model_dir": str(FOLDER / "joeynmt"),
        "use_cuda": False,
        "data": {"train": text["train"], "dev": text["train"], "test": text["dev"]}
        | {"src": side("de"), "trg": side("en")},
        "model": {
            "initializer": "xavier_uniform",
            "embed_initializer": "xavier_uniform",
            "tied_embeddings": True,
            "tied_softmax": True,
            "encoder": stack(TASK.encoder_layers),
            "decoder": stack(TASK.decoder_layers),
        },
        "training": {
            "optimizer": "adam",
            "learning_rate": 5e-4,
            "scheduling": "warmupinversesquareroot",
            "learning_rate_warmup": 20,
            "clip_grad_norm": 1.0,
            "label_smoothing": TASK.label_smoothing,
            "normalization": "tokens",
            "batch_type": "sentence",
            "batch_size": TASK.batch_sentences,
            "shuffle": False,
            "updates": UPDATES,
            "epochs": UPDATES,
            "logging_freq": 2 * UPDATES,
            "validation_freq": 2 * UPDATES,
        },
        "testing": {"beam_size": TASK.beam, "beam_alpha": 1.0, "batch_type": "sentence"},
    }


def converted(weights: Weights) -> Weights:
    def attention(name: str) -> list[str]:
        return [f"{name}.{part}_layer" for part in ("q", "k", "v", "output")]

    state = {"src_embed.lut.weight": weights["embedding.weight"]}
    layers = [("encoder", n) for n in range(TASK.encoder_layers)]
    layers += [("decoder", n) for n in range(TASK.decoder_layers)]
    for number, (stack, n) in enumerate(layers):
        matrices = ["feed_forward.pwff_layer.0", "feed_forward.pwff_layer.3"]
        parts = {"feedforward": ("feed_forward.layer_norm", matrices)}
        if stack == "encoder":
            parts["attention"] = "layer_norm", attention("src_src_att")
        else:
            parts["attention"] = "x_layer_norm", attention("trg_trg_att")
            parts["source"] = "dec_layer_norm", attention("src_trg_att")
        for part, names in parts.items():
            for name, weight in sublayer(weights, f"layers.{number}.{part}", *names).items():
                state[f"{stack}.layers.{n}.{name}"] = weight
        state |= layer_norm(weights, f"{stack}_norm", f"{stack}.layer_norm")
    return state


def main() -> None:
    trial = Trial(f"JoeyNMT {version('joeynmt')}", "float32")
    args = parse_global_args(configuration())
    args.model_dir.mkdir()
    model, train, dev, test = prepare(args, rank=0, mode="train")
    machine = {"device": args.device, "n_gpu": 0, "autocast": args.autocast}
    trial.time_updates(TrainManager, lambda batch: batch.ntokens)
    trainer = TrainManager(0, model, args.model_dir, train_args=args.train, **machine)
    trainer.train_and_validate(train, dev)

    state = converted(trained_weights())
    with torch.no_grad():
        for name, weight in model.named_parameters():
            # mtfarm's linear maps have no biases.
            weight.copy_(state.get(name, 0) if name.endswith(".bias") else state[name])

    def translate(sentences: list[str], size: int) -> list[str]:
        test.data["de"] = sentences
        test.reset_indices()
        return predict(model, test, args=args.test._replace(batch_size=size), **machine)[2]

    trial.time_search("float32", translate, BATCH_SIZES)
    trial.save()


if __name__ == "__main__":
    main()
