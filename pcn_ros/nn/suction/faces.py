"""Backbones for a suction model: the thesis's four networks, and an adapter for any encoder.

Each turns B patches of P faces into (B, P, local_width) features.
"""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.encoders import encoder_class
from pcn_ros.nn.layers import SpatialTransformer, mlp
from pcn_ros.nn.ops.convolution import EdgeConv
from pcn_ros.nn.ops.graph import approximate_knn, gather_neighbours
from pcn_ros.nn.runtime.device import to_device


class Patches(NamedTuple):
    """B patches of P faces. Lengths are in cup radii, and each patch has a frame of its own with z outwards."""

    centres: Tensor  # (B, P, 3)
    corners: Tensor  # (B, P, 3, 3), relative to the centre; (B, P, 0, 3) for a network that reads none
    normals: Tensor  # (B, P, 3)
    facing: Tensor  # (B, P, 3): the normals in the part's frame

    def to(self, device: torch.device) -> "Patches":
        return Patches(*to_device(self, device))


class FacePointNet(nn.Module):
    """PointNet on face centres or, as PointNet-Mesh, on the nine coordinates of each face's corners."""

    def __init__(self, width: int, reads_corners: bool) -> None:
        super().__init__()
        self.reads_corners = reads_corners
        self.local_width = width
        half_width = width // 2
        self.align = SpatialTransformer(3, half_width, vector_size=3)
        self.align_features = SpatialTransformer(half_width, half_width, vector_size=half_width)
        self.embed = mlp(9 if reads_corners else 3, width, half_width)
        self.lift = mlp(half_width, width)

    def forward(self, patches: Patches) -> Tensor:
        centres = patches.centres
        points = (centres[:, :, None] + patches.corners).flatten(1, 2) if self.reads_corners else centres
        coordinates_by_face = self.align(centres, points).reshape(*centres.shape[:2], -1)
        features = self.embed(coordinates_by_face)
        return self.lift(self.align_features(features, features))


class FaceDgcnn(nn.Module):
    """DGCNN on face centres: three EdgeConv blocks, each with a new graph in the space of its input."""

    def __init__(self, width: int, neighbour_count: int) -> None:
        super().__init__()
        self.neighbour_count = neighbour_count
        self.local_width = 3 * width
        self.align_edges = EdgeConv(3, width // 2)
        self.align = SpatialTransformer(width // 2, width // 2, vector_size=3)
        # Each block is an EdgeConv, then an MLP on each point.
        self.edges = nn.ModuleList(EdgeConv(input_width, width) for input_width in (3, 3 + width, 3 + width))
        self.points = nn.ModuleList(nn.Sequential(mlp(width, width), nn.Linear(width, width)) for _ in self.edges)

    def forward(self, patches: Patches) -> Tensor:
        centres = patches.centres
        graph = approximate_knn(centres, centres, self.neighbour_count)
        features = self.align(self.align_edges(centres, graph), centres)
        block_outputs: list[Tensor] = []
        for edge_conv, point_mlp in zip(self.edges, self.points, strict=True):
            if block_outputs:
                graph = self._feature_space_graph(centres, block_outputs[-1])
                features = torch.cat([centres, block_outputs[-1]], -1)
            block_outputs.append(point_mlp(edge_conv(features, graph)).tanh())
        return torch.cat(block_outputs, -1)

    def _feature_space_graph(self, centres: Tensor, features: Tensor) -> Tensor:
        """The search space has the position, and the features scaled to a norm of 1.5 at most.

        So neighbours in it are also near each other on the part.
        """
        search_space = torch.cat([centres, features * (1.5 / features.shape[-1] ** 0.5)], -1)
        return approximate_knn(search_space, search_space, self.neighbour_count)


class MeshConv(nn.Module):
    """MeshNet's block, on (B, P, width) spatial and structural features.

    Combination mixes the two for each face. Aggregation takes in the features of its three neighbours.
    """

    def __init__(self, width: int) -> None:
        super().__init__()
        self.combine = mlp(2 * width, width)
        self.aggregate = EdgeConv(width, width)
        self.mix = nn.Linear(width, width)

    def forward(self, spatial: Tensor, structural: Tensor, graph: Tensor) -> tuple[Tensor, Tensor]:
        combined = self.combine(torch.cat([spatial, structural], -1))
        aggregated = self.aggregate(structural + combined, graph)
        return combined, structural + self.mix(aggregated)


class MeshNet(nn.Module):
    """A spatial and a structural descriptor of each face, then mesh convolutions over adjacent faces."""

    KERNEL_COUNT = 8  # of the face kernel correlation
    NORMALS_PER_KERNEL = 2
    KERNEL_SIGMA = 0.3
    BLOCK_COUNT = 5
    NEIGHBOUR_DISTANCE = 0.55  # from a face's centre to an adjacent one's, in cup radii

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local_width = 2 * width
        self.spatial = mlp(3, width)
        # The face rotate convolution, on each pair of consecutive corners and then on their mean.
        self.rotate = mlp(6, width)
        self.after_rotate = mlp(width, width)
        # The kernels' normals start scattered round z.
        scatter = torch.randn(self.KERNEL_COUNT * self.NORMALS_PER_KERNEL, 3) / 2
        self.kernels = nn.Parameter(scatter + torch.tensor([0, 0, 1]))
        self.structural = mlp(width + self.KERNEL_COUNT + 3, width)
        self.blocks = nn.ModuleList(MeshConv(width) for _ in range(self.BLOCK_COUNT))

    def forward(self, patches: Patches) -> Tensor:
        corners = patches.corners
        adjacent_corners = corners.roll(1, 2)
        graph = self._adjacent_faces(patches.centres, corners + adjacent_corners)

        corner_pairs = 3 * torch.cat([corners, adjacent_corners], -1)
        corner_features = self.after_rotate(self.rotate(corner_pairs).mean(2))
        correlation = self._kernel_correlation(patches.normals, graph)
        spatial = self.spatial(patches.centres)
        structural = self.structural(torch.cat([corner_features, correlation, patches.normals], -1))
        for block in self.blocks:
            spatial, structural = block(spatial, structural, graph)
        return torch.cat([spatial, structural], -1)

    def _adjacent_faces(self, centres: Tensor, towards_edges: Tensor) -> Tensor:
        """A (B, P, 3) graph of the face beyond each edge, from the (B, P, 3, 3) directions to the edges' middles."""
        beyond_edges = centres[:, :, None] + self.NEIGHBOUR_DISTANCE * functional.normalize(towards_edges, dim=-1)
        return approximate_knn(beyond_edges.flatten(1, 2), centres, 1).view(towards_edges.shape[:3])

    def _kernel_correlation(self, normals: Tensor, graph: Tensor) -> Tensor:
        """(B, P, KERNEL_COUNT): how well the normals of a face and of its neighbours match each kernel's."""
        cosines = normals @ functional.normalize(self.kernels).T
        similarity = ((cosines - 1) / self.KERNEL_SIGMA**2).exp()
        with_neighbours = similarity + gather_neighbours(similarity, graph).sum(2)
        return with_neighbours.unflatten(-1, (self.KERNEL_COUNT, -1)).mean(-1)


class EncoderBackbone(nn.Module):
    """Any of the point encoders, on face centres with their normals."""

    PATCH_RADIUS = 5.0  # cup radii: dividing by this puts a patch in the unit ball

    def __init__(self, encoder_name: str, width: int, neighbour_count: int, patch_size: int) -> None:
        super().__init__()
        code_width = max(width // 8, 2) * 32  # about 4 * width, and valid for `EncoderConfig`
        self.encoder = encoder_class(encoder_name)(
            code=code_width, neighbours=neighbour_count, input_points=patch_size, attributes=3
        )
        self.local_width = self.encoder.point_width
        self.from_code = nn.Linear(self.encoder.code_width, self.local_width, bias=False)

    def forward(self, patches: Patches) -> Tensor:
        points = torch.cat([patches.centres / self.PATCH_RADIUS, patches.normals], 2)
        code, features = self.encoder(points)
        return features + self.from_code(code)[:, None]


# Each is built from a width and a number of neighbours.
ARCHITECTURES: dict[str, Callable[[int, int], FacePointNet | FaceDgcnn | MeshNet]] = {
    "dgcnn_center": FaceDgcnn,
    "meshnet": lambda width, _: MeshNet(width),
    "pointnet_center": lambda width, _: FacePointNet(width, reads_corners=False),
    "pointnet_mesh": lambda width, _: FacePointNet(width, reads_corners=True),
}
