"""Eole, trained to the end of a short run, for `neural_race.py`.

The recipe is AdamW, with a warm-up over a tenth of the run and a cosine decay to zero, on batches
of like lengths. Like mtfarm, it ties its embeddings, and computes in bfloat16 where it can.
"""

from functools import partial
from importlib.metadata import version

from eole import train_single
from eole.config.run import PredictConfig
from eole.inference_engine import InferenceEnginePY
from eole.trainer import Trainer
from run_eole import MODEL, configuration, count_tokens, with_eole
from trial import TASK, UPDATES, Trial


def main() -> None:
    recipe = {"batch_type": "tokens", "batch_size": TASK.batch_tokens, "max_grad_norm": 1}
    recipe |= {"optim": "adamw", "adam_beta2": 0.98, "weight_decay": 0.1}
    recipe |= {"learning_rate": TASK.rate, "decay_method": "cosine", "warmup_steps": UPDATES // 10}
    trial = Trial(f"Eole {version('eole')}", TASK.precision)
    trial.time_updates(Trainer, count_tokens)
    train_single.main(configuration(**recipe), device_id=-1)
    settings = {"beam_size": TASK.beam, "compute_dtype": "fp32"}
    engine = InferenceEnginePY(PredictConfig(model_path=str(MODEL), src="", **settings))
    trial.time_search("float32", partial(with_eole, engine, end=""), [64])
    trial.save()


if __name__ == "__main__":
    main()
