"""Encoders. Each turns (B, N, 3) points in the unit ball into a (B, C) code and (B, N, D) features of each point."""

from pydantic import field_validator

from pcn_ros.errors import SettingsError
from pcn_ros.nn.encoders.base import Encoder, EncoderConfig
from pcn_ros.nn.encoders.graphs import DgcnnEncoder, FoldingNetEncoder, MultiviewEncoder
from pcn_ros.nn.encoders.grids import OctNet, VoxelCnn
from pcn_ros.nn.encoders.hierarchies import MoNet, Pcnn, PointNet2
from pcn_ros.nn.encoders.pointwise import CapsuleEncoder, PcnEncoder, PointNetEncoder


class _EncoderRegistry(dict[str, type[Encoder]]):
    """Encoder classes by name. An unknown name raises an error that lists the known ones."""

    def __missing__(self, name: str) -> type[Encoder]:
        raise SettingsError(f"encoder '{name}' is unknown: use {', '.join(self)}")


ENCODERS = _EncoderRegistry(
    pointnet=PointNetEncoder,
    pointnet2=PointNet2,
    dgcnn=DgcnnEncoder,
    monet=MoNet,
    pcnn=Pcnn,
    voxel_cnn=VoxelCnn,
    octnet=OctNet,
)
# Recipes can name these too. Each was designed for one completion network.
THESIS_ENCODERS: dict[str, type[Encoder]] = {
    "pcn": PcnEncoder,
    "multiview": MultiviewEncoder,
    "foldingnet": FoldingNetEncoder,
    "capsules": CapsuleEncoder,
}


def encoder_class(name: str) -> type[Encoder]:
    """Look a name up in both tables."""
    return _EncoderRegistry(ENCODERS | THESIS_ENCODERS)[name]


class NamedEncoderConfig(EncoderConfig):
    """An encoder's name with its settings."""

    encoder: str = "pcn"

    @field_validator("encoder")
    @classmethod
    def _check_name(cls, name: str) -> str:
        encoder_class(name)
        return name

    def make_encoder(self, per_point: bool) -> Encoder:
        return encoder_class(self.encoder)(per_point, **self.of(EncoderConfig))
