"""The neural network joint model (Devlin et al. 2014).

`training` fits the `network` to `examples`. Decoders need no PyTorch to use the result: they load
it with `phrase/joint_model.py`, and call the kernels of `phrase/joint_scores.py`.
"""
