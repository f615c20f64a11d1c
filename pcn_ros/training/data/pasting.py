"""Cut objects and clutter out of one scan and paste them into another, with the shadows that they cast and lie in.

A cutout is turned about the sensor and keeps about its range, so it still shows the side that a sensor would see.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.random import Generator
from scipy.spatial import cKDTree

from pcn_ros.classes import DECLINED, is_person
from pcn_ros.geometry import Array, group_by, rotate_z, to_box, wrap_angle
from pcn_ros.io.labelled_scans import BACKGROUND, NO_SURFACE, LabelledScan
from pcn_ros.lidar.segmentation.ground import height_over_ground
from pcn_ros.lidar.segmentation.segmenter import Segmenter
from pcn_ros.settings import NO_MODEL

MIN_POINTS = 12
# In metres: the ranges at which cutouts are taken, and the widest piece of clutter.
NEAREST = 3.0
FURTHEST = 55.0
WIDEST_CLUTTER = 7.0
# Points in this band of heights over the ground are in an object's way, in metres.
OBSTACLE_BAND = (0.3, 2.0)
# Shadows are cast in columns of this angle, in radians.
COLUMN_ANGLE = 0.006
PLACES_TRIED = 12
# The share of cutouts that are put as close to something else as they fit.
CROWDED_SHARE = 0.5


@dataclass(frozen=True)
class Cutout:
    points: Array  # (N, 3): x and y about the sensor, and the height over the ground
    box: Array  # (7,), in the same coordinates
    class_id: int  # DECLINED for clutter
    surface_id: int

    @cached_property
    def is_person(self) -> bool:
        return bool(is_person(np.asarray(self.class_id)))

    def moved(self, turn: float, range_factor: float) -> "Cutout":
        shift = np.append(self.box[:2] * (range_factor - 1), 0)
        box = np.array([*rotate_z(self.box[:3] + shift, turn), *self.box[3:6], self.box[6] + turn])
        return replace(self, points=rotate_z(self.points + shift, turn), box=box)

    def varied(self, rng: Generator) -> "Cutout":
        """Mirrored or not, and resized. Clutter has no true proportions, so it varies most."""
        side = rng.choice([-1, 1])
        wider, taller = np.exp(rng.normal(0, 0.2 if self.class_id == DECLINED else 0.04, 2))
        scale = np.array([wider, wider, taller])
        foot = np.append(self.box[:2], 0)
        points = ((self.points - foot) * scale + foot) * (1, side, 1)
        box = self.box * (1, side, taller, *scale, side)
        return replace(self, points=points, box=box)


def cut_objects(scan: LabelledScan) -> list[Cutout]:
    cutouts = []
    for owner, members in _groups(scan.owners):
        box = scan.boxes[owner].copy()
        ground = box[2] - box[5] / 2
        box[2] -= ground
        points = scan.points[members] - (0, 0, ground)
        cutouts.append(Cutout(points[points[:, 2] > 0.1], box, scan.class_ids[owner], scan.surface_ids[owner]))
    return _usable(cutouts)


def cut_clutter(scan: LabelledScan) -> list[Cutout]:
    """The small clusters that stand on the ground and hold no part of a road user."""
    heights = height_over_ground(*scan.points.T)
    cutouts = []
    for _, members in _groups(Segmenter(model=NO_MODEL).label(scan.points)):
        points = np.column_stack([scan.points[members, :2], heights[members]])
        low, high = points.min(axis=0), points.max(axis=0)
        is_small = (high - low)[:2].max() < WIDEST_CLUTTER
        if is_small and low[2] < 1 and high[2] > 0.6 and (scan.owners[members] == BACKGROUND).all():
            cutouts.append(Cutout(points, np.array([*(low + high) / 2, *high - low, 0]), DECLINED, NO_SURFACE))
    return _usable(cutouts)


def _groups(ids: Array) -> list[tuple[int, Array]]:
    members = np.flatnonzero(ids >= 0)
    distinct, order, counts = group_by(ids[members])
    return list(zip(distinct, np.split(members[order], np.cumsum(counts)), strict=False))


def _usable(cutouts: list[Cutout]) -> list[Cutout]:
    return [c for c in cutouts if len(c.points) >= MIN_POINTS and NEAREST < np.hypot(*c.box[:2]) < FURTHEST]


class Collage:
    """A scan that cutouts are pasted into."""

    def __init__(self, scan: LabelledScan, rng: Generator) -> None:
        self._rng = rng
        self._scan = scan
        heights = height_over_ground(*scan.points.T)
        self._in_band = (heights > OBSTACLE_BAND[0]) & (heights < OBSTACLE_BAND[1])
        self._bearings = np.arctan2(scan.points[:, 1], scan.points[:, 0])
        ground = scan.points[np.abs(heights) < 0.12][::7]
        self._ground_levels = ground[:, 2]
        self._ground = cKDTree(ground[:, :2], balanced_tree=False, compact_nodes=False)
        self._obstacles = cKDTree(scan.points[self._in_band, :2][::3], balanced_tree=False, compact_nodes=False)
        self._pasted = np.zeros((0, 2))

    @property
    def scan(self) -> LabelledScan:
        return self._scan

    def paste(self, cutout: Cutout) -> None:
        """Put it on free ground, if some is found."""
        placed = self._find_place(cutout.varied(self._rng))
        if placed is None:
            return
        level = self._ground_levels[self._ground.query(placed.box[:2])[1]]
        box = placed.box + np.array([0, 0, level, 0, 0, 0, 0])
        points = (placed.points + np.array([0, 0, level])).astype(np.float32)
        visible, shadowed = self._occlusion(points, box, placed)
        if visible.sum() >= MIN_POINTS / 2:
            self._insert(replace(placed, points=points[visible], box=box), placed.points[visible, 2], shadowed)

    def _find_place(self, cutout: Cutout) -> Cutout | None:
        rng = self._rng
        distance = np.hypot(*cutout.box[:2])
        bearings = rng.uniform(-np.pi, np.pi, 8 * PLACES_TRIED)
        distances = distance * rng.uniform(0.85, 1.2, len(bearings))
        places = distances[:, None] * np.column_stack([np.cos(bearings), np.sin(bearings)])
        # Ground that the sensor sees nearby shows that the place is in the open.
        in_the_open = self._ground.query(places, distance_upper_bound=0.8 + 0.06 * distance)[0] < np.inf
        room = self._obstacles.query(places, distance_upper_bound=10)[0]
        candidates = np.flatnonzero(in_the_open & (room > cutout.box[3:5].min() / 2))
        if rng.random() < CROWDED_SHARE:
            candidates = candidates[np.argsort(room[candidates])]
        for index in candidates[:PLACES_TRIED]:
            turn = bearings[index] - np.arctan2(cutout.box[1], cutout.box[0])
            placed = cutout.moved(turn, distances[index] / distance)
            if self._is_free(placed.box):
                return placed
        return None

    def _is_free(self, box: Array) -> bool:
        near = self._obstacles.query_ball_point(box[:2], np.hypot(box[3], box[4]) / 2)
        obstacles = np.vstack([self._obstacles.data[near], self._pasted])
        if (np.abs(to_box(np.pad(obstacles, ((0, 0), (0, 1))), box)[:, :2]) < box[3:5] / 2).all(axis=1).any():
            return False
        # The unseen side of an object takes room too.
        boxes = self._scan.boxes
        inside = np.abs(to_box(_footprint(box, 0)[:, None], boxes)[..., :2]) < boxes[:, 3:5] / 2
        return not inside.all(axis=2).any()

    def _occlusion(self, points: Array, box: Array, cutout: Cutout) -> tuple[Array, Array]:
        """Which of the cutout's points the scan leaves in sight, and the indices of the scan's points that it hides."""
        bearing = np.arctan2(box[1], box[0])
        outline = points
        if cutout.class_id != DECLINED and not cutout.is_person:
            # A vehicle's body casts a shadow also where it gave no return.
            outline = np.vstack([points, _footprint(box, -0.3), _footprint(box, 0.05)])
        angles, slopes, ranges = _polar(outline, bearing)
        first_angle = angles.min()
        columns = ((angles - first_angle) / COLUMN_ANGLE).astype(np.intp)
        lowest, highest, nearest = np.full((3, columns.max() + 1), np.inf) * [[1], [-1], [1]]
        np.minimum.at(lowest, columns, slopes)
        np.maximum.at(highest, columns, slopes)
        np.minimum.at(nearest, columns, ranges)

        past_first = np.abs(self._bearings - wrap_angle(bearing + (first_angle + angles.max()) / 2))
        others = np.flatnonzero(np.minimum(past_first, 2 * np.pi - past_first) < np.ptp(angles) / 2)
        other_angles, other_slopes, other_ranges = _polar(self._scan.points[others], bearing)
        other_columns = ((other_angles - first_angle) / COLUMN_ANGLE).astype(np.intp).clip(0, columns.max())
        behind = other_ranges > nearest[other_columns]
        shadowed = behind & (other_slopes >= lowest[other_columns]) & (other_slopes <= highest[other_columns])
        in_front = ~behind & self._in_band[others]
        skyline = np.full(len(nearest), -np.inf)
        np.maximum.at(skyline, other_columns[in_front], other_slopes[in_front])
        return (slopes > skyline[columns])[: len(points)], others[shadowed]

    def _insert(self, cutout: Cutout, heights: Array, shadowed: Array) -> None:
        scan = self._scan
        kept = np.ones(len(scan.points), bool)
        kept[shadowed] = False
        owner = BACKGROUND if cutout.class_id == DECLINED else len(scan.boxes)
        scan = replace(
            scan,
            points=np.concatenate([scan.points.compress(kept, axis=0), cutout.points]),
            owners=np.concatenate([scan.owners[kept], np.full(len(cutout.points), owner, scan.owners.dtype)]),
        )
        if owner != BACKGROUND:
            scan = replace(
                scan,
                boxes=np.vstack([scan.boxes, cutout.box]),
                class_ids=np.append(scan.class_ids, cutout.class_id),
                surface_ids=np.append(scan.surface_ids, cutout.surface_id),
            )
        self._scan = scan
        in_band = (heights > OBSTACLE_BAND[0]) & (heights < OBSTACLE_BAND[1])
        self._in_band = np.concatenate([self._in_band[kept], in_band])
        self._bearings = np.concatenate([self._bearings[kept], np.arctan2(cutout.points[:, 1], cutout.points[:, 0])])
        self._pasted = np.vstack([self._pasted, cutout.points[in_band, :2][:: len(heights) // 64 + 1]])


def _footprint(box: Array, height_share: float) -> Array:
    """(N, 3) points that cover most of a level cut through a box, this share of its height above its centre."""
    along, across = np.meshgrid(np.linspace(-0.46, 0.46, 15), np.linspace(-0.46, 0.46, 7))
    local = np.column_stack([along.ravel(), across.ravel(), np.full(along.size, height_share)]) * box[3:6]
    return np.asarray(rotate_z(local, box[6]) + box[:3])


def _polar(points: Array, bearing: float) -> tuple[Array, Array, Array]:
    """Each point's angle from a bearing, the slope of its beam, and its level range."""
    x, y, z = points.T
    ranges = np.hypot(x, y)
    return wrap_angle(np.arctan2(y, x) - bearing), z / ranges, ranges
