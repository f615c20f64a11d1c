"""Encoders. Each turns (B, N, 3) points in the unit ball into a (B, C) code and (B, N, D) features of each point."""

from pydantic import field_validator

from pcn_ros.errors import SettingsError
from pcn_ros.nn.encoders.base import Encoder, EncoderConfig
from pcn_ros.nn.encoders.graphs import DgcnnEncoder, FoldingNetEncoder, MultiviewEncoder
from pcn_ros.nn.encoders.grids import OctNet, VoxelCnn
from pcn_ros.nn.encoders.hierarchies import MoNet, Pcnn, PointNet2
from pcn_ros.nn.encoders.pointwise import CapsuleEncoder, PcnEncoder, PointNetEncoder


class _Known(dict[str, type[Encoder]]):
    def __missing__(self, name: str) -> type[Encoder]:
        raise SettingsError(f"encoder '{name}' is unknown: use {', '.join(self)}")


ENCODERS = _Known(
    pointnet=PointNetEncoder,
    pointnet2=PointNet2,
    dgcnn=DgcnnEncoder,
    monet=MoNet,
    pcnn=Pcnn,
    voxel_cnn=VoxelCnn,
    octnet=OctNet,
)
# Recipes can name these too. Each was made for one completion network.
THESIS_ENCODERS: dict[str, type[Encoder]] = {
    "pcn": PcnEncoder,
    "multiview": MultiviewEncoder,
    "foldingnet": FoldingNetEncoder,
    "capsules": CapsuleEncoder,
}


def encoder_named(name: str) -> type[Encoder]:
    return _Known(ENCODERS | THESIS_ENCODERS)[name]


class EncoderChoice(EncoderConfig):
    encoder: str = "pcn"

    @field_validator("encoder")
    @classmethod
    def _known(cls, name: str) -> str:
        encoder_named(name)
        return name

    def make_encoder(self, per_point: bool) -> Encoder:
        return encoder_named(self.encoder)(per_point, **self.of(EncoderConfig))
