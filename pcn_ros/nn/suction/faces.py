"""The thesis's four networks for faces, and any encoder as one. Each gives features for every face of some patches."""

from collections.abc import Callable
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.encoders import encoder_named
from pcn_ros.nn.layers import Transformer, mlp
from pcn_ros.nn.ops.convolution import EdgeConv
from pcn_ros.nn.ops.graph import gather, nearest
from pcn_ros.nn.runtime.device import send


class Patches(NamedTuple):
    """(B, P, ...) faces, in cup radii, each patch in a frame of its own with z outwards."""

    centres: Tensor
    corners: Tensor  # (B, P, 3, 3), from the centre; (B, P, 0, 3) for a network that reads none
    normals: Tensor
    facing: Tensor  # the normals in the part's frame

    def to(self, device: torch.device) -> "Patches":
        return Patches(*send(self, device))


class PointNet(nn.Module):
    """On face centres or, as PointNet-Mesh, on the nine coordinates of each face's corners."""

    def __init__(self, width: int, corners: bool) -> None:
        super().__init__()
        self.corners, self.local_width = corners, width
        self.align, self.align_features = Transformer(3, width // 2, 3), Transformer(width // 2, width // 2, width // 2)
        self.embed, self.lift = mlp(9 if corners else 3, width, width // 2), mlp(width // 2, width)

    def forward(self, patches: Patches) -> Tensor:
        points = (patches.centres[:, :, None] + patches.corners).flatten(1, 2) if self.corners else patches.centres
        features = self.embed(self.align(patches.centres, points).reshape(*patches.centres.shape[:2], -1))
        return self.lift(self.align_features(features, features))


class DGCNN(nn.Module):
    """Three EdgeConv blocks on face centres. The graph is rebuilt for each, in the space of its input."""

    def __init__(self, width: int, neighbours: int) -> None:
        super().__init__()
        self.neighbours, self.local_width = neighbours, 3 * width
        self.align_edges, self.align = EdgeConv(3, width // 2), Transformer(width // 2, width // 2, 3)
        self.edges = nn.ModuleList(EdgeConv(inputs, width) for inputs in (3, 3 + width, 3 + width))
        self.points = nn.ModuleList(nn.Sequential(mlp(width, width), nn.Linear(width, width)) for _ in self.edges)

    def forward(self, patches: Patches) -> Tensor:
        centres = patches.centres
        graph = nearest(centres, centres, self.neighbours)
        features = self.align(self.align_edges(centres, graph), centres)
        found: list[Tensor] = []
        for edges, points in zip(self.edges, self.points, strict=True):
            if found:
                # Position stays among the features, and the rest are bounded, so that neighbours stay near.
                features = torch.cat([centres, found[-1] * (1.5 / found[-1].shape[-1] ** 0.5)], -1)
                graph = nearest(features, features, self.neighbours)
                features = torch.cat([centres, found[-1]], -1)
            found.append(points(edges(features, graph)).tanh())
        return torch.cat(found, -1)


class MeshConv(nn.Module):
    """Combination mixes a face's place with its structure; aggregation takes in its three neighbours' structure."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.combine, self.aggregate, self.mix = mlp(2 * width, width), EdgeConv(width, width), nn.Linear(width, width)

    def forward(self, spatial: Tensor, structural: Tensor, graph: Tensor) -> tuple[Tensor, Tensor]:
        combined = self.combine(torch.cat([spatial, structural], -1))
        return combined, structural + self.mix(self.aggregate(structural + combined, graph))


class MeshNet(nn.Module):
    KERNELS, KERNEL_POINTS, KERNEL_WIDTH, BLOCKS = 8, 2, 0.3, 5
    ACROSS = 0.55  # from a face's centre to its neighbour's

    def __init__(self, width: int) -> None:
        super().__init__()
        self.local_width = 2 * width
        self.spatial, self.rotate, self.after_rotate = mlp(3, width), mlp(6, width), mlp(width, width)
        self.kernels = nn.Parameter(torch.randn(self.KERNELS * self.KERNEL_POINTS, 3) / 2 + torch.tensor([0, 0, 1]))
        self.structural = mlp(width + self.KERNELS + 3, width)
        self.blocks = nn.ModuleList(MeshConv(width) for _ in range(self.BLOCKS))

    def forward(self, patches: Patches) -> Tensor:
        centres, corners, normals, _ = patches
        following = corners.roll(1, 2)
        beyond = centres[:, :, None] + self.ACROSS * functional.normalize(corners + following, dim=-1)
        graph = nearest(beyond.flatten(1, 2), centres, 1).view(corners.shape[:3])

        rotated = self.after_rotate(self.rotate(3 * torch.cat([corners, following], -1)).mean(2))
        likeness = ((normals @ functional.normalize(self.kernels).T - 1) / self.KERNEL_WIDTH**2).exp()
        correlation = (likeness + gather(likeness, graph).sum(2)).unflatten(-1, (self.KERNELS, -1)).mean(-1)
        spatial, structural = self.spatial(centres), self.structural(torch.cat([rotated, correlation, normals], -1))
        for block in self.blocks:
            spatial, structural = block(spatial, structural, graph)
        return torch.cat([spatial, structural], -1)


class EncodedFaces(nn.Module):
    """An encoder, on face centres with their normals."""

    PATCH_RADIUS = 5.0

    def __init__(self, name: str, width: int, neighbours: int, patch: int) -> None:
        super().__init__()
        code = max(width // 8, 2) * 32
        self.encoder = encoder_named(name)(code=code, neighbours=neighbours, input_points=patch, attributes=3)
        self.local_width = self.encoder.point_width
        self.from_code = nn.Linear(self.encoder.code_width, self.local_width, bias=False)

    def forward(self, patches: Patches) -> Tensor:
        code, features = self.encoder(torch.cat([patches.centres / self.PATCH_RADIUS, patches.normals], 2))
        return features + self.from_code(code)[:, None]


ARCHITECTURES: dict[str, Callable[[int, int], PointNet | DGCNN | MeshNet]] = {
    "dgcnn_center": DGCNN,
    "meshnet": lambda width, _: MeshNet(width),
    "pointnet_center": lambda width, _: PointNet(width, corners=False),
    "pointnet_mesh": lambda width, _: PointNet(width, corners=True),
}
