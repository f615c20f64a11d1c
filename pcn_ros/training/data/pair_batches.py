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
MAX_OCCLUDED_SHARE = 0.5  # of a scan's points, in the occlusion pretext


@dataclass(frozen=True)
class CloudBatch:
    inputs: Tensor  # (B, N, 3), or (B, N, 6) with normals
    target: Tensor  # (B, M, 3) clouds, (B,) classes or (B, N) point labels

    def to(self, device: torch.device) -> "CloudBatch":
        return CloudBatch(self.inputs.to(device), self.target.to(device))


class PairSampler:
    """Only the recipe's `share` of each category gives complete clouds. The pretexts use the scans of every shape."""

    def __init__(self, shapes: list[ScannedShape], recipe: NetworkRecipe) -> None:
        self._shapes = shapes
        self._recipe = recipe
        self._read_points = lru_cache(CACHED_FILES)(read_points)
        self.categories = sorted({shape.category for shape in shapes})
        self.supervised_shapes: list[ScannedShape] = []
        for category in self.categories:
            members = [shape for shape in shapes if shape.category == category]
            count = max(round(recipe.share * len(members)), 1)
            chosen = np.random.default_rng(recipe.seed).permutation(len(members))[:count]
            self.supervised_shapes += [members[index] for index in sorted(chosen)]

    def draw_pairs(self, rng: Generator) -> CloudBatch:
        """Scans with their complete clouds. An auto-encoder gets the complete cloud as its input too."""
        shapes = self._draw_shapes(self.supervised_shapes, rng)
        complete = [self._read_points(shape.complete) for shape in shapes]
        inputs = complete if self._recipe.network.autoencoder else self._draw_scans(shapes, rng)
        return self._augment_pairs(inputs, complete, rng)

    def draw_classes(self, rng: Generator) -> CloudBatch:
        """Scans with the indices of their categories."""
        shapes = self._draw_shapes(self._shapes, rng)
        scans = self._draw_scans(shapes, rng)
        scales = self._draw_scales(rng)
        inputs = _resample_and_scale(scans, self._recipe.network.input_points, scales, rng)
        classes = torch.tensor([self.categories.index(shape.category) for shape in shapes])
        return CloudBatch(inputs, classes)

    def draw_occluded(self, rng: Generator) -> CloudBatch:
        """Scans with one side cut away. The target is the whole scan with its mirror image, so no label is needed."""
        shapes = self._draw_shapes(self._shapes, rng)
        scans = self._draw_scans(shapes, rng)
        inputs = [_cut_one_side(scan, rng) for scan in scans]
        targets = [np.vstack([scan, scan * MIRROR]) for scan in scans]
        return self._augment_pairs(inputs, targets, rng)

    def _draw_shapes(self, shapes: list[ScannedShape], rng: Generator) -> list[ScannedShape]:
        return [shapes[index] for index in rng.integers(len(shapes), size=self._recipe.shape.batch)]

    def _draw_scans(self, shapes: list[ScannedShape], rng: Generator) -> list[Array]:
        """One random scan of each shape."""
        return [self._read_points(shape.partials[rng.integers(len(shape.partials))]) for shape in shapes]

    def _draw_scales(self, rng: Generator) -> Array:
        """(B, 1, 3) factors that change each shape's proportions but not its overall size, and mirror half of them."""
        stretch = self._recipe.stretch
        batch_size = self._recipe.shape.batch
        scales = rng.uniform(1 - stretch, 1 + stretch, (batch_size, 1, 3))
        scales /= np.sqrt(np.mean(scales**2, axis=2, keepdims=True))
        scales[rng.random(batch_size) < 0.5] *= MIRROR
        return scales

    def _augment_pairs(self, inputs: list[Array], targets: list[Array], rng: Generator) -> CloudBatch:
        config = self._recipe.network
        scales = self._draw_scales(rng)
        return CloudBatch(
            inputs=_resample_and_scale(inputs, config.input_points, scales, rng),
            target=_resample_and_scale(targets, config.points, scales, rng),
        )


def _resample_and_scale(clouds: list[Array], count: int, scales: Array, rng: Generator) -> Tensor:
    """(B, count, 3) points, in random order."""
    resampled = np.stack([resample(cloud, count, rng) for cloud in clouds])
    return torch.from_numpy(resampled * scales).float()


def _cut_one_side(scan: Array, rng: Generator) -> Array:
    """Remove the points behind a random plane."""
    direction = rng.normal(size=3)
    removed_count = int(rng.uniform(0, MAX_OCCLUDED_SHARE) * len(scan))
    return scan[np.argsort(scan @ direction)[removed_count:]]
