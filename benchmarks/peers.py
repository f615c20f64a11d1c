"""What pcn_ros is timed beside: PCN and VCN at their published sizes with random weights, and Open3D's segmentation."""

from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn


def stack(*widths: int) -> nn.Sequential:
    return nn.Sequential(*[part for pair in pairwise(widths) for part in (nn.Linear(*pair), nn.ReLU())][:-1])


class Coarse(nn.Module):
    """The encoder and the decoder of 1,024 points that both networks have."""

    def __init__(self) -> None:
        super().__init__()
        self.points, self.joined, self.decoder = (
            stack(3, 128, 256),
            stack(512, 512, 1024),
            stack(1024, 1024, 1024, 3072),
        )

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        own = self.points(points)
        code = self.joined(torch.cat([own, own.max(1, keepdim=True).values.expand_as(own)], 2)).max(1).values
        return code, self.decoder(code).unflatten(1, (1024, 3))


class Pcn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.coarse, self.folding = Coarse(), stack(1024 + 3 + 2, 512, 512, 3)
        self.register_buffer("grid", torch.cartesian_prod(*[torch.linspace(-0.05, 0.05, 4)] * 2).repeat(1024, 1))

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        code, coarse = self.coarse(points)
        centres = coarse.repeat_interleave(16, 1)
        inputs = [code[:, None].expand(-1, 16384, -1), centres, self.grid.expand(len(code), -1, -1)]
        return coarse, centres + self.folding(torch.cat(inputs, 2))


class Vcn(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.pose_points, self.pose, self.coarse = stack(3, 64, 128, 1024), stack(1024, 512, 9), Coarse()

    def forward(self, points: Tensor) -> Tensor:
        pose = self.pose(self.pose_points(points).max(1).values)
        return self.coarse(points - pose[:, None, :3])[1]


def cdist_chamfer(points: Tensor, others: Tensor) -> Tensor:
    table = torch.cdist(points, others)
    return (table.min(2).values.mean(1) + table.min(1).values.mean(1)) / 2


def open3d_clusters(points: np.ndarray) -> np.ndarray:
    import open3d

    cloud = open3d.geometry.PointCloud(open3d.utility.Vector3dVector(points.astype(float))).voxel_down_sample(0.1)
    ground = cloud.segment_plane(0.2, 3, 100)[1]
    return np.asarray(cloud.select_by_index(ground, invert=True).cluster_dbscan(0.5, 5))
