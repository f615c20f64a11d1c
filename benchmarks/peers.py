"""Baselines for the speed benchmarks: PCN and VCN at their published sizes with random weights, and Open3D."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn

CODE_WIDTH = 1024
COARSE_POINTS = 1024
GRID_SIDE = 4  # of the grid that PCN folds round each coarse point
FINE_POINTS = COARSE_POINTS * GRID_SIDE**2


def plain_mlp(*widths: int) -> nn.Sequential:
    """Linear layers with a ReLU between each two."""
    layers: list[nn.Module] = []
    for inputs, outputs in pairwise(widths):
        layers += [nn.Linear(inputs, outputs), nn.ReLU()]
    return nn.Sequential(*layers[:-1])


class CoarseNetwork(nn.Module):
    """The encoder and the coarse decoder that both networks have."""

    def __init__(self) -> None:
        super().__init__()
        self.first_pointnet = plain_mlp(3, 128, 256)
        self.second_pointnet = plain_mlp(512, 512, CODE_WIDTH)
        self.decoder = plain_mlp(CODE_WIDTH, 1024, 1024, 3 * COARSE_POINTS)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """(B, N, 3) points to a (B, CODE_WIDTH) code and (B, COARSE_POINTS, 3) points."""
        features = self.first_pointnet(points)
        summary = features.max(1, keepdim=True).values.expand_as(features)
        code = self.second_pointnet(torch.cat([features, summary], 2)).max(1).values
        return code, self.decoder(code).unflatten(1, (COARSE_POINTS, 3))


class Pcn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.coarse = CoarseNetwork()
        self.folding = plain_mlp(CODE_WIDTH + 3 + 2, 512, 512, 3)
        axis = torch.linspace(-0.05, 0.05, GRID_SIDE)
        self.register_buffer("grid", torch.cartesian_prod(axis, axis).repeat(COARSE_POINTS, 1))

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """(B, N, 3) points to the coarse and the fine cloud."""
        code, coarse = self.coarse(points)
        centres = coarse.repeat_interleave(GRID_SIDE**2, 1)
        inputs = [code[:, None].expand(-1, FINE_POINTS, -1), centres, self.grid.expand(len(code), -1, -1)]
        return coarse, centres + self.folding(torch.cat(inputs, 2))


class Vcn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pose_pointnet = plain_mlp(3, 64, 128, 1024)
        self.pose_head = plain_mlp(1024, 512, 9)
        self.coarse = CoarseNetwork()

    def forward(self, points: Tensor) -> Tensor:
        """(B, N, 3) points to (B, COARSE_POINTS, 3) points."""
        pose = self.pose_head(self.pose_pointnet(points).max(1).values)
        _, completed = self.coarse(points - pose[:, None, :3])
        return completed


def cdist_chamfer(points: Tensor, others: Tensor) -> Tensor:
    """Chamfer distance from the full distance matrix."""
    distances = torch.cdist(points, others)
    return (distances.min(2).values.mean(1) + distances.min(1).values.mean(1)) / 2


def open3d_clusters(points: np.ndarray) -> np.ndarray:
    """Segment (N, 3) points with a voxel grid, a RANSAC ground plane and DBSCAN."""
    import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(float)))
    cloud = cloud.voxel_down_sample(voxel_size=0.1)
    _, ground_indices = cloud.segment_plane(distance_threshold=0.2, ransac_n=3, num_iterations=100)
    above_ground = cloud.select_by_index(ground_indices, invert=True)
    return np.asarray(above_ground.cluster_dbscan(eps=0.5, min_points=5))
