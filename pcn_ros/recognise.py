"""Use a trained classification or labelling model on clouds and meshes."""

import math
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
SAMPLES_PER_FACE = 4
MAX_MESH_SAMPLES = 100_000
CLASSIFICATION_PATCHES = 8  # each of the network's input size; more points would hardly change the class
MAX_POINTS_PER_PASS = 100_000  # bounds the memory that labelling takes
NO_LABEL = -1


class Recogniser:
    """Classifies a shape, or labels each of its points.

    Points are (N, 3), or (N, 6) with normals for a model that was trained with them. Any unit and position will do.
    """

    def __init__(self, model: str | Path, device: str = "auto") -> None:
        self._device = choose_device(str(device))
        self._model = RecognitionModel.load(str(model)).to(self._device)
        config = self._model.config
        self.task = self._model.task
        self.names = config.names
        self.columns = 3 + config.network.attributes
        self._input_points = config.network.input_points

    def classify(self, points: ArrayLike) -> tuple[str, float]:
        """The name of the most likely class, and its probability. Missing returns (NaN) are left out."""
        self._require_task("classification")
        normalised, _ = self._normalise(points)
        stride = math.ceil(len(normalised) / (CLASSIFICATION_PATCHES * self._input_points))
        probabilities = self._logits(normalised[::stride]).softmax(0)
        return self.names[int(probabilities.argmax())], probabilities.max().item()

    def label(self, points: ArrayLike) -> Array:
        """Each point's label as an index into `names`, (N,). A missing return gets -1."""
        self._require_task("labelling")
        normalised, indices = self._normalise(points)
        labels = np.empty(len(normalised), np.int32)
        pass_count = math.ceil(len(normalised) / MAX_POINTS_PER_PASS)
        for offset in range(pass_count):
            # Interleaved subsets, so that each pass sees the whole shape.
            subset = normalised[offset::pass_count]
            logits = self._logits(subset)[: len(subset)]
            labels[offset::pass_count] = logits.argmax(1).numpy()
        return np.where(indices >= 0, labels[indices], NO_LABEL)

    def sample_mesh(self, vertices: ArrayLike, faces: ArrayLike) -> Array:
        """Points on a mesh, (N, columns), to give to `classify` or `label`. They are the same on every call."""
        vertices, faces, _ = check_mesh(vertices, faces)
        count = max(SAMPLES_PER_FACE * len(faces), CLASSIFICATION_PATCHES * self._input_points)
        samples, _ = sample_surface(vertices[faces], min(count, MAX_MESH_SAMPLES), np.random.default_rng(0))
        return samples[:, : self.columns]

    def label_faces(self, vertices: ArrayLike, faces: ArrayLike) -> Array:
        """Each face's label, (F,): that of the surface sample nearest to its centre."""
        samples = self.sample_mesh(vertices, faces)
        sample_labels = self.label(samples)
        centres = np.asarray(vertices)[np.asarray(faces)].mean(axis=1)
        _, nearest_samples = cKDTree(samples[:, :3]).query(centres)
        return sample_labels[nearest_samples]

    def _require_task(self, task: str) -> None:
        if self.task != task:
            raise ModelError(f"this is a model for the task '{self.task}', not for {task}")

    def _normalise(self, points: ArrayLike) -> tuple[Array, Array]:
        """Return the distinct finite points, sorted and scaled into the unit ball, (M, columns).

        Also return each input point's index among them, (N,), which is -1 for a missing return.
        """
        table = self._as_table(points)
        is_finite = np.isfinite(table).all(axis=1)
        finite_count = is_finite.sum()
        if not 0 < finite_count <= MAX_POINTS:
            raise InputError(f"there are {finite_count:,} finite points, and a model takes 1 to {MAX_POINTS:,}")
        distinct, inverse = np.unique(table[is_finite], axis=0, return_inverse=True)
        indices = np.full(len(table), -1)
        indices[is_finite] = inverse.ravel()
        return to_unit_ball(distinct), indices

    def _as_table(self, points: ArrayLike) -> Array:
        try:
            table = np.asarray(points, float)
        except (ValueError, TypeError) as error:
            raise InputError(f"the points are not an array of numbers: {error}") from None
        if table.ndim != 2 or table.shape[1] != self.columns:
            contents = "x y z and a normal" if self.columns > 3 else "x y z"
            raise InputError(f"this model needs (N, {self.columns}) points, {contents}, not {table.shape}")
        return table

    @torch.inference_mode()
    def _logits(self, points: Array) -> torch.Tensor:
        """(classes,) logits for classification, or (points, labels) for labelling.

        Fewer points than the network's input size are repeated up to it, as in training.
        """
        padded = np.resize(points, (max(len(points), self._input_points), self.columns))
        batch = torch.from_numpy(padded)[None].to(self._device)
        return self._model(batch)[0].cpu()
