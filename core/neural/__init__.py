"""Neural machine translation: `data.prepare`, `training.plan` and `train`, then `engine`."""

import os

# PyTorch's threads wait for each other by spinning, by default for milliseconds. When another
# program has one of the cores, that is paid on every operation, and a run all but stops.
# OpenMP reads this when PyTorch is first imported.
os.environ.setdefault("GOMP_SPINCOUNT", "2000")

# oneDNN generates code for each shape of matrix product, and by default keeps too little of it for
# the shapes of an epoch. This takes a few hundred MB, and saves a tenth of a small network's time.
os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "4096")
