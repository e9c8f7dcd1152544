"""Neural language models over words: `training.prepare`, `plan` and `train`, then `model`."""
