"""Public names for Chamfer distance and F-score."""

from pcn_ros.nn.ops.chamfer import Gaps, chamfer

__all__ = ["Gaps", "chamfer"]
