"""Decoders. Each is called with a code, the input points and a point count, and yields its outputs, coarsest first.

The last has at least that many points. An output is only computed when it is asked for.
"""

from collections.abc import Callable

from torch import nn

from pcn_ros.nn.decoders.anchors import AnchorDecoder
from pcn_ros.nn.decoders.capsules import CapsuleDecoder
from pcn_ros.nn.decoders.folding import FoldingDecoder, PlaneDecoder
from pcn_ros.nn.network_config import NetworkConfig

DECODERS: dict[str, Callable[[NetworkConfig, int], nn.Module]] = {
    "folding": FoldingDecoder,
    "interpolating": FoldingDecoder,
    "plane": PlaneDecoder,
    "capsules": CapsuleDecoder,
    "anchors": AnchorDecoder,
}
