"""What every encoder shares: its settings, and a way to take points in any order and number."""

import math
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor, nn

from pcn_ros.errors import InputError
from pcn_ros.nn.layers import checkpointed
from pcn_ros.nn.ops.sampling import take_points
from pcn_ros.settings import Settings

# This factor brings coordinates in the unit ball to the size that a fresh layer expects.
UNIT_BALL_SCALE = 2.5
POINTS_PER_CHUNK = 8192  # bounds the memory that a large cloud takes


class EncoderConfig(Settings):
    code: int = Field(
        default=1024, ge=64, le=4096, multiple_of=32, description="The code's width. Every layer scales with it."
    )
    input_points: int = Field(
        default=2048, ge=32, le=16384, description="A larger cloud is encoded in subsets of this many points."
    )
    attributes: int = Field(default=0, ge=0, le=256, description="Values after x y z, such as 3 for normals.")
    neighbours: int = Field(default=20, ge=2, le=32, description="The k of a k-nearest-neighbour graph.")
    resolution: Literal[8, 16, 32, 64, 128, 256] = Field(default=32, description="Voxels along a side.")
    primary_capsules: int = Field(default=1024, ge=4, le=2048, description="The number of primary capsules.")


class Encoder(nn.Module):
    """A subclass implements `build` and `encode`."""

    code_width: int  # C; `config.code`, unless `build` changes it
    point_width: int  # D; `build` must set it

    def __init__(self, per_point: bool = True, **settings: Any) -> None:
        """`settings` are those of `EncoderConfig`.

        Without `per_point`, the layers that serve only the features of each point are left out.
        """
        super().__init__()
        self.config = EncoderConfig.checked(**settings)
        self.per_point = per_point
        self.code_width = self.config.code
        self.build(self.config.code, 3 + self.config.attributes)

    def build(self, code_width: int, input_width: int) -> None:
        """Create the layers, for points of `input_width` values each."""
        raise NotImplementedError

    def encode(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """As `forward`, for at most `input_points` points. Their order depends on their values alone."""
        raise NotImplementedError

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """(B, N, 3 + attributes) points in the unit ball to a (B, C) code and (B, N, D) features."""
        input_width = 3 + self.config.attributes
        if points.ndim != 3 or points.shape[2] != input_width or not points.numel():
            raise InputError(f"expected (B, N, {input_width}) points, not {tuple(points.shape)}")
        # Sorting breaks every tie among neighbours and farthest points the same way, whatever order they came in.
        order = _lexicographic_order(points)
        sorted_points = take_points(points.float(), order)
        ranks = order.argsort(1)
        if points.shape[1] > self.config.input_points:
            return self._encode_in_subsets(sorted_points, ranks)
        code, features = self.encode(sorted_points)
        return code, take_points(features, ranks)

    def _encode_in_subsets(self, sorted_points: Tensor, ranks: Tensor) -> tuple[Tensor, Tensor]:
        """Encode interleaved subsets, each of which covers the whole cloud at the density of the training clouds.

        `ranks` is (B, N): the index of each input point among the sorted ones.
        """
        batch_size, point_count, _ = sorted_points.shape
        subset_size = self.config.input_points
        subset_count = math.ceil(point_count / subset_size)
        # The points are spread evenly over the slots, a few of them twice. Slot s is in subset s % subset_count.
        slot_count = subset_count * subset_size
        slots = torch.arange(slot_count, device=sorted_points.device).view(subset_size, subset_count).T
        subsets = sorted_points[:, slots * point_count // slot_count].flatten(0, 1)

        chunks = subsets.split(math.ceil(POINTS_PER_CHUNK / subset_size))
        chunk_codes, chunk_features = zip(*(checkpointed(self.encode, chunk) for chunk in chunks), strict=True)
        codes = torch.cat(chunk_codes).unflatten(0, (batch_size, subset_count))
        features = torch.cat(chunk_features).unflatten(0, (batch_size, subset_count))

        first_slots = (ranks * slot_count + point_count - 1) // point_count
        feature_indices = first_slots % subset_count * subset_size + first_slots // subset_count
        return codes.mean(1), take_points(features.flatten(1, 2), feature_indices)


def _lexicographic_order(points: Tensor) -> Tensor:
    """(B, N) indices that sort (B, N, C) points by x, then by y, and so on."""
    order = torch.arange(points.shape[1], device=points.device).expand(points.shape[:2])
    if torch.compiler.is_compiling():
        # ONNX has no stable sort, so an exported model breaks ties by the input's order.
        return order
    for column in reversed(points.detach().unbind(2)):
        by_this_column = column.gather(1, order).argsort(dim=1, stable=True)
        order = order.gather(1, by_this_column)
    return order
