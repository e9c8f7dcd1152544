"""Distances and directions in weight space, measured by what they do to the ranking of a list.

Features differ in scale, and many rise and fall together. So the length of a vector of weights is
the spread of the scores that it gives within a list, and random directions are drawn evenly in that
measure. Otherwise nearly all of them would only trade the largest feature against the rest.
"""

import math
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

import numpy as np
from numpy.typing import NDArray

from mtfarm.core.tune.line_search import Floats
from mtfarm.core.tune.pool import Pool

#: Added to the correlations' diagonal. It bounds the pull of features that are nearly redundant.
_RIDGE = 0.05

#: A feature that varies less than this, for its size, differs only by rounding.
_ROUNDING = 1e-6


@dataclass(frozen=True)
class Directions:
    """Vectors that change only the `free` weights: those not fixed, whose features vary."""

    free: NDArray[np.bool_]
    #: The free features' covariance within a list, averaged over the lists.
    covariance: Floats
    #: Turns independent normal draws into free weights.
    whitening: Floats

    @classmethod
    def of(cls, pool: Pool, tuned: NDArray[np.bool_]) -> Self:
        covariance = np.zeros((len(pool.names), len(pool.names)))
        for start, end in pairwise(pool.starts.tolist()):
            rows = pool.features[start:end].astype(np.float64)
            rows -= rows.mean(0)
            # This avoids BLAS, whose last bits may depend on its threads.
            covariance += np.einsum("ri,rj->ij", rows, rows) / (end - start)
        covariance /= len(pool.starts) - 1
        spreads = np.sqrt(covariance.diagonal())
        free = tuned & (spreads > _ROUNDING * np.abs(pool.features[pool.starts[:-1]]).mean(0))
        covariance, spreads = covariance[np.ix_(free, free)], spreads[free]
        correlation = covariance / np.outer(spreads, spreads) + _RIDGE * np.eye(len(spreads))
        whitening = np.linalg.inv(np.linalg.cholesky(correlation)).T / spreads[:, None]
        return cls(free, covariance, whitening)

    def length(self, vector: Floats) -> float:
        free = vector[self.free]
        return float(np.sqrt(max(float(free @ self.covariance @ free), 0.0)))

    def axes(self) -> list[Floats]:
        """Return a vector of length 1 along each free weight."""
        return [axis / self.length(axis) for axis in np.eye(len(self.free))[self.free]]

    def whitened(self, pool: Pool) -> NDArray[np.float32]:
        """The pool's free features, mixed to be about uncorrelated, with spreads of 1."""
        firsts = np.repeat(pool.starts[:-1], np.diff(pool.starts))
        features = (pool.features - pool.features[firsts])[:, self.free]
        mixed = np.einsum("ri,ij->rj", features, self.whitening.astype(np.float32))
        return np.ascontiguousarray(mixed)

    def weights_of(self, whitened: Floats) -> Floats:
        """The vector that ranks as these weights of the `whitened` features do."""
        vector = np.zeros(len(self.free))
        vector[self.free] = self.whitening @ whitened
        return vector

    def random_basis(self, generator: np.random.Generator) -> Floats:
        """Return a random orthogonal basis of the free weights, in rows of length about 1."""
        rotation = np.linalg.qr(generator.normal(size=self.whitening.shape)).Q
        return np.array([self.weights_of(row) for row in rotation])

    def random(self, generator: np.random.Generator) -> Floats:
        """Return a random direction, of length about 1."""
        size = len(self.whitening)
        return self.weights_of(generator.normal(size=size)) / math.sqrt(size)
