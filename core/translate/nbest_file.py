"""A file of n-best lists: arrays in safetensors, compressed with Zstandard.

| Array | Holds |
|---|---|
| `sizes` | The number of hypotheses of each line |
| `texts` | Each hypothesis's text and a line feed, in UTF-8 |
| `scores`, `values` | Its score, and a row of its features, with NaN for one that it lacks |
| `link_counts`, `links` | How many links it has, or -1 for none known, and all links in turn |
| `cut` | Whether each hypothesis was cut at a length limit. It is absent if none was |
| `about` | JSON: `format`, and the `names` of the features |
"""

import json
import math
from collections.abc import Sequence
from itertools import accumulate, chain, pairwise, repeat
from pathlib import Path
from typing import Any

import numpy as np
import safetensors.numpy
import zstandard
from numpy.typing import NDArray

from mtfarm.core.io.versions import check_version
from mtfarm.core.translate.engine import Hypothesis

FORMAT = 1


def save_lists(lists: Sequence[Sequence[Hypothesis]], file: Path) -> None:
    found = list(chain.from_iterable(lists))
    names = list(dict.fromkeys(chain.from_iterable(h.features for h in found)))
    values = chain.from_iterable(map(h.features.get, names, repeat(math.nan)) for h in found)
    links = chain.from_iterable(chain.from_iterable(h.links or () for h in found))
    about = json.dumps({"format": FORMAT, "names": names})
    arrays: dict[str, NDArray[Any]] = {
        "sizes": np.array(list(map(len, lists)), np.int32),
        "texts": np.frombuffer("".join([f"{h.text}\n" for h in found]).encode(), np.uint8),
        "scores": np.array([h.score for h in found], np.float64),
        "values": np.fromiter(values, np.float32).reshape(len(found), len(names)),
        "link_counts": np.array([-1 if h.links is None else len(h.links) for h in found], np.int32),
        "links": np.fromiter(links, np.int32),
        "about": np.frombuffer(about.encode(), np.uint8),
    }
    if any(cut := [h.cut for h in found]):
        arrays["cut"] = np.array(cut, bool)
    file.write_bytes(zstandard.compress(safetensors.numpy.save(arrays), 1))


def load_lists(file: Path, *, links: bool = True) -> list[list[Hypothesis]]:
    """Without `links`, which take most of the time, every hypothesis has `None` for them."""
    arrays = safetensors.numpy.load(zstandard.decompress(file.read_bytes()))
    about = json.loads(arrays["about"].tobytes())
    check_version("these n-best lists", about["format"], FORMAT)
    features = [dict(zip(about["names"], row, strict=True)) for row in arrays["values"].tolist()]
    for row, column in np.argwhere(np.isnan(arrays["values"])).tolist():
        del features[row][about["names"][column]]
    linked: list[list[tuple[int, int]] | None] = [None] * len(features)
    if links:
        pairs = list(zip(*arrays["links"].reshape(-1, 2).T.tolist(), strict=True))
        counts = arrays["link_counts"]
        ends = zip(np.maximum(counts, 0).cumsum().tolist(), counts.tolist(), strict=True)
        linked = [None if count < 0 else pairs[end - count : end] for end, count in ends]
    texts = arrays["texts"].tobytes().decode().split("\n")
    cut = arrays["cut"].tolist() if "cut" in arrays else repeat(False)
    found = list(map(Hypothesis, texts, arrays["scores"].tolist(), features, linked, cut))
    bounds = accumulate(arrays["sizes"].tolist(), initial=0)
    return [found[start:end] for start, end in pairwise(bounds)]
