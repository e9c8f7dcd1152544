"""The neural network joint model (Devlin et al. 2014).

`training` fits the `network` to `examples`. Decoders load the result as a `model`, which needs no
PyTorch, and call the kernels of `scoring`.
"""
