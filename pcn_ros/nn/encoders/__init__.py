"""Encoders. Each turns (B, N, 3) points into a (B, C) code and (B, N, D) features of each point."""

from collections.abc import Callable

from pcn_ros.nn.blueprint import Blueprint
from pcn_ros.nn.encoders.graphs import DgcnnEncoder, FoldingNetEncoder, MultiviewEncoder
from pcn_ros.nn.encoders.pointwise import CapsuleEncoder, Encoder, PcnEncoder

ENCODERS: dict[str, Callable[[Blueprint], Encoder]] = {
    "pcn": PcnEncoder,
    "capsules": CapsuleEncoder,
    "dgcnn": DgcnnEncoder,
    "multiview": MultiviewEncoder,
    "foldingnet": FoldingNetEncoder,
}
