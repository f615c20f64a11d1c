"""What every encoder shares: its settings, and a way to take points in any order and number."""

from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from pcn_ros.errors import InputError
from pcn_ros.nn.layers import recomputed
from pcn_ros.nn.ops.sampling import take
from pcn_ros.settings import Settings

# Times this, coordinates in the unit ball are of the size that a fresh layer expects.
GAIN = 2.5
POINTS_AT_ONCE = 8192


class EncoderConfig(Settings):
    code: int = Field(default=1024, ge=64, le=4096, multiple_of=32, description="Every layer scales with it.")
    input_points: int = Field(default=2048, ge=32, le=16384, description="A larger cloud is cut into patches of this.")
    attributes: int = Field(default=0, ge=0, le=256, description="Values after x y z, such as 3 for normals.")
    neighbours: int = Field(default=20, ge=2, le=32)
    resolution: Literal[8, 16, 32, 64, 128, 256] = Field(default=32, description="Voxels along a side.")
    primary_capsules: int = Field(default=1024, ge=4, le=2048)


class Encoder(nn.Module):
    """A subclass gives `build` and `encode`, and sets the two widths."""

    code_width: int
    point_width: int

    def __init__(self, per_point: bool = True, **settings: Any) -> None:
        """Without `per_point`, layers that serve only each point's features are left out."""
        super().__init__()
        self.config, self.per_point = EncoderConfig.checked(**settings), per_point
        self.code_width = self.config.code
        self.build(self.config.code, 3 + self.config.attributes)

    def build(self, code: int, inputs: int) -> None:
        raise NotImplementedError

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """For at most `input_points` points, in an order that depends on their values alone."""
        raise NotImplementedError

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """(B, N, 3 + attributes) points in the unit ball to a (B, C) code and (B, N, D) features."""
        if points.ndim != 3 or points.shape[2] != 3 + self.config.attributes or not points.numel():
            raise InputError(f"expected (B, N, {3 + self.config.attributes}) points, not {tuple(points.shape)}")
        # Sorting settles every tie among neighbours and farthest points the same way, whatever order they came in.
        order = _sorted(points)
        points, places = take(points.float(), order), order.argsort(1)
        if points.shape[1] <= self.config.input_points:
            code, features = self.encode(points)
            return code, take(features, places)
        return self._in_patches(points, places)

    def _in_patches(self, points: Tensor, places: Tensor) -> tuple[Tensor, Tensor]:
        """Each patch is a thin copy of the whole cloud, so it looks as clouds did in training."""
        (batch, count, _), size = points.shape, self.config.input_points
        patches = -(-count // size)
        slots = torch.arange(patches * size, device=points.device).view(size, patches).T
        thin = points[:, slots * count // slots.numel()].flatten(0, 1)
        parts = [recomputed(self.encode, part) for part in thin.split(-(-POINTS_AT_ONCE // size))]
        codes, features = (torch.cat(each).unflatten(0, (batch, patches)) for each in zip(*parts, strict=True))
        slot = -(-places * slots.numel() // count)
        return codes.mean(1), take(features.flatten(1, 2), slot % patches * size + slot // patches)


def _sorted(points: Tensor) -> Tensor:
    order = torch.arange(points.shape[1], device=points.device).expand(points.shape[:2])
    if torch.compiler.is_compiling():
        # ONNX has no stable sort, so there a tie falls as the points came.
        return order
    for column in reversed(points.detach().unbind(2)):
        order = order.gather(1, column.gather(1, order).argsort(dim=1, stable=True))
    return order
