"""Tracker inputs that are built from boxes, with no simulator and no network."""

from dataclasses import dataclass
from itertools import product

import numpy as np

from pcn_ros.classes import CLASSES, DECLINED
from pcn_ros.geometry import Clusters, rotate_z
from pcn_ros.lidar.objects import Estimates
from pcn_ros.lidar.tracking import kalman
from pcn_ros.lidar.tracking.config import TrackerSettings
from pcn_ros.lidar.tracking.detections import Detections
from pcn_ros.lidar.tracking.tracks import Tracks

SETTINGS = TrackerSettings()
SHAPE_POINTS = 64
CORNERS = np.array(list(product((-0.5, 0.5), repeat=3)))
CAR_SIZE = (4.0, 2.0, 1.5)
PERSON_SIZE = (0.6, 0.6, 1.7)
FRAGMENT_SIZE = (0.4, 0.4, 0.4)


@dataclass(frozen=True)
class BoxCluster:
    """A cluster whose points lie on the corners of a box, and what the networks are to say about it."""

    x: float = 10.0
    y: float = 0.0
    z: float = 0.0
    yaw: float = 0.0
    size: tuple = CAR_SIZE
    label: str = "car"
    objectness: float = 1.0  # the probability of its label; the rest is that of "declined"
    point_count: int = 200
    shape_value: float = 0.0  # every coordinate of its generated shape, to tell shapes apart
    is_classified: bool = True
    is_too_large: bool = False
    points: np.ndarray | None = None  # (N, 3), in place of the corners

    @property
    def box(self):
        return np.array([self.x, self.y, self.z, *self.size, self.yaw], float)

    @property
    def xyz(self):
        if self.points is not None:
            return np.array(self.points, float)
        corners = np.resize(CORNERS, (self.point_count, 3))
        return rotate_z(corners * self.size, self.yaw) + self.box[:3]

    @property
    def probabilities(self):
        probabilities = np.zeros(len(CLASSES))
        probabilities[DECLINED] = 1 - self.objectness
        probabilities[CLASSES.index(self.label)] += self.objectness
        return probabilities


def car(x=10.0, y=0.0, **changes):
    return BoxCluster(x, y, **changes)


def person(x=10.0, y=0.0, **changes):
    return BoxCluster(x, y, **{"label": "pedestrian", "size": PERSON_SIZE, **changes})


def clutter(x=10.0, y=0.0, **changes):
    """A small declined cluster."""
    return BoxCluster(x, y, **{"label": "declined", "size": FRAGMENT_SIZE, **changes})


def posts(rotation=0.0, translation=0j, count=12):
    """Static landmarks, after the scene has rotated about the sensor and then moved by x + iy."""
    numbers = np.arange(count)
    positions = (15 + 1.3 * numbers) * np.exp(2.4j * numbers)
    positions = positions * np.exp(1j * rotation) + translation
    return [clutter(position.real, position.imag, size=(0.3, 0.3, 2), point_count=40) for position in positions]


def round_wall(radius, arc=2 * np.pi):
    """A wall round the sensor. It fills the range profile, and is too large to be a landmark."""
    bearings = np.linspace(0, arc, 360)
    points = radius * np.column_stack([np.cos(bearings), np.sin(bearings), np.zeros(360)])
    return clutter(0, 0, points=points, is_too_large=True, is_classified=False)


def scan_inputs(box_clusters):
    """The `Clusters` and `Estimates` of one scan."""
    class_ids = np.array([CLASSES.index(cluster.label) for cluster in box_clusters], int)
    probabilities = np.reshape([cluster.probabilities for cluster in box_clusters], (-1, len(CLASSES)))
    boxes = np.reshape([cluster.box for cluster in box_clusters], (-1, 7))
    is_classified = np.array([cluster.is_classified for cluster in box_clusters], bool)
    is_too_large = np.array([cluster.is_too_large for cluster in box_clusters], bool)
    shape_values = np.array([cluster.shape_value for cluster in box_clusters], np.float32)
    shapes = np.tile(shape_values[class_ids != DECLINED, None, None], (1, 3, SHAPE_POINTS))
    clusters = Clusters.join([cluster.xyz for cluster in box_clusters])
    return clusters, Estimates(class_ids, probabilities, boxes, is_classified, is_too_large, shapes)


def detections_of(*box_clusters):
    return Detections.from_estimates(*scan_inputs(box_clusters))


def measurements_of(*box_clusters):
    return detections_of(*box_clusters).measurements(np.arange(len(box_clusters)))


def tracks_at(*box_clusters, hits=3):
    """Tracks that stand still, with the boxes and classes of these clusters, and no votes or shapes."""
    tracks = Tracks.blank(len(box_clusters), SHAPE_POINTS)
    tracks.ids[:] = np.arange(len(tracks))
    tracks.hits[:] = hits
    tracks.class_ids[:] = [CLASSES.index(cluster.label) for cluster in box_clusters]
    tracks.states, tracks.covariances = kalman.initiate(measurements_of(*box_clusters), SETTINGS.kalman)
    return tracks
