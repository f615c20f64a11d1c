"""Decoders. Each is called with a (B, C) code, the (B, N, 3) partial cloud and a point count.

It yields its (B, M, 3) output clouds, coarsest first, and computes each only when it is asked for. The last has at
least the given number of points.
"""

from collections.abc import Callable

from torch import nn

from pcn_ros.nn.decoders.anchors import AnchorDecoder
from pcn_ros.nn.decoders.capsules import CapsuleDecoder
from pcn_ros.nn.decoders.folding import FoldingDecoder, PlaneDecoder
from pcn_ros.nn.network_config import NetworkConfig

# Each is built from the network's configuration and the width of the code.
DECODERS: dict[str, Callable[[NetworkConfig, int], nn.Module]] = {
    "folding": FoldingDecoder,
    "interpolating": FoldingDecoder,
    "plane": PlaneDecoder,
    "capsules": CapsuleDecoder,
    "anchors": AnchorDecoder,
}
