"""The pose network: a cluster's class and box, in two stages.

The cheap first stage rejects plain clutter, and finds the direction of the object's sides. That direction repeats
every quarter turn, so it has one answer even when front, back and side are confused. The second stage sees the points
in the frame that is aligned with those sides. It gives the class, the heading, and how far each face of the box lies
outside the points.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.ops.linear import FastLinear
from pcn_ros.nn.ops.rotation import rotate_tensor_z
from pcn_ros.nn.road.cluster_encoder import ClusterEncoder, max_by_cluster
from pcn_ros.nn.road.views import CONTEXT_WIDTH, Views
from pcn_ros.nn.runtime.device import may_branch
from pcn_ros.nn.stored_names import keep_stored_names
from pcn_ros.settings import Settings

QUARTER_TURN = math.pi / 2
MIN_BOX_SIZE = 0.2  # m
# The unit of each class's margins, in metres: roughly how far its box reaches past its points. Other classes have 1.
MARGIN_UNITS = {"truck": 2.0, "bus": 2.5, "pedestrian": 0.25, "cyclist": 0.4}
YAW_RESIDUAL_UNIT = 0.2  # rad
POINT_FEATURE_WIDTH = 12  # x y z in metres, x y z relative to the bounds, and the nearness to their six faces
ALIGNED_CONTEXT_WIDTH = CONTEXT_WIDTH + 5  # also the size of the aligned bounds, their yaw, and its magnitude
OUTPUTS_PER_CLASS = 1 + 4 + 2 * 6  # its logit, four heading logits, and six margins for each of two length axes
MIN_OBJECTNESS = -3.5  # a cluster with a lower logit skips the second stage
# In training, the second stage gets a frame with this much noise, so that it learns to correct the yaw (rad).
FRAME_NOISE = 0.025


class PoseConfig(Settings):
    first_width: int = Field(default=48, ge=8, le=1024, description="Features of each point in the first stage.")
    width: int = Field(default=128, ge=8, le=1024, description="Features of each point in the second stage.")
    code: int = Field(default=320, ge=8, le=4096, description="The second stage's code. The first's is half as wide.")
    depth: int = Field(default=2, ge=0, le=16, description="Residual blocks on the second stage's code.")


@dataclass(frozen=True)
class PoseOutput:
    """The estimates for B clusters. The aligned frame is the view frame, rotated to the object's sides."""

    side_direction: Tensor  # (B, 2): the cosine and sine of four times the yaw
    objectness: Tensor  # (B,): the first stage's logit that this is an object at all
    frame_yaw: Tensor  # (B,): the yaw of the aligned frame
    low: Tensor  # (B, 3): the lowest corner of the points' bounds, in the aligned frame
    high: Tensor  # (B, 3): their highest corner
    class_logits: Tensor  # (B, classes)
    heading_logits: Tensor  # (B, classes, 4): quarter turns from the aligned frame to the object's front
    margins: Tensor  # (B, classes, 2, 6): from the bounds to the box's faces, with the length along x or along y
    yaw_residual: Tensor  # (B,): the yaw that remains after the aligned frame's and the quarter turns

    def corners(self, class_ids: Tensor, quarters: Tensor) -> tuple[Tensor, Tensor]:
        """The box's lowest and highest corners in the aligned frame, (B, 3) each, for (B,) classes and headings."""
        class_margins = pick_columns(self.margins, class_ids)
        margins = pick_columns(class_margins, quarters % 2)
        return self.low - margins[:, :3], self.high + margins[:, 3:]

    def boxes(self, class_ids: Tensor) -> Tensor:
        """(B, 7): the likeliest box of each cluster in its view frame, given its class."""
        quarter_turns = self._likeliest_heading(class_ids)
        low, high = self.corners(class_ids, quarter_turns)
        size = size_after_quarter_turns((high - low).clamp(min=MIN_BOX_SIZE), quarter_turns)
        yaw = self.frame_yaw + self.yaw_residual + quarter_turns * QUARTER_TURN
        centre = rotate_tensor_z((low + high) / 2, self.frame_yaw)
        return torch.cat([centre, size, yaw[:, None]], 1)

    def _likeliest_heading(self, class_ids: Tensor) -> Tensor:
        """(B,) quarter turns. The length axis is chosen first, since front and back may split its probability."""
        probabilities = pick_columns(self.heading_logits, class_ids).softmax(1)
        length_is_along_y = probabilities[:, 1] + probabilities[:, 3] > 0.5
        forwards = length_is_along_y.long()[:, None]
        backwards = forwards + 2
        faces_backwards = probabilities.gather(1, backwards) > probabilities.gather(1, forwards)
        return torch.where(faces_backwards, backwards, forwards)[:, 0]


def pick_columns(table: Tensor, columns: Tensor) -> Tensor:
    """`table[i, columns[i]]` for each i: (B, K, ...) and (B,) to (B, ...)."""
    return table[torch.arange(table.shape[0], device=table.device), columns]


def size_after_quarter_turns(size: Tensor, quarters: Tensor) -> Tensor:
    """(B, 3) box sizes after (B,) quarter turns: an odd number swaps x and y."""
    is_odd = quarters[:, None] % 2 == 1
    swapped = torch.cat([size[:, :2].flip(1), size[:, 2:]], 1)
    return torch.where(is_odd, swapped, size)


class _PointFeatures(NamedTuple):
    features: Tensor  # (blocks, BLOCK, POINT_FEATURE_WIDTH)
    low: Tensor  # (B, 3): the corners of each cluster's bounds
    high: Tensor


def _point_features(points: Tensor, views: Views) -> _PointFeatures:
    """Where each of (blocks, BLOCK, 3) points lies in its cluster's bounds, with the most detail near their faces."""
    # One max pooling gives both corners.
    extremes = max_by_cluster([torch.cat([points, -points], 2)], views.cluster_index, views.context.shape[0])
    high, negated_low = extremes.chunk(2, 1)
    half_size = ((high + negated_low) / 2)[views.cluster_index, None]
    centre = ((high - negated_low) / 2)[views.cluster_index, None]

    centred = points - centre
    relative = centred / (half_size + 0.05)
    signed_face_distances = torch.cat([centred - half_size, -centred - half_size], 2)  # negative inside
    face_nearness = (signed_face_distances * 4).clamp_(min=-20).exp_()
    return _PointFeatures(torch.cat([centred, relative, 2 * face_nearness], 2), -negated_low, high)


class _SecondStageOutput(NamedTuple):
    head_output: Tensor  # (B, 1 + classes * OUTPUTS_PER_CLASS): the yaw residual comes first
    low: Tensor  # (B, 3): the corners of each cluster's bounds, in the aligned frame
    high: Tensor


class PoseNet(nn.Module):
    reach: Tensor  # (classes,): the unit of each class's margins
    temperature: Tensor
    prior: Tensor  # (classes,): added to the class logits

    def __init__(self, config: PoseConfig, classes: list[str]) -> None:
        super().__init__()
        first_code_width = config.code // 2
        self.first_stage = ClusterEncoder(
            POINT_FEATURE_WIDTH, CONTEXT_WIDTH, config.first_width, first_code_width, depth=1
        )
        self.first_stage_head = nn.Linear(first_code_width, 3)
        self.second_stage = ClusterEncoder(
            POINT_FEATURE_WIDTH, ALIGNED_CONTEXT_WIDTH, config.width, config.code, config.depth
        )
        self.head = FastLinear(config.code, OUTPUTS_PER_CLASS * len(classes) + 1)
        nn.init.zeros_(self.head.weight)
        self.register_buffer("reach", torch.tensor([MARGIN_UNITS.get(name, 1.0) for name in classes]))
        # These two are fitted on held-out data after training, to calibrate the class probabilities.
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("prior", torch.zeros(len(classes)))
        keep_stored_names(self)

    def forward(self, views: Views, known_objects: Tensor | None = None) -> PoseOutput:
        """The clusters that the (B,) mask `known_objects` marks get the second stage whatever their objectness."""
        unaligned = _point_features(views.points, views)
        first_code = self.first_stage(unaligned.features, views.cluster_index, views.context)
        first_output = self.first_stage_head(first_code).float()
        sides = first_output[:, :2]
        objectness = first_output[:, 2]
        frame_yaw = self._frame_yaw(sides)

        is_candidate = objectness > MIN_OBJECTNESS
        if known_objects is not None:
            is_candidate |= known_objects
        head_output, low, high = self._second_stage_on_candidates(views, frame_yaw, is_candidate, unaligned)

        by_class = head_output[:, 1:].unflatten(1, (-1, OUTPUTS_PER_CLASS))
        first_stage_logits = _class_logits_from_objectness(objectness.detach(), by_class.shape[1])
        class_logits = torch.where(is_candidate[:, None], by_class[..., 0], first_stage_logits)
        return PoseOutput(
            side_direction=sides,
            objectness=objectness,
            frame_yaw=frame_yaw,
            low=low,
            high=high,
            class_logits=class_logits / self.temperature + self.prior,
            heading_logits=by_class[..., 1:5],
            margins=(by_class[..., 5:] * self.reach[:, None]).unflatten(2, (2, 6)),
            yaw_residual=YAW_RESIDUAL_UNIT * head_output[:, 0],
        )

    def _frame_yaw(self, sides: Tensor) -> Tensor:
        yaw = torch.atan2(sides[:, 1], sides[:, 0]).detach() / 4
        if self.training:
            yaw = yaw + FRAME_NOISE * torch.randn_like(yaw)
        return yaw

    def _second_stage_on_candidates(
        self, views: Views, frame_yaw: Tensor, is_candidate: Tensor, unaligned: _PointFeatures
    ) -> _SecondStageOutput:
        """The other clusters get a head output of zeros, and keep their unaligned bounds."""
        low, high = unaligned.low, unaligned.high
        if not may_branch(is_candidate):
            # A GPU or an export computes every cluster, and masks afterwards.
            aligned = self._run_second_stage(views, frame_yaw)
            mask = is_candidate[:, None]
            return _SecondStageOutput(
                head_output=torch.where(mask, aligned.head_output, low.new_zeros(())),
                low=torch.where(mask, aligned.low, low),
                high=torch.where(mask, aligned.high, high),
            )
        head_output = frame_yaw.new_zeros(len(views), self.head.out_features)
        if is_candidate.any():
            aligned = self._run_second_stage(views.select(is_candidate.numpy()), frame_yaw[is_candidate])
            head_output[is_candidate] = aligned.head_output
            low[is_candidate] = aligned.low
            high[is_candidate] = aligned.high
        return _SecondStageOutput(head_output, low, high)

    def _run_second_stage(self, views: Views, frame_yaw: Tensor) -> _SecondStageOutput:
        aligned_points = rotate_tensor_z(views.points, -frame_yaw[views.cluster_index, None])
        features, low, high = _point_features(aligned_points, views)
        yaw_feature = 3 * frame_yaw[:, None]
        context = torch.cat([views.context, high - low, yaw_feature, yaw_feature.abs()], 1)
        code = self.second_stage(features, views.cluster_index, context)
        return _SecondStageOutput(self.head(code).float(), low, high)


def _class_logits_from_objectness(objectness: Tensor, class_count: int) -> Tensor:
    """(B, class_count) logits that share an object's probability evenly among all classes but `declined`."""
    object_class_count = class_count - 1
    object_logits = (objectness - math.log(object_class_count))[:, None].expand(-1, object_class_count)
    return functional.pad(object_logits, (1, 0))
