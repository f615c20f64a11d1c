"""Islands: good areas so small that they lie between the samples, as on a face that only just takes the cup."""

import numpy as np

from pcn_ros.geometry import Array, dot, unit_vectors
from pcn_ros.suction.lattice import SAMPLE_SPACING
from pcn_ros.suction.samples import SCORE_THRESHOLD, SampleTree, ScoreField, SurfaceSamples
from pcn_ros.suction.seal import MIN_LEAK_DISTANCE, SealModel

# A sample with a score between these two is marginal, and an island may be near it.
MIN_MARGINAL_SCORE = 0.3
MAX_MARGINAL_SCORE = 0.6
STEP_SIZES = 0.2 * 0.7 ** np.arange(7)


def find_islands(seal: SealModel, score_field: ScoreField, samples: SurfaceSamples, scores: Array) -> SurfaceSamples:
    """Good places near those of the samples whose (N,) scores are marginal."""
    seeds = _isolated_marginal_samples(samples, scores)
    points, leak_distances = _climb_away_from_leaks(seal, seeds)
    islands = seal.surface.project(points[leak_distances > MIN_LEAK_DISTANCE])
    return islands[score_field(islands) > SCORE_THRESHOLD]


def _isolated_marginal_samples(samples: SurfaceSamples, scores: Array) -> SurfaceSamples:
    """The marginal samples, except those that only lie on the border of a larger good area."""
    marginal = samples[(scores > MIN_MARGINAL_SCORE) & (scores <= MAX_MARGINAL_SCORE)]
    # Samples that score 1 are far from any border, so the tree does not need them.
    clearly_good = samples[(scores > MAX_MARGINAL_SCORE) & (scores < 1)]
    distances, _ = SampleTree(clearly_good, normal_weight=1.0).nearest(marginal, 2.5 * SAMPLE_SPACING)
    return marginal[distances == np.inf]


def _climb_away_from_leaks(seal: SealModel, seeds: SurfaceSamples) -> tuple[Array, Array]:
    """Move each seed away from its nearest leak, in its tangent plane and in shrinking steps.

    Returns the (N, 3) points of the paths that were furthest from a leak, and those (N,) distances.
    """
    normals = seeds.normals
    points = seeds.points
    best_points = points.copy()
    best_distances = np.zeros(len(seeds))
    for step_size in STEP_SIZES:
        distances, offsets = seal.leaks.nearest(SurfaceSamples(points, normals))
        improved = distances > best_distances
        best_points[improved] = points[improved]
        best_distances = np.maximum(best_distances, distances)

        tangent_offsets = offsets - dot(offsets, normals)[:, None] * normals
        points = points + step_size * unit_vectors(tangent_offsets)
    return best_points, best_distances
