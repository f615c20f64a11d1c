"""Rejoin the pieces of a vehicle: those seen through or over its windows, and those beyond a pole's shadow."""

import numpy as np

from pcn_ros.geometry import Array, wrap_angle
from pcn_ros.lidar.neighbours import near_pairs, sector_of
from pcn_ros.lidar.segmentation.footprints import Footprints, fits

# In metres. Two pieces join only if they fit a length and width together, squared up to the body's sides: one behind
# the other, either side of a shadow, or either side of one that falls on a cabin, where no two vehicles meet.
FOOTPRINTS = np.array([(4.6, 2.0), (5.4, 2.0), (7.0, 2.5)])
CABIN = 1.15
# The body must be this long, so that two people never join.
LEAST_LENGTH, LEAST_TOP = 1.0, 0.6
# What shows through or over the body hangs in the air, and is no higher than a car's roof or the body.
LEAST_FOOT, ROOF, OVER_BODY, OVERHANG = 0.4, 1.6, 0.15, 0.4
# Across a shadow, the two edges are this close and their heights this alike.
WIDEST_SHADOW, HEIGHT_STEP, EDGE = 1.5, 0.4, 0.2
NEIGHBOURS = 12


def rejoin(footprints: Footprints, skyline: Array) -> Array:
    """For each cluster, the one that it is part of. `skyline` is from `nearest_by_sector`."""
    reach, angle, (low, high) = footprints.reach.copy(), footprints.angle, footprints.columns.bounds
    owner, centre = np.arange(len(angle)), (low + high)[:, :2] / 2
    length = reach[:, :, angle, owner].sum(axis=0).max(axis=0)
    bodies = np.flatnonzero((length > LEAST_LENGTH) & (length < FOOTPRINTS.max()) & (high[:, 2] > LEAST_TOP))
    rows, piece = near_pairs(centre[bodies], centre, FOOTPRINTS[0, 0], NEIGHBOURS)
    body = bodies[rows]
    related, room = _belong(footprints, body, piece, skyline)
    # What lies within a longer body's own length is part of it too.
    room[:, 0] = np.maximum(room[:, 0], length[body] + EDGE)
    wanted = related & fits(np.maximum(reach[:, :, angle[body], body], reach[:, :, angle[body], piece]), *room.T)
    body, piece, room = body[wanted], piece[wanted], room[wanted]
    for pair in np.argsort(np.hypot(*(centre[body] - centre[piece]).T), kind="stable"):
        first, second = _root(owner, body[pair]), _root(owner, piece[pair])
        both = np.maximum(reach[..., first], reach[..., second])
        if fits(both[..., angle[body[pair]]], *room[pair]):
            owner[second], reach[..., first] = first, both
    while (owner[owner] != owner).any():
        owner = owner[owner]
    return owner


def _belong(footprints: Footprints, body: Array, piece: Array, skyline: Array) -> tuple[Array, Array]:
    """Whether the line of sight explains the gap between each body and piece, and the footprint that they may fill."""
    columns, (low, high) = footprints.columns, footprints.columns.bounds
    bearing = np.arctan2(low[:, 1] + high[:, 1], low[:, 0] + high[:, 0])
    depth, across, top = columns.rotated(-bearing).xyz
    slant, nearest = np.arctan2(across, depth), np.minimum.reduceat(depth, columns.starts)
    right, left = (extreme.reduceat(slant, columns.starts) for extreme in (np.minimum, np.maximum))
    aside, slack = wrap_angle(bearing[piece] - bearing[body]), OVERHANG / np.maximum(nearest[body], 1)

    behind = (aside + right[piece] > right[body] - slack) & (aside + left[piece] < left[body] + slack)
    behind &= nearest[piece] > nearest[body]
    behind &= np.minimum.reduceat(footprints.feet, columns.starts)[piece] > LEAST_FOOT
    behind &= high[piece, 2] < np.maximum(high[body, 2] + OVER_BODY, ROOF)

    # Each cluster's right and left edge: its height and its depth.
    at_edge = np.abs(slant - columns.per_point(np.stack([right, left]))) * depth < EDGE
    tops = np.maximum.reduceat(np.where(at_edge, top, 0), columns.starts, axis=1)
    depths = np.minimum.reduceat(np.where(at_edge, np.hypot(depth, across), 1e6), columns.starts, axis=1)
    side = (aside > 0).astype(np.intp)
    here, there = depths[side, body], depths[1 - side, piece]
    start, end = np.minimum(left[body], aside + left[piece]), np.maximum(right[body], aside + right[piece])
    beyond = (end > start) & (np.hypot((end - start) * here, there - here) < WIDEST_SHADOW)
    beyond &= np.abs(tops[side, body] - tops[1 - side, piece]) < HEIGHT_STEP
    gap = bearing[body] + start + (end - start) * np.array([[0.25], [0.5], [0.75]])
    beyond &= (skyline[sector_of(gap, len(skyline))] < np.minimum(here, there) - 2 * EDGE).all(axis=0)
    return behind | beyond, FOOTPRINTS[beyond * (1 + (np.minimum(tops[side, body], tops[1 - side, piece]) > CABIN))]


def _root(owner: Array, cluster: int) -> int:
    while owner[cluster] != cluster:
        cluster = owner[cluster]
    return cluster
