"""Chamfer distance and F-score between batches of (B, N, 3) clouds. No full distance matrix is ever held."""

from typing import NamedTuple

from torch import Tensor

from pcn_ros.nn.ops.exact_search import exact_nearest_index
from pcn_ros.nn.ops.sampling import take_points


class Gaps(NamedTuple):
    """The distance from each point of two clouds to the nearest point of the other cloud."""

    from_points: Tensor  # (B, N)
    from_others: Tensor  # (B, M)

    @classmethod
    def between(cls, points: Tensor, others: Tensor) -> "Gaps":
        """For (B, N, 3) and (B, M, 3) clouds."""
        return cls(nearest_distances(points, others), nearest_distances(others, points))

    def chamfer(self) -> Tensor:
        """(B,): the mean of the two directed mean distances, unsquared."""
        return (self.from_points.mean(1) + self.from_others.mean(1)) / 2

    def f_score(self, radius: float) -> Tensor:
        """(B,): the harmonic mean of the shares of each cloud that lie within `radius` of the other."""
        precision = (self.from_points < radius).float().mean(1)
        recall = (self.from_others < radius).float().mean(1)
        return 2 * precision * recall / (precision + recall).clamp(min=1e-12)


def chamfer(points: Tensor, others: Tensor) -> Tensor:
    """(B,) for (B, N, 3) and (B, M, 3) clouds: the mean of the two directed mean distances, unsquared."""
    return Gaps.between(points, others).chamfer()


def nearest_distances(points: Tensor, others: Tensor) -> Tensor:
    """(B, N): from each of (B, N, 3) points to the nearest of (B, M, 3) others. Only those pairs carry gradients."""
    nearest_others = take_points(others, exact_nearest_index(points, others))
    return (points - nearest_others).norm(dim=2)
