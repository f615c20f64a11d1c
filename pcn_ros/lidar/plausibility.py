"""Rules that every published box keeps: a size that its class can have, a place on the road, and room of its own."""

from itertools import product

import numpy as np

from pcn_ros.classes import CLASSES, is_vehicle
from pcn_ros.geometry import Array, Clusters, norm, resize_far_faces, rotate_z, to_box
from pcn_ros.lidar.ground_map import GroundMap
from pcn_ros.lidar.neighbours import near_pairs

# The least and the greatest length, width and height, in metres.
SIZE_LIMITS = {
    "declined": ((0, 0, 0), (np.inf, np.inf, np.inf)),
    "car": ((2.4, 1.35, 1.05), (6.5, 2.3, 2.3)),
    "van": ((3.4, 1.5, 1.5), (7.8, 2.5, 3.2)),
    "truck": ((3.8, 1.7, 1.7), (20, 3, 4.5)),
    "bus": ((5.5, 2, 2.2), (19, 3, 4.5)),
    "pedestrian": ((0.2, 0.25, 0.8), (1.5, 1.3, 2.2)),
    "cyclist": ((1.1, 0.3, 1), (2.6, 1.2, 2.2)),
}
MIN_SIZES, MAX_SIZES = np.array([SIZE_LIMITS[name] for name in CLASSES]).transpose(1, 0, 2)
MAX_SINKING = 0.08  # m: the ground is not known better than this

MAX_NEIGHBOURS = 32
# Two vehicles that overlap are both kept if one can be cut back: by at most this share of its side, and by at most
# this far into its own points, in metres. Otherwise they are one vehicle that was found twice.
MAX_TRIMMED_SHARE = 0.3
MAX_TRIMMED_POINTS = 0.35
GAP = 0.01  # m, left between two boxes that are parted
# A person whose centre is this far inside a vehicle's footprint is its driver, or a piece of it, in metres.
DEPTH_OF_OCCUPANT = 0.35


def limit_sizes(boxes: Array, class_ids: Array) -> Array:
    """(M, 7) boxes within their classes' limits. The bottom and the faces towards the sensor stay where they are."""
    return resize_far_faces(boxes, boxes[:, 3:6].clip(MIN_SIZES[class_ids], MAX_SIZES[class_ids]))


def raise_out_of_ground(boxes: Array, class_ids: Array, ground: GroundMap) -> Array:
    """(M, 7) boxes whose bottoms are not under the ground. A top stays where it is, unless the box gets too low."""
    bottoms = boxes[:, 2] - boxes[:, 5] / 2
    # Where the ground is unknown its height is NaN, which fmax passes over.
    raised_bottoms = np.fmax(bottoms, ground.heights(boxes[:, :2]) - MAX_SINKING)
    raised = boxes.copy()
    raised[:, 5] = np.maximum(bottoms + boxes[:, 5] - raised_bottoms, MIN_SIZES[class_ids, 2])
    raised[:, 2] = raised_bottoms + raised[:, 5] / 2
    return raised


def resolve_overlaps(boxes: Array, class_ids: Array, clusters: Clusters, scores: Array) -> tuple[Array, Array]:
    """Cut back or drop the objects that stand in a vehicle. Each has a cluster, and the higher of (M,) scores wins.

    Return the (M, 7) boxes, and an (M,) mask of the objects to drop.
    """
    boxes = boxes.copy()
    is_dropped = np.zeros(len(boxes), bool)
    # Each box meets only its nearest neighbours in one round, and those may be dropped.
    while _resolve_round(boxes, class_ids, clusters, scores, is_dropped) > MAX_NEIGHBOURS / 2:
        pass
    return boxes, is_dropped


def _resolve_round(boxes: Array, class_ids: Array, clusters: Clusters, scores: Array, is_dropped: Array) -> int:
    """Change `boxes` and `is_dropped` in place, and return how many objects it dropped."""
    vehicles = is_vehicle(class_ids)
    dropped_before = is_dropped.sum()
    firsts, seconds = _touching_pairs(boxes, np.flatnonzero(vehicles & ~is_dropped), np.flatnonzero(~is_dropped))
    for pair in np.argsort(-np.maximum(scores[firsts], scores[seconds]), kind="stable"):
        vehicle, other = firsts[pair], seconds[pair]
        if is_dropped[vehicle] or is_dropped[other]:
            continue
        if not vehicles[other]:
            depth = (boxes[vehicle, 3:5] / 2 - np.abs(to_box(boxes[other, :3], boxes[vehicle])[:2])).min()
            is_dropped[other] = depth > DEPTH_OF_OCCUPANT
        elif not _part_vehicles(boxes, class_ids, clusters, vehicle, other):
            is_dropped[other if scores[other] <= scores[vehicle] else vehicle] = True
    return int(is_dropped.sum() - dropped_before)


def _touching_pairs(boxes: Array, vehicles: Array, objects: Array) -> tuple[Array, Array]:
    """Pairs of indices, one from `vehicles` and another from `objects`, whose boxes overlap."""
    if not len(vehicles):
        return vehicles, vehicles
    radii = np.hypot(boxes[:, 3], boxes[:, 4]) / 2
    queries, neighbours = near_pairs(boxes[objects, :2], boxes[vehicles, :2], 2 * radii.max(), MAX_NEIGHBOURS)
    firsts, seconds = vehicles[neighbours], objects[queries]
    is_near = (firsts != seconds) & (norm(boxes[firsts, :2] - boxes[seconds, :2]) < radii[firsts] + radii[seconds])
    firsts, seconds = firsts[is_near], seconds[is_near]
    overlaps = _overlap(boxes[firsts], boxes[seconds])
    return firsts[overlaps], seconds[overlaps]


def _overlap(boxes: Array, others: Array) -> Array:
    """Whether each of (P, 7) boxes overlaps its partner: no face of either separates the two."""
    return np.asarray((_penetration(boxes, others) > 0).all(axis=-1) & (_penetration(others, boxes) > 0).all(axis=-1))


def _penetration(boxes: Array, others: Array) -> Array:
    """(..., 3): how far each of the others reaches past the nearer face of its partner, along that one's axes."""
    turn = others[..., 6] - boxes[..., 6]
    cos, sin = np.abs(np.cos(turn)), np.abs(np.sin(turn))
    length, width, height = np.moveaxis(others[..., 3:6], -1, 0)
    extents = np.stack([cos * length + sin * width, sin * length + cos * width, height], axis=-1)
    return np.asarray((boxes[..., 3:6] + extents) / 2 - np.abs(to_box(others[..., :3], boxes)))


def _part_vehicles(boxes: Array, class_ids: Array, clusters: Clusters, first: int, second: int) -> bool:
    """In place: move the one face that parts the two at the least cost to measured points. False if none may move."""
    if not _overlap(boxes[first], boxes[second]):
        return True
    trims = []
    for (index, other), axis in product([(first, second), (second, first)], (0, 1)):
        box = boxes[index]
        depth = _penetration(box, boxes[other])[axis] + GAP
        side = np.copysign(1, to_box(boxes[other, :3], box)[axis])
        points = to_box(clusters.slice(index, index + 1).xyz.T, box)
        into_points = (side * points[:, axis]).max() - (box[3 + axis] / 2 - depth)
        most = min(MAX_TRIMMED_SHARE * box[3 + axis], box[3 + axis] - MIN_SIZES[class_ids[index], axis])
        if depth <= most and into_points <= MAX_TRIMMED_POINTS:
            trims.append((depth + max(into_points, 0), index, axis, side, depth))
    if not trims:
        return False
    _, index, axis, side, depth = min(trims)
    boxes[index, :3] -= rotate_z(side * depth / 2 * np.eye(3)[axis], boxes[index, 6])
    boxes[index, 3 + axis] -= depth
    return True
