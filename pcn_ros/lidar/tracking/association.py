"""Which sighting belongs to which track. Only near pairs are looked at, so the work grows with the crowd."""

import numpy as np
from scipy.sparse import csr_matrix
from scipy.sparse.csgraph import min_weight_full_bipartite_matching

from pcn_ros.geometry import Array, Clusters, to_box
from pcn_ros.lidar.neighbours import near_pairs
from pcn_ros.lidar.tracking.tracks import Sightings

NEIGHBOURS = 6
# Half of the longest vehicle.
REACH = 9.0
# A pair that costs more is no match. A cost is twice a negative log-likelihood.
GATE = 16.0


def match(boxes: Array, spreads: Array, seen: Sightings) -> tuple[Array, Array]:
    """The rows of predicted boxes, whose centres have (N, 2, 2) spreads, and those of their sightings."""
    rows, columns = near_pairs(boxes[:, :2], seen.boxes[:, :2], np.inf, NEIGHBOURS)
    costs = _costs(boxes[rows], spreads[rows], seen.boxes[columns], seen.margins[columns, ::3].sum(axis=1))
    return _cheapest(rows, columns, costs, (len(boxes), len(seen.boxes)))


def _costs(boxes: Array, spreads: Array, seen: Array, guessed: Array) -> Array:
    """`guessed`: how much of the length of each seen box lies past its points."""
    offset = seen[:, :2] - boxes[:, :2]
    along = np.stack([np.cos(seen[:, 6]), np.sin(seen[:, 6])], axis=1)
    footprints = [np.sort(each[:, 3:5], axis=1) for each in (boxes, seen)]
    mismatch, turned = np.abs(footprints[0] - footprints[1]), np.sin(seen[:, 6] - boxes[:, 6])
    # A box that is sized or turned wrongly has its centre wrong too.
    slip = 0.5 * np.abs(turned) * np.diff(footprints[0])[:, 0] + 0.3 * mismatch[:, 0] + 0.08 + 0.05 * seen[:, 4]
    spreads = spreads + np.square(slip)[:, None, None] * np.eye(2)
    spreads += np.square(0.2 * guessed + 0.4 * mismatch[:, 1])[:, None, None] * along[:, :, None] * along[:, None]
    distance = (offset[:, None] @ np.linalg.solve(spreads, offset[..., None]))[:, 0, 0]
    unlike = np.square(np.log(footprints[0] / footprints[1]) / 0.3).sum(axis=1)
    return np.asarray(distance + unlike + np.log(np.linalg.det(spreads) / 0.2**4).clip(0) / 2)


def _cheapest(rows: Array, columns: Array, costs: Array, shape: tuple[int, int]) -> tuple[Array, Array]:
    """The one-to-one pairs of least total cost. Each row also has a column of its own, which stands for no match."""
    fair, every = costs < GATE, np.arange(shape[0])
    places = np.append(rows[fair], every), np.append(columns[fair], shape[1] + every)
    table = csr_matrix((1 + np.append(costs[fair], np.full(shape[0], GATE)), places), (shape[0], sum(shape)))
    rows, columns = min_weight_full_bipartite_matching(table)
    return rows[columns < shape[1]], columns[columns < shape[1]]


def margins(clusters: Clusters, boxes: Array) -> Array:
    """(N, 6): how far each box reaches past its points, against and then along its x, y and z."""
    low, high = clusters.in_boxes(boxes).bounds
    return np.hstack([boxes[:, 3:6] / 2 + low, boxes[:, 3:6] / 2 - high])


def share_inside(clusters: Clusters, boxes: Array) -> Array:
    """Of each cluster's points in its box, which is given some slack."""
    local = clusters.in_boxes(boxes)
    inside = (np.abs(local.xyz) < local.per_point(0.2 + 0.7 * boxes[:, 3:6].T)).all(axis=0)
    return np.asarray(local.keep_points(np.asarray(inside)).counts / local.counts)


def outside(boxes: Array, places: Array) -> Array:
    """How far each place lies past a side of its box's footprint; negative within it."""
    return np.asarray((np.abs(to_box(places, boxes)) - boxes[:, 3:6] / 2)[:, :2].max(axis=1))


def inside(places: Array, boxes: Array, slack: Array | float = 0.0) -> tuple[Array, Array]:
    """Rows of (N, 3) places, each with the row of a box whose footprint holds it, give or take its slack."""
    rows, near = near_pairs(places[:, :2], boxes[:, :2], REACH, 3)
    held = outside(boxes[near], places[rows]) < np.broadcast_to(slack, len(places))[rows]
    return rows[held], near[held]
