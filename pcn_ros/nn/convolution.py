"""The public name for the base class of a graph convolution's edge functions."""

from pcn_ros.nn.ops.convolution import Edge

__all__ = ["Edge"]
