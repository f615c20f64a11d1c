"""The public name for farthest-point sampling."""

from pcn_ros.nn.ops.sampling import farthest_points

__all__ = ["farthest_points"]
