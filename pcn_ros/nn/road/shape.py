"""An object's whole outer surface, from its points and its box.

The network lays small flat patches over the left half, and the right half is their mirror image. Any
number of points is then drawn from the patches, at almost no cost for each.
"""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.ops.linear import FastLinear
from pcn_ros.nn.road.cluster_encoder import ClusterEncoder, rotate_tensor_z
from pcn_ros.nn.road.views import CONTEXT, Views
from pcn_ros.settings import Settings

# Multiples of these, modulo 1, fill a square evenly however many are taken (the R2 sequence).
_R2 = (0.7548776662466927, 0.5698402909980532)


class ShapeConfig(Settings):
    width: int = Field(default=64, ge=8, le=1024)
    code: int = Field(default=320, ge=8, le=4096)
    depth: int = Field(default=2, ge=0, le=16)
    patches: int = Field(default=128, ge=8, le=128)


def points_in_box(views: Views, boxes: Tensor) -> Tensor:
    """The blocks of points, each in the frame of its cluster's box."""
    return rotate_tensor_z(views.points - boxes[views.owner, None, :3], -boxes[views.owner, 6, None])


def fill_box(points: Tensor, size: Tensor) -> Tensor:
    """Centre (B, 3, N) points, and stretch them to these sizes."""
    low, high = points.amin(2, keepdim=True), points.amax(2, keepdim=True)
    scale = size[..., None] / (high - low).clamp(min=1e-6)
    return torch.addcmul(-(low + high) / 2 * scale, points, scale)


class ShapeNet(nn.Module):
    mirror: Tensor
    strides: Tensor

    def __init__(self, config: ShapeConfig, classes: list[str]) -> None:
        super().__init__()
        self.classes, self.patches = len(classes), config.patches
        self.encoder = ClusterEncoder(7, CONTEXT + 5 + len(classes), config.width, config.code, config.depth)
        self.head = FastLinear(config.code, 9 * config.patches)
        nn.init.zeros_(self.head.weight)
        self.template = nn.Parameter(_dome(config.patches))
        self.register_buffer("mirror", torch.tensor([[1.0], [-1.0], [1.0]]), persistent=False)
        self.register_buffer("strides", torch.tensor(_R2)[:, None, None], persistent=False)

    def forward(self, views: Views, class_ids: Tensor, boxes: Tensor, count: int) -> Tensor:
        """(B, 3, count) points in each box's own frame. They reach every face of the box and pass none."""
        owner, size, yaw = views.owner, boxes[:, 3:6], boxes[:, 6]
        local = points_in_box(views, boxes)
        folded = torch.stack([local[..., 0], local[..., 1].abs(), local[..., 2]], 2)
        features = torch.cat(
            [folded, 4 * folded / size[owner, None], local[..., 1:2] * yaw.sin()[owner, None, None]], 2
        )
        bearing = torch.stack([yaw.cos(), yaw.sin().abs()], 1)
        context = torch.cat(
            [views.context, 3 * size.log() - 2, bearing, functional.one_hot(class_ids, self.classes)], 1
        )
        change = self.head(self.encoder(features, owner, context)).float().view(-1, 3, 3, 1, self.patches)
        centre, along, across = (self.template + 0.05 * change).unbind(1)

        half_count = (count + 1) // 2
        u, v = self._spots(half_count, centre.device)
        half = torch.addcmul(torch.addcmul(centre, along, u), across, v).flatten(2)[..., :half_count]
        return fill_box(torch.cat([half, half[..., : count - half_count] * self.mirror], 2), size)

    def _spots(self, count: int, device: torch.device) -> Tensor:
        """(2, rounds, patches) places on the patches. Training shifts them, so that whole patches must fit."""
        rounds = torch.arange(-(-count // self.patches), device=device)[:, None]
        index = rounds + 37 * torch.arange(self.patches, device=device)
        shift = torch.rand(2, 1, self.patches, device=device) if self.training else 0.5
        return (self.strides * index + shift) % 1 - 0.5


def _dome(patches: int) -> Tensor:
    """Starting patches, spread over the top and left side of a rounded box: (3, 3, 1, patches)."""
    u, v = (torch.tensor(_R2)[:, None] * torch.arange(patches) + 0.5) % 1
    x, angle = 2 * u - 1, 2.3 * v
    normal = torch.stack([x**3, (1 - x**6).sqrt() * angle.sin(), (1 - x**6).sqrt() * angle.cos()])
    centre = 0.5 * normal / normal.abs().amax(0) ** 0.7
    centre[0] = 0.5 * x
    across = torch.stack([0 * x, angle.cos(), -angle.sin()])
    return torch.stack([centre, 0.06 * torch.linalg.cross(normal, across, dim=0), 0.15 * across])[:, :, None]
