"""Places where a cup only just fits, which lie between the samples."""

import numpy as np

from pcn_ros.geometry import Array, dot, unit_vectors
from pcn_ros.suction.lattice import SPACING
from pcn_ros.suction.samples import GOOD, Field, SpotIndex, Spots
from pcn_ros.suction.seal import CLEARANCE, Seal

NEAR_MISS, ROOMY = 0.3, 0.6
STEPS = 0.2 * 0.7 ** np.arange(7)


def find_islands(seal: Seal, field: Field, samples: Spots, scores: Array) -> Spots:
    """From each narrow case with no roomy sample beside it, step away from the nearest leak, by less and less."""
    spots = samples[(scores > NEAR_MISS) & (scores <= ROOMY)]
    roomy = SpotIndex(samples[(scores > ROOMY) & (scores < 1)], 1.0)
    spots = spots[roomy.nearest(spots, 2.5 * SPACING)[0] == np.inf]
    points, best, room = spots.points, spots.points.copy(), np.zeros(len(spots))
    for step in STEPS:
        distance, away = seal.leaks.distance(Spots(points, spots.normals))
        best[distance > room], room = points[distance > room], np.maximum(room, distance)
        points = points + step * unit_vectors(away - dot(away, spots.normals)[:, None] * spots.normals)
    found = seal.surface.nearest(Spots(best, spots.normals)[room > CLEARANCE])
    return found[field(found) > GOOD]
