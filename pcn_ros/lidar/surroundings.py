"""What a scan shows round each box: the surroundings network's input. Training and inference both build it here."""

from dataclasses import dataclass

import numpy as np
import torch

from pcn_ros.geometry import Array, Clusters, to_box
from pcn_ros.lidar.ground_map import GroundMap
from pcn_ros.lidar.range_image import BEAM_SEARCH, RangeImage, project
from pcn_ros.nn.road.surroundings import PROBES_ACROSS, PROBES_ALONG, PROBES_UP, Candidates

# How far a beam ends from a probe is told apart up to about this, in metres.
SURFACE_BAND = 0.4
# Round a box narrower than this, the probes draw in, in metres.
CAR_WIDTH = 1.6
# A cluster that the segmenter thinks less likely to be a road user is declined without asking the other networks.
MIN_OBJECTNESS = 0.15
MIN_PROBABILITY = 1e-4
POINTS_PER_CLUSTER = 256

_ALONG, _ACROSS, _UP = (np.array(probes, np.float32).T for probes in (PROBES_ALONG, PROBES_ACROSS, PROBES_UP))


@dataclass(frozen=True)
class Surroundings:
    """All that one scan measured, about the level sensor."""

    beams: RangeImage
    ground: GroundMap
    has_ground: bool

    @classmethod
    def of(cls, clustered: Array, ground: Array) -> "Surroundings":
        """From the (3, N) returns in clusters, and the (3, M) others."""
        return cls(RangeImage([clustered, ground]), GroundMap(ground), ground.size > 0)

    def describe(self, clusters: Clusters, boxes: Array, probabilities: Array, objectness: Array) -> Candidates:
        """One cluster for each of (B, 7) boxes. `objectness` (B,) is the segmenter's, or NaN if it gave none."""
        sensor = to_box(np.zeros(3), boxes)
        mirrors = np.where(sensor[:, :2] > 0, -1, 1)
        distance = np.hypot(sensor[:, 0], sensor[:, 1]).clip(0.1)
        probes, beam_gaps = self._probe(boxes.astype(np.float32), mirrors.astype(np.float32))
        clearance = boxes[:, 2] - boxes[:, 5] / 2 - self.ground.heights(boxes[:, :2])
        objectness = objectness.clip(0.01, 0.99)
        features = [
            2 * np.log(boxes[:, 3:6]) - 1,
            3 * np.tanh(_margins(clusters, boxes, mirrors)),
            2 * np.abs(sensor[:, :2]) / distance[:, None] - 1,
            5 * np.tanh(sensor[:, 2] / distance),
            np.log1p(distance) - 3,
            np.log(clusters.counts.clip(max=POINTS_PER_CLUSTER)) - 4,
            3 * beam_gaps / BEAM_SEARCH - 1,
            np.full(len(boxes), float(self.has_ground)),
            *_known_and_value(np.tanh(clearance * 4)),
            np.nan_to_num(3 * np.tanh(clearance)),
            *_known_and_value(np.log(objectness / (1 - objectness)) / 2),
            np.nan_to_num(2 * objectness - 1),
        ]
        log_probabilities = np.log(probabilities.clip(MIN_PROBABILITY))
        columns = (probes, np.column_stack(features), log_probabilities, boxes, mirrors)
        return Candidates(*(torch.from_numpy(column.astype(np.float32, copy=False)) for column in columns))

    def _probe(self, boxes: Array, mirrors: Array) -> tuple[Array, Array]:
        """(B, probes * 2): how far past each probe its beam went, and how near it ended. (B,): mean rows to a beam."""
        x, y, z, length, width, height, yaw = boxes.T[..., None]
        spread = np.minimum(width / CAR_WIDTH, 1)
        along = ((length * _ALONG[0] + spread * _ALONG[1]) * mirrors[:, :1])[:, :, None]
        across = ((width * _ACROSS[0] + spread * _ACROSS[1]) * mirrors[:, 1:])[:, None]
        cos, sin = np.cos(yaw)[..., None], np.sin(yaw)[..., None]
        probes = np.empty((3, len(boxes), _UP.shape[1], _ALONG.shape[1], _ACROSS.shape[1]), np.float32)
        probes[0] = (x[..., None] + cos * along - sin * across)[:, None]
        probes[1] = (y[..., None] + sin * along + cos * across)[:, None]
        probes[2] = (z + height * _UP[0] + _UP[1])[..., None, None]

        pixels, ranges = project(probes.reshape(3, -1))
        beam_ranges, rows_away = self.beams.nearest_beam(pixels)
        returned = beam_ranges < np.inf
        past = np.tanh((beam_ranges - ranges) * (1 / SURFACE_BAND))
        features = [(past * returned).reshape(len(boxes), -1), (1.5 * (1 - past * past)).reshape(len(boxes), -1)]
        return np.hstack(features), rows_away.reshape(len(boxes), -1).mean(axis=1)


def _margins(clusters: Clusters, boxes: Array, mirrors: Array) -> Array:
    """(B, 6): how far each mirrored box reaches past its points, at its low faces and then its high ones."""
    low, high = clusters.thinned(POINTS_PER_CLUSTER).in_boxes(boxes).bounds
    mirrored = np.pad(mirrors < 0, ((0, 0), (0, 1)))
    low, high = np.where(mirrored, -high, low), np.where(mirrored, -low, high)
    return np.hstack([boxes[:, 3:6] / 2 + low, boxes[:, 3:6] / 2 - high])


def _known_and_value(values: Array) -> tuple[Array, Array]:
    return np.isfinite(values), np.nan_to_num(values)
