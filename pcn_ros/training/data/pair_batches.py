"""Batches of aligned shapes, read from disk as they are needed."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pcn_ros.geometry import Array
from pcn_ros.io.pairs import ScannedShape, read_points
from pcn_ros.nn.decoders.anchors import MIRROR
from pcn_ros.nn.ops.sampling import resample
from pcn_ros.training.recipe import NetworkRecipe

CACHED_FILES = 4096


@dataclass(frozen=True)
class PairBatch:
    seen: Tensor
    target: Tensor  # clouds, or categories

    def to(self, device: torch.device) -> "PairBatch":
        return PairBatch(self.seen.to(device), self.target.to(device))


class PairBatches:
    """Complete clouds come from the recipe's share of each category. The pretexts get every partial one."""

    def __init__(self, shapes: list[ScannedShape], recipe: NetworkRecipe) -> None:
        self._shapes, self._recipe, self._read = shapes, recipe, lru_cache(CACHED_FILES)(read_points)
        self.categories = sorted({shape.category for shape in shapes})
        self.taught: list[ScannedShape] = []
        for category in self.categories:
            members = [shape for shape in shapes if shape.category == category]
            order = np.random.default_rng(recipe.seed).permutation(len(members))
            self.taught += [members[i] for i in sorted(order[: max(round(recipe.share * len(members)), 1)])]

    def pairs(self, rng: Generator) -> PairBatch:
        shapes = self._some(self.taught, rng)
        whole = [self._read(shape.complete) for shape in shapes]
        return self._batch(whole if self._recipe.network.autoencoder else self._scans(shapes, rng), whole, rng)

    def classes(self, rng: Generator) -> PairBatch:
        shapes = self._some(self._shapes, rng)
        scans = self._scans(shapes, rng)
        labels = torch.tensor([self.categories.index(shape.category) for shape in shapes])
        return PairBatch(self._batch(scans, scans, rng).seen, labels)

    def occlusion(self, rng: Generator) -> PairBatch:
        """From a scan with one side cut away, to the whole scan and its mirror image. It needs no label."""
        scans = self._scans(self._some(self._shapes, rng), rng)
        cut = [scan[np.argsort(scan @ rng.normal(size=3))[int(rng.uniform(0, 0.5) * len(scan)) :]] for scan in scans]
        return self._batch(cut, [np.vstack([scan, scan * MIRROR]) for scan in scans], rng)

    def _some(self, shapes: list[ScannedShape], rng: Generator) -> list[ScannedShape]:
        return [shapes[i] for i in rng.integers(len(shapes), size=self._recipe.shape.batch)]

    def _scans(self, shapes: list[ScannedShape], rng: Generator) -> list[Array]:
        return [self._read(shape.partials[rng.integers(len(shape.partials))]) for shape in shapes]

    def _batch(self, seen: list[Array], targets: list[Array], rng: Generator) -> PairBatch:
        """Half are mirrored. All are stretched, and brought back to their own size."""
        plan, stretch = self._recipe.network, self._recipe.stretch
        scale = rng.uniform(1 - stretch, 1 + stretch, (len(seen), 1, 3))
        scale /= np.sqrt(np.mean(scale**2, axis=2, keepdims=True))
        scale[rng.random(len(seen)) < 0.5] *= MIRROR
        clouds = (
            torch.from_numpy(np.stack([resample(cloud, count, rng) for cloud in clouds]) * scale).float()
            for clouds, count in ((seen, plan.input_points), (targets, plan.points))
        )
        return PairBatch(*clouds)
