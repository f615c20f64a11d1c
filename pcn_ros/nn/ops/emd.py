"""Earth mover's distance: the mean distance between paired points, under the best one-to-one pairing."""

import torch
from scipy.optimize import linear_sum_assignment
from torch import Tensor

from pcn_ros.errors import InputError

# On a CPU, the exact assignment is the faster up to this size.
EXACT_POINTS = 256
# How often Sinkhorn's blur halves from the mean distance, its sweeps at each blur, and their overshoot.
SCHEDULE, DENSE_SCHEDULE, DENSE_POINTS = (8, 24, 1.8), (9, 48, 1.9), 1024
PAIRS = 2**24


def earth_movers(points: Tensor, others: Tensor, exact: bool | None = None) -> Tensor:
    """(B,) for two (B, N, 3) clouds. By default exact for small clouds on a CPU, and else within a few percent."""
    if points.shape != others.shape:
        raise InputError(f"EMD needs clouds of one size, not {tuple(points.shape)} and {tuple(others.shape)}")
    if exact is None:
        exact = points.is_cpu and points.shape[1] <= EXACT_POINTS
    clouds = 1 if exact else max(PAIRS // points.shape[1] ** 2, 1)
    solve = _assigned if exact else _transported
    with torch.autocast(points.device.type, enabled=False):
        parts = zip(points.float().split(clouds), others.float().split(clouds), strict=True)
        return torch.cat([solve(*part) for part in parts])


def _costs(points: Tensor, others: Tensor) -> Tensor:
    centre = others.detach().mean(1, keepdim=True)
    return torch.cdist(points.detach() - centre, others.detach() - centre)


def _assigned(points: Tensor, others: Tensor) -> Tensor:
    partners = linear_sum_assignment(_costs(points, others)[0].nan_to_num(0, 0).cpu())[1]
    return (points - others[:, partners]).norm(dim=2).mean(1)


def _transported(points: Tensor, others: Tensor) -> Tensor:
    """The gradient is worked out here, so that no matrix is kept for the backward pass."""
    costs = _costs(points, others)
    plan = _sinkhorn(costs) / points.shape[1]
    value = (plan * costs).sum((1, 2))
    pulls = plan.div_(costs.clamp_(min=1e-4))
    for cloud, other, weights in ((points, others, pulls), (others, points, pulls.mT)):
        gradient = cloud.detach() * weights.sum(2, keepdim=True) - weights @ other.detach()
        value = value + ((cloud - cloud.detach()) * gradient).sum((1, 2))
    return value


def _sinkhorn(costs: Tensor) -> Tensor:
    """A plan whose rows and columns sum to 1. Squaring a balanced plan halves its blur and keeps its prices."""
    plan = (costs / -costs.mean((1, 2), keepdim=True).clamp(min=1e-12)).clamp_(min=-20).exp_()
    halvings, sweeps, overshoot = DENSE_SCHEDULE if costs.shape[1] > DENSE_POINTS else SCHEDULE
    for halving in range(halvings + 1):
        if halving:
            # The floor keeps clear of denormal numbers, which are slow.
            plan.clamp_(min=1e-15).square_()
        rows = columns = torch.ones_like(plan[:, :1])
        # Overshooting converges several times faster, and a broad blur needs none.
        for power in [1] + [overshoot] * (sweeps if halving > 2 else 0) + [1] * 3:
            columns = _balanced(columns, rows @ plan, power)
            rows = _balanced(rows, columns @ plan.mT, power)
        plan.mul_(rows.mT).mul_(columns)
    return plan


def _balanced(scales: Tensor, sums: Tensor, power: float) -> Tensor:
    """Overshooting a large correction diverges, so only so much of one is overshot."""
    return (scales * sums).clamp(0.8, 1.25) ** (1 - power) / sums
