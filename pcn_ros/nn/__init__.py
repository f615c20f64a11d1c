"""Networks: tensors in, tensors out. Also the input that they expect, and their folders on disk."""

from pcn_ros.nn.encoders import ENCODERS

__all__ = ["ENCODERS"]
