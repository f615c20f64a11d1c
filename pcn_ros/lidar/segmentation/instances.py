"""Group the pillars' votes into instances: single vehicles and people.

Votes are pooled in small cells. Each cell then joins the densest cell whose box holds it, as in quick shift. Two road
users cannot overlap, so a vote that lands inside one's box is a vote for it.
"""

from dataclasses import dataclass

import numpy as np
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array

# The side of the cells in which votes are pooled, in metres.
VEHICLE_CELL = 0.4
PERSON_CELL = 0.12
# Votes further apart than this are not compared, in metres: first among the cells, then among the groups that those
# form. The second round joins the parts of a long truck.
CELL_REACH = 2.0
GROUP_REACH = 9.0
# As shares of a box's length and width: the spread of its votes, and how far from its centre a vote is still its own.
KERNEL_WIDTH = 0.15
CAPTURE = 0.45


@dataclass(frozen=True)
class Votes:
    """One row for each pillar that is likely enough to be part of a road user."""

    weights: Array  # (V,): that probability
    is_person: Array  # (V,)
    centres: Array  # (V, 2): of the object
    log_sizes: Array  # (V, 2): of its length and width
    axes: Array  # (V, 2): the cosine and sine of twice its yaw


def group_votes(votes: Votes) -> Array:
    """(V,): each vote's instance, numbered from 0."""
    groups = _merge(votes, _pool_in_cells(votes), CELL_REACH)
    return _merge(votes, groups, GROUP_REACH)


def _merge(votes: Votes, groups: Array, reach: float) -> Array:
    """From each vote's group, (V,), to its group once those that describe one object are joined."""
    mass = np.bincount(groups, votes.weights)

    def group_means(values: Array) -> Array:
        return np.column_stack([np.bincount(groups, votes.weights * column) / mass for column in values.T])

    centres = group_means(votes.centres)
    sizes = np.exp(group_means(votes.log_sizes))
    cos, sin = group_means(votes.axes).T
    hosts, guests, offsets = _near_pairs_in_boxes(centres, sizes, np.arctan2(sin, cos) / 2, reach)

    kernel = np.exp(-0.5 * np.square(offsets / KERNEL_WIDTH).sum(axis=0))
    density = mass + np.bincount(hosts, mass[guests] * kernel, len(mass))
    captured = np.abs(offsets).max(axis=0, initial=0) < CAPTURE
    modes = _climb(density, hosts[captured], guests[captured])
    return np.asarray(np.unique(modes, return_inverse=True)[1][groups])


def _pool_in_cells(votes: Votes) -> Array:
    cell_size = np.where(votes.is_person, PERSON_CELL, VEHICLE_CELL)
    x, y = np.floor(votes.centres.T / cell_size).astype(np.int64)
    return np.asarray(np.unique(((x << 24) + y) * 2 + votes.is_person, return_inverse=True)[1])


def _near_pairs_in_boxes(centres: Array, sizes: Array, yaws: Array, reach: float) -> tuple[Array, Array, Array]:
    """All ordered pairs of near boxes, and (2, pairs) the second's place in the first's box, as shares of its size."""
    first, second = cKDTree(centres).query_pairs(reach, output_type="ndarray").T
    hosts = np.concatenate([first, second])
    guests = np.concatenate([second, first])
    x, y = (axis[guests] - axis[hosts] for axis in centres.T)
    cos, sin = np.cos(yaws)[hosts], np.sin(yaws)[hosts]
    length, width = (side[hosts] for side in sizes.T)
    return hosts, guests, np.stack([(cos * x + sin * y) / length, (cos * y - sin * x) / width])


def _climb(density: Array, hosts: Array, guests: Array) -> Array:
    """Each group's mode: go to its densest host, and on from there, until there is no denser one."""
    by_density = np.argsort(density, kind="stable")
    rank = np.argsort(by_density)
    best_rank = rank.copy()
    np.maximum.at(best_rank, guests, rank[hosts])
    modes = by_density[best_rank]
    while (modes[modes] != modes).any():
        modes = modes[modes]
    return np.asarray(modes)
