"""Earth mover's distance (EMD): the mean distance between paired points, under the best one-to-one pairing."""

from typing import NamedTuple

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from pcn_ros.errors import InputError


class SinkhornSchedule(NamedTuple):
    halvings: int  # how often the blur (the entropic regularisation) is halved, starting from the mean distance
    sweeps: int  # over-relaxed iterations at each blur
    relaxation: float  # their over-relaxation factor


SCHEDULE = SinkhornSchedule(halvings=8, sweeps=24, relaxation=1.8)
LARGE_CLOUD_SCHEDULE = SinkhornSchedule(halvings=9, sweeps=48, relaxation=1.9)
LARGE_CLOUD_POINTS = 1024  # a cloud is large above this
# On a CPU, the exact assignment is faster than Sinkhorn's algorithm up to this size.
MAX_EXACT_POINTS = 256
PAIRS_PER_CHUNK = 2**24  # bounds memory


def earth_movers(points: Tensor, others: Tensor, exact: bool | None = None) -> Tensor:
    """(B,) for two (B, N, 3) clouds. By default exact for small clouds on a CPU, and else within a few percent."""
    if points.shape != others.shape:
        raise InputError(f"EMD needs clouds of one size, not {tuple(points.shape)} and {tuple(others.shape)}")
    point_count = points.shape[1]
    if exact is None:
        exact = points.is_cpu and point_count <= MAX_EXACT_POINTS
    solve = _exact_emd if exact else _sinkhorn_emd
    clouds_per_chunk = 1 if exact else max(PAIRS_PER_CHUNK // point_count**2, 1)
    with torch.autocast(points.device.type, enabled=False):
        chunks = zip(points.float().split(clouds_per_chunk), others.float().split(clouds_per_chunk), strict=True)
        return torch.cat([solve(point_chunk, other_chunk) for point_chunk, other_chunk in chunks])


def _cost_matrix(points: Tensor, others: Tensor) -> Tensor:
    """(B, N, N) distances, without gradients. Centring keeps them precise far from the origin."""
    centre = others.detach().mean(1, keepdim=True)
    return torch.cdist(points.detach() - centre, others.detach() - centre)


def _exact_emd(points: Tensor, others: Tensor) -> Tensor:
    """For a batch of one cloud."""
    costs = _cost_matrix(points, others)[0].nan_to_num(0, 0).cpu()
    _, partners = linear_sum_assignment(costs)
    return (points - others[:, partners]).norm(dim=2).mean(1)


def _sinkhorn_emd(points: Tensor, others: Tensor) -> Tensor:
    """The gradient is computed here, so that no matrix is kept for the backward pass."""
    costs = _cost_matrix(points, others)
    coupling = _sinkhorn_coupling(costs) / points.shape[1]
    distance = (coupling * costs).sum((1, 2))
    # Each pair adds its coupling times the unit vector between its points to the gradient.
    weights = coupling.div_(costs.clamp_(min=1e-4))
    distance = distance + _gradient_term(points, others, weights)
    return distance + _gradient_term(others, points, weights.mT)


def _gradient_term(points: Tensor, others: Tensor, weights: Tensor) -> Tensor:
    """(B,) zeros, whose gradient at point i is the sum over j of `weights[i, j] * (points[i] - others[j])`."""
    gradient = points.detach() * weights.sum(2, keepdim=True) - weights @ others.detach()
    return ((points - points.detach()) * gradient).sum((1, 2))


def _sinkhorn_coupling(costs: Tensor) -> Tensor:
    """The (B, N, N) transport plan, whose rows and columns each sum to 1.

    Squaring a balanced plan halves its blur and keeps its dual potentials, so each blur starts from the last solution.
    """
    schedule = LARGE_CLOUD_SCHEDULE if costs.shape[1] > LARGE_CLOUD_POINTS else SCHEDULE
    first_blur = costs.mean((1, 2), keepdim=True).clamp(min=1e-12)
    coupling = (costs / -first_blur).clamp_(min=-20).exp_()
    for halving in range(schedule.halvings + 1):
        if halving > 0:
            # The floor avoids denormal numbers, which are slow.
            coupling.clamp_(min=1e-15).square_()
        # Over-relaxation converges several times faster. The first, broad blurs converge without it.
        relaxed_sweeps = schedule.sweeps if halving > 2 else 0
        _balance(coupling, relaxations=[1, *[schedule.relaxation] * relaxed_sweeps, 1, 1, 1])
    return coupling


def _balance(coupling: Tensor, relaxations: list[float]) -> None:
    """Scale the columns and rows in place towards sums of 1, with one Sinkhorn iteration for each relaxation factor."""
    row_scales = column_scales = torch.ones_like(coupling[:, :1])
    for relaxation in relaxations:
        column_scales = _updated_scales(column_scales, row_scales @ coupling, relaxation)
        row_scales = _updated_scales(row_scales, column_scales @ coupling.mT, relaxation)
    coupling.mul_(row_scales.mT).mul_(column_scales)


def _updated_scales(scales: Tensor, sums: Tensor, relaxation: float) -> Tensor:
    """The plain update is `1 / sums`. Over-relaxing a large correction diverges, so the extra part is limited."""
    imbalance = (scales * sums).clamp(0.8, 1.25)
    return imbalance ** (1 - relaxation) / sums
