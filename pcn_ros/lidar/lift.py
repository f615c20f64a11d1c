"""How far to raise each cluster, so that the ground under it lies where the networks learnt to expect it.

The networks see a cluster's height against the sensor. That suits a sensor on a car's roof over a level road. On a
hill, or from a mast or a low robot, the lift makes up the difference.
"""

import numpy as np

from pcn_ros.geometry import Array, Clusters
from pcn_ros.lidar.ground_map import GroundMap

# The lowest and highest z of the ground that need no lift, in metres: where it was seen, and where it is only guessed.
USUAL_SEEN_GROUND = (-1.9, -1.55)
USUAL_GUESSED_GROUND = (-2.2, -1.0)
CLUSTER_BOTTOM_HEIGHT = 0.35  # m: how far a cluster's lowest point usually is above the ground
MIN_CLUSTERS_FOR_PLANE = 20
MAX_RANGE_FOR_PLANE = 100.0  # m

HALF_WEIGHT_RANGE = 25.0  # m: in the plane fit, a cluster this far from the sensor counts half
INITIAL_QUANTILE = 0.3  # the plane starts level, at this weighted quantile of the heights
PLANE_TOLERANCES = (1.0, 0.6, 0.4, 0.3)  # m, one for each iteration
PLANE_DAMPING = np.diag([50, 50, 1e-3])  # on both slopes and on the height: a few clusters cannot tilt the plane far
# Things stand on the ground and not under it, so the tolerance below the plane is this many times wider.
BELOW_TOLERANCE_FACTOR = 2.5


def lift_to_usual_height(clusters: Clusters, ground: GroundMap, is_wanted: Array) -> Array:
    """The lift of each of K clusters, (K,). It is 0 for those that the (K,) mask `is_wanted` leaves out.

    Where no ground was seen, it is taken to be a plane under the clusters. With too few to fit one, the lift is 0.
    """
    low, high = clusters.bounds
    centres = (low + high)[:, :2] / 2
    seen_z = np.full(len(clusters), USUAL_SEEN_GROUND[0])
    seen_z[is_wanted] = ground.heights(centres[is_wanted])
    lift = seen_z.clip(*USUAL_SEEN_GROUND) - seen_z
    is_unseen = np.isnan(seen_z)
    in_range = np.hypot(*centres.T) < MAX_RANGE_FOR_PLANE
    if is_unseen.any() and in_range.sum() >= MIN_CLUSTERS_FOR_PLANE:
        guessed_z = _fit_plane(centres.T, low[:, 2], in_range.astype(float)) - CLUSTER_BOTTOM_HEIGHT
        lift[is_unseen] = (guessed_z.clip(*USUAL_GUESSED_GROUND) - guessed_z)[is_unseen]
    return np.nan_to_num(lift)


def _inlier_weights(residuals: Array, tolerance: float) -> Array:
    """Gaussian weights: near 1 on the surface, and near 0 for an obstacle above it or a reflection far below it."""
    scales = np.where(residuals > 0, tolerance, BELOW_TOLERANCE_FACTOR * tolerance)
    squared = np.square(residuals / scales)
    return np.exp(-2 * np.minimum(squared, 20))  # capped, so that no weight underflows


def _fit_plane(xy: Array, z: Array, weights: Array) -> Array:
    """Fit a plane to (C,) heights at (2, C) positions by iteratively reweighted least squares. Return its (C,) z."""
    squared_range = np.square(xy).sum(axis=0)
    weights = weights / (1 + np.square(squared_range / HALF_WEIGHT_RANGE**2))
    plane_z = np.full_like(z, _weighted_quantile(z, weights, INITIAL_QUANTILE))
    design = np.vstack([xy, np.ones_like(z)])
    for tolerance in PLANE_TOLERANCES:
        residuals = z - plane_z
        weighted_design = design * (weights * _inlier_weights(residuals, tolerance))
        update = np.linalg.solve(weighted_design @ design.T + PLANE_DAMPING, weighted_design @ residuals)
        plane_z += update @ design
    return plane_z


def _weighted_quantile(values: Array, weights: Array, quantile: float) -> float:
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    return values[order[np.searchsorted(cumulative, quantile * cumulative[-1])]]
