"""Suction training data: label files cut into patches of faces, and batches of those patches."""

import hashlib
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.files import reading
from pcn_ros.io.labels import LABEL_FILE_SUFFIX, FaceLabels, is_label_file
from pcn_ros.nn.suction.faces import Patches
from pcn_ros.nn.suction.model import SuctionConfig
from pcn_ros.settings import CupSettings
from pcn_ros.suction.analyse import SEAL_MODEL_DESCRIPTION
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.seal import SealModel
from pcn_ros.suction.surface import Surface

# (8, 2, 2): the ways to rotate and mirror a square.
SQUARE_SYMMETRIES = np.array([np.diag([x, y])[::order] for x in (1, -1) for y in (1, -1) for order in (1, -1)])
# Sampling weights. A patch with no good face teaches little.
WEIGHT_WITH_GOOD_FACE = 1.3
WEIGHT_WITHOUT_GOOD_FACE = 0.3


@dataclass(frozen=True)
class LabelledPatches:
    patchwork: Patchwork
    good: Array  # (faces,) whether a cup seals there
    edited: Array  # (faces,) whether a user changed the computed label

    @classmethod
    def from_labels(cls, labels: FaceLabels, config: SuctionConfig) -> "LabelledPatches":
        """Sample the part as inference does. Each sample gets the label of the mesh face that it lies on."""
        surface = Surface.of(labels.vertices, labels.faces, labels.cup_diameter / 2, labelled=True)
        samples = lattice(surface)
        samples = samples[SealModel(surface, CupSettings()).reachable(samples)]
        nearest_faces = surface.rays.nearest(samples.points)[1]
        mesh_faces = surface.sources[nearest_faces]
        edited = labels.good != labels.computed
        return cls(Patchwork.of(surface, samples, config), labels.good[mesh_faces], edited[mesh_faces])

    @classmethod
    def concatenate(cls, parts: list["LabelledPatches"]) -> "LabelledPatches":
        face_offsets = np.cumsum([0] + [len(part.good) for part in parts[:-1]]).tolist()
        patchwork = Patchwork(
            np.concatenate([part.patchwork.faces for part in parts]),
            np.concatenate([part.patchwork.members + offset for part, offset in zip(parts, face_offsets, strict=True)]),
            np.concatenate([part.patchwork.depths for part in parts]),
        )
        good = np.concatenate([part.good for part in parts])
        edited = np.concatenate([part.edited for part in parts])
        return cls(patchwork, good, edited)

    def without_labels(self) -> "LabelledPatches":
        """The same patches with blank labels, so that a sampler draws them uniformly."""
        blank = np.zeros_like(self.good)
        return LabelledPatches(self.patchwork, blank, blank)


class LabelFolder(NamedTuple):
    parts: list[LabelledPatches]  # one for each label file
    sha256: str  # of all the labels
    has_own_rules: bool  # whether any label did not come from the seal model


def read_label_folder(folder: Path, config: SuctionConfig, advance: Callable[[int, int], None]) -> LabelFolder:
    """`advance` is called with the number of files read and the total."""
    paths = sorted(path for path in folder.glob("*") if is_label_file(path) and not path.name.startswith("."))
    if not paths:
        raise InputError(
            f"{folder}: no label files (*{LABEL_FILE_SUFFIX}); "
            "make some with `pcn_ros annotate` or `pcn_ros data --parts N`"
        )
    parts = []
    digest = hashlib.sha256()
    has_own_rules = False
    for path in paths:
        labels = FaceLabels.load(path)
        with reading(path, "label file"):
            part = LabelledPatches.from_labels(labels, config)
        parts.append(part)
        digest.update(part.good.tobytes())
        if labels.computed_by != SEAL_MODEL_DESCRIPTION or not np.array_equal(labels.good, labels.computed):
            has_own_rules = True
        advance(len(parts), len(paths))
    return LabelFolder(parts, digest.hexdigest(), has_own_rules)


@dataclass(frozen=True)
class PatchBatch:
    patches: Patches
    good: Tensor  # (B, P) labels
    in_core: Tensor  # (B, P): whether the face is far enough inside its patch to count in the loss

    def to(self, device: torch.device) -> "PatchBatch":
        return PatchBatch(self.patches.to(device), self.good.to(device), self.in_core.to(device))


class PatchSampler:
    """A third of the draws go to patches with an edited label, however few such patches there are."""

    def __init__(self, dataset: LabelledPatches, batch_size: int) -> None:
        self._dataset = dataset
        self._batch_size = batch_size
        face_indices = dataset.patchwork.members
        in_core = dataset.patchwork.depths > 0
        has_good_face = dataset.good[face_indices].any(axis=1)
        has_edit = (dataset.edited[face_indices] & in_core).any(axis=1)

        base_weights = np.where(has_good_face, WEIGHT_WITH_GOOD_FACE, WEIGHT_WITHOUT_GOOD_FACE)
        edit_weights = has_edit / max(has_edit.sum(), 1)
        self._cumulative_weights = np.cumsum(2 * base_weights / base_weights.sum() + edit_weights)

    def draw(self, rng: np.random.Generator) -> PatchBatch:
        """Random patches, each rotated or mirrored about its normal."""
        patchwork = self._dataset.patchwork
        draws = rng.random(self._batch_size) * self._cumulative_weights[-1]
        indices = np.searchsorted(self._cumulative_weights, draws)
        patches = patchwork.patches(indices, rng.choice(SQUARE_SYMMETRIES, self._batch_size))
        good = self._dataset.good[patchwork.members[indices]]
        in_core = patchwork.depths[indices] > 0
        return PatchBatch(patches, torch.from_numpy(good), torch.from_numpy(in_core))
