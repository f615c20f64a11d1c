"""Use a trained classification or labelling model on clouds and meshes."""

from pathlib import Path

import numpy as np
import torch
from numpy.typing import ArrayLike
from scipy.spatial import cKDTree

from pcn_ros.errors import InputError, ModelError
from pcn_ros.geometry import Array, sample_surface
from pcn_ros.io.meshes import check_mesh
from pcn_ros.nn.recognition import RecognitionModel, to_unit_ball
from pcn_ros.nn.runtime.device import choose_device

MAX_POINTS = 2_000_000
# A mesh is sampled with this many points for each face, up to a limit. A class needs only a few patches.
POINTS_PER_FACE, MESH_POINTS, CLASS_PATCHES, POINTS_AT_ONCE = 4, 100_000, 8, 100_000


class Recogniser:
    """Points are (N, 3), or (N, 6) with normals for a model that learnt from those, in any unit and place."""

    def __init__(self, model: str | Path, device: str = "auto") -> None:
        self._device = choose_device(str(device))
        self._model = RecognitionModel.load(str(model)).to(self._device)
        self.task, self.names = self._model.task, self._model.config.names
        self.columns, self._size = 3 + self._model.config.network.attributes, self._model.config.network.input_points

    def classify(self, points: ArrayLike) -> tuple[str, float]:
        """The class's name and its probability. Missing returns (NaN) are left out."""
        self._require("classification")
        usable = self._usable(points)[0]
        probabilities = self._logits(usable[:: -(-len(usable) // (CLASS_PATCHES * self._size))]).softmax(0)
        return self.names[int(probabilities.argmax())], probabilities.max().item()

    def label(self, points: ArrayLike) -> Array:
        """Each point's label, as a place in `names`. A missing return gets -1."""
        self._require("labelling")
        usable, rows = self._usable(points)
        labels, parts = np.empty(len(usable), np.int32), -(-len(usable) // POINTS_AT_ONCE)
        for part in range(parts):
            some = usable[part::parts]
            labels[part::parts] = self._logits(some)[: len(some)].argmax(1).numpy()
        return np.where(rows >= 0, labels[rows], -1)

    def sample_mesh(self, vertices: ArrayLike, faces: ArrayLike) -> Array:
        vertices, faces, _ = check_mesh(vertices, faces)
        count = min(max(POINTS_PER_FACE * len(faces), CLASS_PATCHES * self._size), MESH_POINTS)
        return sample_surface(vertices[faces], count, np.random.default_rng(0))[0][:, : self.columns]

    def label_faces(self, vertices: ArrayLike, faces: ArrayLike) -> Array:
        """Each face gets the label of the sample nearest to its centre."""
        samples, centres = self.sample_mesh(vertices, faces), np.asarray(vertices)[np.asarray(faces)].mean(axis=1)
        return self.label(samples)[cKDTree(samples[:, :3]).query(centres)[1]]

    def _require(self, task: str) -> None:
        if self.task != task:
            raise ModelError(f"this is a model for the task '{self.task}', not for {task}")

    def _usable(self, points: ArrayLike) -> tuple[Array, Array]:
        """The distinct finite points, sorted and in the unit ball, and each given point's row there or -1."""
        try:
            table = np.asarray(points, float)
        except (ValueError, TypeError) as error:
            raise InputError(f"the points are not an array of numbers: {error}") from None
        if table.ndim != 2 or table.shape[1] != self.columns:
            normals = " and a normal" * (self.columns > 3)
            raise InputError(f"this model needs (N, {self.columns}) points, x y z{normals}, not {table.shape}")
        finite = np.isfinite(table).all(axis=1)
        if not 0 < finite.sum() <= MAX_POINTS:
            raise InputError(f"there are {finite.sum():,} finite points, and a model takes 1 to {MAX_POINTS:,}")
        distinct, inverse = np.unique(table[finite], axis=0, return_inverse=True)
        rows = np.full(len(table), -1)
        rows[finite] = inverse.ravel()
        return to_unit_ball(distinct), rows

    @torch.inference_mode()
    def _logits(self, points: Array) -> torch.Tensor:
        """Too few points are repeated, as in training."""
        filled = np.resize(points, (max(len(points), self._size), self.columns))
        return self._model(torch.from_numpy(filled)[None].to(self._device))[0].cpu()
