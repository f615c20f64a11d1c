"""The shape network: an object's whole outer surface, from its points and its box.

The network lays small flat patches over the left half, and the right half is their mirror image. Any number of points
is then sampled from the patches, at almost no cost for each.
"""

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.ops.linear import FastLinear
from pcn_ros.nn.ops.rotation import rotate_tensor_z
from pcn_ros.nn.road.cluster_encoder import ClusterEncoder
from pcn_ros.nn.road.views import CONTEXT_WIDTH, Views
from pcn_ros.settings import Settings

POINT_FEATURE_WIDTH = 7  # x y z in metres, x y z relative to the box, and which side the point is on
BOX_CONTEXT_WIDTH = 5  # the box's size, and its yaw as seen from the sensor
PATCH_OFFSET_UNIT = 0.05  # of the network's changes to the template
# The R2 low-discrepancy sequence: multiples of these, modulo 1, fill a square evenly however many are taken.
R2_STEPS = (0.7548776662466927, 0.5698402909980532)
# Each patch starts this much further along the sequence, so that patches do not share one pattern.
R2_PATCH_STRIDE = 37


class ShapeConfig(Settings):
    width: int = Field(default=64, ge=8, le=1024, description="Features of each point.")
    code: int = Field(default=320, ge=8, le=4096, description="Features of each cluster.")
    depth: int = Field(default=2, ge=0, le=16, description="Residual blocks on the code.")
    patches: int = Field(default=128, ge=8, le=128, description="Flat patches on one half of the object.")


def points_in_box(views: Views, boxes: Tensor) -> Tensor:
    """(blocks, BLOCK, 3) points, each in the frame of its cluster's box. `boxes` is (B, 7), in the view frames."""
    centres = boxes[views.cluster_index, None, :3]
    yaws = boxes[views.cluster_index, 6, None]
    return rotate_tensor_z(views.points - centres, -yaws)


def fit_to_box(points: Tensor, size: Tensor) -> Tensor:
    """Centre (B, 3, N) points, and stretch them so that their bounds have the (B, 3) size."""
    low, high = points.amin(2, keepdim=True), points.amax(2, keepdim=True)
    scale = size[..., None] / (high - low).clamp(min=1e-6)
    offset = -(low + high) / 2 * scale
    return torch.addcmul(offset, points, scale)


def size_features(size: Tensor) -> Tensor:
    """(B, 3) box sizes in metres, as network inputs that lie near 0."""
    return 3 * size.log() - 2


class ShapeNet(nn.Module):
    mirror: Tensor  # (3, 1): negates y
    r2_steps: Tensor  # (2, 1, 1)

    def __init__(self, config: ShapeConfig, classes: list[str]) -> None:
        super().__init__()
        self.class_count = len(classes)
        self.patch_count = config.patches
        context_width = CONTEXT_WIDTH + BOX_CONTEXT_WIDTH + self.class_count
        self.encoder = ClusterEncoder(POINT_FEATURE_WIDTH, context_width, config.width, config.code, config.depth)
        # A patch is three vectors: its centre and its two edges.
        self.head = FastLinear(config.code, 3 * 3 * config.patches)
        nn.init.zeros_(self.head.weight)
        self.template = nn.Parameter(_initial_patches(config.patches))
        self.register_buffer("mirror", torch.tensor([[1.0], [-1.0], [1.0]]), persistent=False)
        self.register_buffer("r2_steps", torch.tensor(R2_STEPS)[:, None, None], persistent=False)

    def forward(self, views: Views, class_ids: Tensor, boxes: Tensor, count: int) -> Tensor:
        """(B, 3, count) points in each box's own frame. Their bounds are exactly the box."""
        features = _point_features(views, boxes)
        context = self._context(views, class_ids, boxes)
        code = self.encoder(features, views.cluster_index, context)
        offsets = self.head(code).float().view(-1, 3, 3, 1, self.patch_count)
        patches = self.template + PATCH_OFFSET_UNIT * offsets

        left_count = (count + 1) // 2
        left_half = self._sample_patches(patches, left_count)
        right_half = left_half[..., : count - left_count] * self.mirror
        return fit_to_box(torch.cat([left_half, right_half], 2), boxes[:, 3:6])

    def _context(self, views: Views, class_ids: Tensor, boxes: Tensor) -> Tensor:
        yaw = boxes[:, 6]
        # Mirroring negates the sine, so its sign is left to the point features.
        bearing = torch.stack([yaw.cos(), yaw.sin().abs()], 1)
        one_hot_class = functional.one_hot(class_ids, self.class_count)
        return torch.cat([views.context, size_features(boxes[:, 3:6]), bearing, one_hot_class], 1)

    def _sample_patches(self, patches: Tensor, count: int) -> Tensor:
        """(B, 3, count) points on (B, 3 vectors, 3, 1, patches) patches, taking one from each patch in turn."""
        centres, u_edges, v_edges = patches.unbind(1)
        u, v = self._patch_coordinates(count, patches.device)
        points = torch.addcmul(torch.addcmul(centres, u_edges, u), v_edges, v)
        return points.flatten(2)[..., :count]

    def _patch_coordinates(self, count: int, device: torch.device) -> Tensor:
        """(2, points per patch, patches) coordinates from -0.5 to 0.5."""
        points_per_patch = (count + self.patch_count - 1) // self.patch_count
        sample_indices = torch.arange(points_per_patch, device=device)[:, None]
        sequence_indices = sample_indices + R2_PATCH_STRIDE * torch.arange(self.patch_count, device=device)
        # Training shifts the samples at random, so that the whole of each patch must fit the surface.
        shift = torch.rand(2, 1, self.patch_count, device=device) if self.training else 0.5
        return (self.r2_steps * sequence_indices + shift) % 1 - 0.5


def _point_features(views: Views, boxes: Tensor) -> Tensor:
    """(blocks, BLOCK, POINT_FEATURE_WIDTH) features of the points, mirrored onto the box's left half."""
    local = points_in_box(views, boxes)
    mirrored = torch.stack([local[..., 0], local[..., 1].abs(), local[..., 2]], 2)
    relative = 4 * mirrored / boxes[views.cluster_index, None, 3:6]
    # Its sign tells the side that faces the sensor from the far side.
    side = local[..., 1:2] * boxes[:, 6].sin()[views.cluster_index, None, None]
    return torch.cat([mirrored, relative, side], 2)


def _initial_patches(patch_count: int) -> Tensor:
    """(3 vectors, 3, 1, patch_count) patches, spread over the top and the left side of a rounded box."""
    u, v = (torch.tensor(R2_STEPS)[:, None] * torch.arange(patch_count) + 0.5) % 1
    x = 2 * u - 1
    angle = 2.3 * v  # about x, from the top
    radius = (1 - x**6).sqrt()
    normals = torch.stack([x**3, radius * angle.sin(), radius * angle.cos()])
    centres = 0.5 * normals / normals.abs().amax(0) ** 0.7
    centres[0] = 0.5 * x
    around = torch.stack([0 * x, angle.cos(), -angle.sin()])
    lengthwise = torch.linalg.cross(normals, around, dim=0)
    return torch.stack([centres, 0.06 * lengthwise, 0.15 * around])[:, :, None]
