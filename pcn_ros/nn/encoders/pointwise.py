"""Encoders that look at each point alone."""

from torch import Tensor, nn

from pcn_ros.nn.blueprint import Blueprint
from pcn_ros.nn.capsules import PRIMARY_SIZE
from pcn_ros.nn.layers import SPREAD, mlp, point_max


class Encoder(nn.Module):
    code_width: int


class PcnEncoder(Encoder):
    """Two PointNets: the second sees each point beside the first one's summary."""

    def __init__(self, plan: Blueprint) -> None:
        super().__init__()
        self.code_width = code = plan.code
        self.local = nn.Sequential(mlp(3, code // 8), nn.Linear(code // 8, code // 4))
        # One layer on (point, summary), in two parts, so that the summary's is computed once.
        self.from_point, self.from_summary = (
            nn.Linear(code // 4, code // 2, bias=False),
            nn.Linear(code // 4, code // 2),
        )
        self.lift = nn.Linear(code // 2, code, bias=False)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        local = self.local(SPREAD * points)
        mixed = (self.from_point(local) + self.from_summary(point_max(local))[:, None]).relu_()
        return point_max(self.lift(mixed)), mixed


class CapsuleEncoder(Encoder):
    """The code is the primary capsules: one pooled PointNet head for each of their dimensions."""

    def __init__(self, plan: Blueprint) -> None:
        super().__init__()
        self.code_width = plan.primary_capsules * PRIMARY_SIZE
        self.local = mlp(3, plan.code // 16, plan.code // 8)
        self.lift = nn.Linear(plan.code // 8, self.code_width, bias=False)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        local = self.local(SPREAD * points)
        return point_max(self.lift(local)), local
