"""Rotating tensors of points."""

import torch
from torch import Tensor


def rotate_tensor_z(points: Tensor, yaw: Tensor) -> Tensor:
    """Rotate (..., 3) points about z. `yaw` broadcasts against (...)."""
    cos, sin = yaw.cos(), yaw.sin()
    x, y, z = points.unbind(-1)
    return torch.stack([cos * x - sin * y, sin * x + cos * y, z], -1)
