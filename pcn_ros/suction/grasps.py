"""Choosing and ranking grasps, spread over every side of the part that seals."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pcn_ros.geometry import Array, dot, norm, unit_vectors
from pcn_ros.settings import GraspSettings
from pcn_ros.suction.border import GoodArea
from pcn_ros.suction.cancellation import raise_if_cancelled
from pcn_ros.suction.samples import SurfaceSamples
from pcn_ros.suction.seal import SealModel

GRAVITY = 9.81  # m/s^2
FRICTION = 0.5  # the coefficient between the lip and the part
SAFETY_FACTOR = 2.0  # on the static load

MAX_MARGIN = 2.0  # a wider margin between the lip and the nearest leak adds no quality
MIN_SPACING = 2.0  # between grasps on one side: a cup's diameter
SAME_SIDE_COSINE = 0.8  # grasps whose axes agree less need no spacing, as on the two sides of a plate
MIN_VISIBILITY_RATIO = 0.6  # one side of a sheet is not grasped if it sees less sky than this share of the other's
MAX_CANDIDATES_VERIFIED = 3000


@dataclass(frozen=True)
class Grasp:
    position: Array  # (3,): the cup's tip (m)
    approach: Array  # (3,): a unit vector into the part
    quality: float  # 0 to 1
    margin: float  # how far the cup can slip and still seal (m), up to its own diameter
    lever: float  # the lever arm of the part's weight about the tip (m)


class GraspPlanner:
    """Here `cups` are N cup poses: the points are the tips, and the normals are the axes, away from the part."""

    def __init__(self, seal: SealModel, settings: GraspSettings, good_area: GoodArea) -> None:
        self._seal = seal
        self._surface = seal.surface
        self._settings = settings
        self._good_area = good_area
        up = unit_vectors(np.array(settings.up))
        self._up = up if up.any() else None

    def plan(self, good_samples: SurfaceSamples) -> tuple[list[Grasp], str]:
        """The grasps, best first, and an empty string. If there are none, the string says why."""
        candidates = good_samples + self._balance_points(good_samples)
        cups, margins = self._cup_poses(candidates)

        within_tilt = self._within_tilt(cups)
        if not within_tilt.any():
            return [], "no place that seals faces within max_tilt of up"
        cups, margins = cups[within_tilt], margins[within_tilt]

        holds_load = self._holds_load(cups)
        if not holds_load.any():
            return [], "no place that seals would hold its mass at this vacuum"
        cups, margins = cups[holds_load], margins[holds_load]

        cups, margins = self._select(cups, margins)
        if not len(cups):
            return [], "no place that is marked good passes the dense check"
        return self._ranked_grasps(cups, margins), ""

    def _balance_points(self, samples: SurfaceSamples) -> SurfaceSamples:
        """On each side, the exact place where the part's weight has no lever arm, if that place is good."""
        closest = samples[_best_in_each_group(_side_ids(samples.normals), -self._lever_arms(samples))]
        centre_of_mass = self._surface.centre_of_mass
        lift_directions = self._lift_directions(closest)

        # Follow the lift direction from the centre of mass to each tangent plane, unless the two are nearly parallel.
        cosines = dot(lift_directions, closest.normals)
        plane_distances = dot(closest.points - centre_of_mass, closest.normals)
        travel = plane_distances / np.where(np.abs(cosines) > 0.1, cosines, np.inf)
        intersections = centre_of_mass + travel[:, None] * lift_directions
        return self._good_area.select(self._surface.project(intersections))

    def _cup_poses(self, samples: SurfaceSamples) -> tuple[SurfaceSamples, Array]:
        """A cup pose for each open side of each sample, and their margins. A sheet has two open sides."""
        margins = self._good_area.margins(samples, MAX_MARGIN)
        front_open, back_open = self._seal.tool.open_sides(samples)
        cups = samples[front_open] + samples[back_open].flipped()
        return cups, np.append(margins[front_open], margins[back_open])

    def _within_tilt(self, cups: SurfaceSamples) -> Array:
        """(N,) mask of the cups whose axis is within `max_tilt` of `up`."""
        if self._up is None:
            return np.ones(len(cups), bool)
        return cups.normals @ self._up >= np.cos(self._settings.max_tilt) - 1e-6

    def _lift_directions(self, cups: SurfaceSamples) -> Array:
        """(N, 3), against gravity. With no `up`, the part is taken to lie with the grasped side on top."""
        if self._up is None:
            return cups.normals
        return np.broadcast_to(self._up, cups.normals.shape)

    def _torques(self, cups: SurfaceSamples) -> Array:
        """(N, 3): the torque about each tip that carries a unit weight."""
        return np.cross(self._surface.centre_of_mass - cups.points, self._lift_directions(cups))

    def _lever_arms(self, cups: SurfaceSamples) -> Array:
        return norm(self._torques(cups))

    def _holds_load(self, cups: SurfaceSamples) -> Array:
        """(N,) mask of the cups whose vacuum carries the pull and the tipping and, by friction, the shear and twist."""
        lift_directions = self._lift_directions(cups)
        torques = self._torques(cups)
        # These are per unit of weight. The lip's radius is 1, so a torque equals the force that it needs at the lip.
        pull = np.maximum(dot(lift_directions, cups.normals), 0)
        tipping = norm(np.cross(torques, cups.normals))
        shear = norm(np.cross(lift_directions, cups.normals))
        twist = np.abs(dot(torques, cups.normals))
        load_factors = pull + tipping + (shear + twist) / FRICTION

        required_forces = SAFETY_FACTOR * self._settings.mass * GRAVITY * load_factors
        suction_force = self._settings.vacuum * np.pi * self._surface.cup_radius**2
        return required_forces <= suction_force

    def _qualities(self, cups: SurfaceSamples, margins: Array) -> Array:
        """(N,) from 0 to 1: higher for a wider margin and a shorter lever arm."""
        margin_quality = 1 - 0.9 * (1 - margins / MAX_MARGIN) ** 2
        relative_lever_arms = self._lever_arms(cups) / (self._surface.diagonal / 4)
        return margin_quality / (1 + relative_lever_arms)

    def _select(self, cups: SurfaceSamples, margins: Array) -> tuple[SurfaceSamples, Array]:
        """Take each side's best cup, then each side's second best, until there are `max_grasps`.

        A cup is taken only if it passes the dense check, and it then suppresses its neighbours. Returns the chosen
        cups, aligned with the surface, and their margins.
        """
        max_grasps = self._settings.max_grasps
        spacing = max(MIN_SPACING, 0.6 * np.sqrt(self._good_area.area / max_grasps))
        qualities = self._qualities(cups, margins)
        sides = _side_ids(cups.normals)
        shortlist = _best_in_each_voxel(cups.points, sides, qualities, voxel_size=spacing / 3)
        queues = _queues_by_side(shortlist, sides, qualities)

        chosen = cups[:0]
        chosen_indices: list[int] = []
        suppressed = np.zeros(len(cups), bool)
        for _ in range(0, MAX_CANDIDATES_VERIFIED, len(queues)):
            raise_if_cancelled()
            batch = _pop_from_each_queue(queues, suppressed)
            if len(chosen) == max_grasps or not len(batch):
                break
            batch = _best_first(batch, qualities)
            aligned = self._seal.align(cups[batch])
            for position in np.flatnonzero(self._is_feasible(aligned)):
                index = batch[position]
                if not suppressed[index] and len(chosen) < max_grasps:
                    chosen += aligned[[position]]
                    chosen_indices.append(index)
                    suppressed[_neighbours_on_same_side(cups, shortlist, index, spacing)] = True
        return chosen, margins[chosen_indices]

    def _is_feasible(self, cups: SurfaceSamples) -> Array:
        """(N,) mask. Aligning a cup turns its axis, so the tilt and the load are checked again."""
        feasible = self._within_tilt(cups) & self._holds_load(cups) & ~self._is_inside_open_mesh(cups)
        feasible[feasible] = self._seal.verify(cups[feasible])
        return feasible

    def _is_inside_open_mesh(self, cups: SurfaceSamples) -> Array:
        """(N,) mask of the cups on the far more enclosed side of a sheet, as inside a solid that lacks a face."""
        tool = self._seal.tool
        _, on_sheet = tool.open_sides(cups)
        own_visibility = tool.sky_visibility(cups[on_sheet])
        other_visibility = tool.sky_visibility(cups[on_sheet].flipped())

        inside = np.zeros(len(cups), bool)
        inside[on_sheet] = own_visibility < MIN_VISIBILITY_RATIO * other_visibility
        return inside

    def _ranked_grasps(self, cups: SurfaceSamples, margins: Array) -> list[Grasp]:
        """Convert to metres, and sort the best first."""
        cup_radius = self._surface.cup_radius
        positions = self._surface.in_metres(cups.points)
        approaches = 0 - cups.normals  # plain negation would print zeros as -0.0
        qualities = self._qualities(cups, margins)
        lever_arms = self._lever_arms(cups)
        grasps = [
            Grasp(
                position=positions[index],
                approach=approaches[index],
                quality=float(qualities[index]),
                margin=float(margins[index] * cup_radius),
                lever=float(lever_arms[index] * cup_radius),
            )
            for index in range(len(cups))
        ]
        return sorted(grasps, key=lambda grasp: -grasp.quality)


def _side_ids(normals: Array) -> Array:
    """(N,) integers under 27, which bin (N, 3) normals by the 26 directions to a cube's faces, edges and corners."""
    ternary_digits = np.rint(1.3 * normals).astype(np.int64) + 1
    return ternary_digits @ (1, 3, 9)


def _best_in_each_group(groups: Array, values: Array) -> Array:
    """The index of the highest of (N,) values in each of the (N,) groups."""
    order = np.lexsort((-values, groups))
    starts_group = np.append(True, np.diff(groups[order]) != 0)
    return order[starts_group]


def _best_in_each_voxel(points: Array, sides: Array, qualities: Array, voxel_size: float) -> Array:
    """The index of the best cup of each side in each voxel."""
    voxels = np.floor(points / voxel_size).astype(np.int64)
    voxel_keys = voxels @ (1 << 5, 1 << 23, 1 << 41)  # the lowest five bits are left for the side
    return _best_in_each_group(voxel_keys + sides, qualities)


def _best_first(indices: Array, qualities: Array) -> Array:
    return indices[np.argsort(-qualities[indices], kind="stable")]


def _queues_by_side(indices: Array, sides: Array, qualities: Array) -> list[Iterator[int]]:
    """For each side, an iterator over its share of `indices`, best first."""
    sides = sides[indices]
    return [iter(_best_first(indices[sides == side], qualities)) for side in np.unique(sides)]


def _pop_from_each_queue(queues: list[Iterator[int]], suppressed: Array) -> Array:
    """The next index that is not suppressed, from each queue that still has one."""
    batch = []
    for queue in queues:
        for index in queue:
            if not suppressed[index]:
                batch.append(index)
                break
    return np.array(batch, int)


def _neighbours_on_same_side(cups: SurfaceSamples, indices: Array, centre: int, radius: float) -> Array:
    """Those of `indices` whose cups are within `radius` of the cup at index `centre`, and face much the same way."""
    near = indices[norm(cups.points[indices] - cups.points[centre]) < radius]
    return near[cups.normals[near] @ cups.normals[centre] > SAME_SIDE_COSINE]
