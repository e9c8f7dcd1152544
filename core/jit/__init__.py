"""Numba kernels: declaring, compiling and caching them, and the structures that they share."""
