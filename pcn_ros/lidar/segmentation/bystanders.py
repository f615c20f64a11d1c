"""Part people from the vehicle that they stand before, where a finer grid than the segmenter's shows a gap."""

import numpy as np

from pcn_ros.geometry import Array, Clusters, group_by
from pcn_ros.lidar.neighbours import near_pairs
from pcn_ros.lidar.segmentation.footprints import AXES, Footprints

# In metres: the height of a person's top, that of the lowest point at most, and the footprint's larger side.
TOP, FOOT, SIDE = (1.2, 2.1), 0.6, (0.2, 1.1)
# The rest of the cluster is at least this long and high, and the person's middle this far before its long side.
LENGTH, HEIGHT, BEFORE = 1.5, 0.9, 0.3
LEAST_COLUMNS, LIMB = 6, 0.7


def bystanders(footprints: Footprints) -> Array:
    """For each column: 0, or the number of the person who is cut off its cluster."""
    columns, piece = footprints.columns, footprints.touching()
    _, order, counts = group_by(piece)
    pieces = Clusters(columns.xyz.take(order, axis=1), counts)
    (low, high), cluster = pieces.bounds, columns.per_point(np.arange(len(columns)))[order[pieces.starts]]
    side, top = (high - low)[:, :2].max(axis=1), high[:, 2]
    person = (top > TOP[0]) & (top < TOP[1]) & (side > SIDE[0]) & (side < SIDE[1]) & (counts >= LEAST_COLUMNS)
    person &= np.minimum.reduceat(footprints.feet[order], pieces.starts) < FOOT
    small = ~person & (side < SIDE[1] / 2)
    body = ~person & ~small
    person &= np.bincount(cluster, body)[cluster] > 0
    rows, middles, numbers = np.flatnonzero(person), (low + high)[:, :2] / 2, np.cumsum(person) * person
    if len(rows):
        # A hand or a foot may be a piece of its own.
        loose = np.flatnonzero(small)
        limbs, owners = near_pairs(middles[loose], middles[rows], LIMB, 1)
        limbs, owners = loose[limbs], rows[owners]
        numbers[limbs] = numbers[owners] * (cluster[limbs] == cluster[owners])
        rest = columns.keep_points(body[piece]).take(cluster[rows])
        numbers *= np.append(False, _before(middles[rows], rest))[numbers]
    return np.asarray(numbers[piece])


def _before(places: Array, rest: Clusters) -> Array:
    """A vehicle's own end, cut off at a glancing angle, is never on the sensor's side of its flank."""
    outline, every = Footprints(rest, rest.xyz[2]), np.arange(len(rest))
    reach = outline.reach[:, :, outline.angle, every]
    across = reach.sum(axis=0).argmin(axis=0)
    (against, along), place = reach[:, across, every], (AXES[across, outline.angle] * places).sum(axis=1)
    ahead = np.where(along > against, -against - place, place - along)
    return np.asarray((ahead > BEFORE) & (reach.sum(axis=0).max(axis=0) > LENGTH) & (rest.bounds[1][:, 2] > HEIGHT))
