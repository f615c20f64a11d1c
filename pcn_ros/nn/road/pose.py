"""Class and box from a cluster, in two looks.

The first, cheap look sets plain clutter aside and finds the direction of the object's sides. That repeats
every quarter turn, so it has one answer even when front, back and side are confused. The second look
sees the points squared up to those sides, and says how far each face of the box lies from them.
"""

import math
from dataclasses import dataclass

import torch
from pydantic import Field
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.ops.linear import FastLinear
from pcn_ros.nn.road.cluster_encoder import ClusterEncoder, pool, rotate_tensor_z
from pcn_ros.nn.road.views import CONTEXT, Views
from pcn_ros.nn.runtime.device import may_branch
from pcn_ros.settings import Settings

QUARTER = math.pi / 2
MIN_SIZE = 0.2
# Roughly how far a box reaches past its points, in metres: the unit of the network's answers.
REACH = {"truck": 2.0, "bus": 2.5, "pedestrian": 0.25, "cyclist": 0.4}
POINT_FEATURES = 12
PER_CLASS = 1 + 4 + 2 * 6  # its logit, four headings, and six margins for each of two axes
MIN_OBJECTNESS = -3.5


class PoseConfig(Settings):
    first_width: int = Field(default=48, ge=8, le=1024)
    width: int = Field(default=128, ge=8, le=1024)
    code: int = Field(default=320, ge=8, le=4096)
    depth: int = Field(default=2, ge=0, le=16)


@dataclass(frozen=True)
class PoseOutput:
    sides: Tensor  # (B, 2): the cosine and sine of four times the yaw
    objectness: Tensor  # (B,): the first look's logit that this is an object at all
    frame: Tensor  # (B,): the yaw that the second look was squared up to
    low: Tensor  # (B, 3): the points' bounds in that frame
    high: Tensor
    class_logits: Tensor  # (B, classes)
    heading_logits: Tensor  # (B, classes, 4): quarter turns from the frame to the object's front
    margins: Tensor  # (B, classes, 2, 6): from the bounds to the faces, with the length along x or along y
    yaw_residual: Tensor  # (B,): what remains of the yaw

    def corners(self, class_ids: Tensor, quarters: Tensor) -> tuple[Tensor, Tensor]:
        margins = pick_columns(pick_columns(self.margins, class_ids), quarters % 2)
        return self.low - margins[:, :3], self.high + margins[:, 3:]

    def boxes(self, class_ids: Tensor) -> Tensor:
        """The likeliest box of each cluster, given its class, in the view's frame."""
        chance = pick_columns(self.heading_logits, class_ids).softmax(1)
        # Choose the axis first: front and back may split its vote.
        axis = (chance[:, 1] + chance[:, 3] > 0.5).long()
        quarters = axis + 2 * (chance.gather(1, axis[:, None] + 2) > chance.gather(1, axis[:, None]))[:, 0]
        low, high = self.corners(class_ids, quarters)
        size = swap_sides((high - low).clamp(min=MIN_SIZE), quarters)
        yaw = self.frame + self.yaw_residual + quarters * QUARTER
        return torch.cat([rotate_tensor_z((low + high) / 2, self.frame), size, yaw[:, None]], 1)


def pick_columns(table: Tensor, columns: Tensor) -> Tensor:
    """One entry from each row."""
    return table[torch.arange(table.shape[0], device=table.device), columns]


def swap_sides(size: Tensor, quarters: Tensor) -> Tensor:
    """A box's size after some quarter turns."""
    return torch.where(quarters[:, None] % 2 == 1, torch.cat([size[:, :2].flip(1), size[:, 2:]], 1), size)


def _describe(points: Tensor, owner: Tensor, clusters: int) -> tuple[Tensor, Tensor, Tensor]:
    """Each point's place in its cluster's bounds, finest near the faces; and those bounds."""
    high, negated_low = pool([torch.cat([points, -points], 2)], owner, clusters).chunk(2, 1)
    half, middle = ((high + negated_low) / 2)[owner, None], ((high - negated_low) / 2)[owner, None]
    centred = points - middle
    nearness = (torch.cat([centred - half, -centred - half], 2) * 4).clamp_(min=-20).exp_()
    return torch.cat([centred, centred / (half + 0.05), 2 * nearness], 2), -negated_low, high


class PoseNet(nn.Module):
    reach: Tensor
    temperature: Tensor
    prior: Tensor

    def __init__(self, config: PoseConfig, classes: list[str]) -> None:
        super().__init__()
        self.first_look = ClusterEncoder(POINT_FEATURES, CONTEXT, config.first_width, config.code // 2, 1)
        self.glance = nn.Linear(config.code // 2, 3)
        self.second_look = ClusterEncoder(POINT_FEATURES, CONTEXT + 5, config.width, config.code, config.depth)
        self.head = FastLinear(config.code, PER_CLASS * len(classes) + 1)
        nn.init.zeros_(self.head.weight)
        self.register_buffer("reach", torch.tensor([REACH.get(name, 1.0) for name in classes]))
        # Fitted on held-out data after training, so that class probabilities mean what they say.
        self.register_buffer("temperature", torch.ones(()))
        self.register_buffer("prior", torch.zeros(len(classes)))

    def forward(self, views: Views, known_objects: Tensor | None = None) -> PoseOutput:
        """`known_objects` get a second look whatever the first one thinks of them."""
        features, low, high = _describe(views.points, views.owner, views.context.shape[0])
        glance = self.glance(self.first_look(features, views.owner, views.context)).float()
        sides, objectness = glance[:, :2], glance[:, 2]
        frame = torch.atan2(sides[:, 1], sides[:, 0]).detach() / 4
        if self.training:
            frame = frame + 0.025 * torch.randn_like(frame)

        again = objectness > MIN_OBJECTNESS
        if known_objects is not None:
            again |= known_objects
        if may_branch(again):
            answer = glance.new_zeros(len(views), self.head.out_features)
            if again.any():
                answer[again], low[again], high[again] = self._look_again(views.select(again.numpy()), frame[again])
        else:
            pairs = zip(self._look_again(views, frame), (low.new_zeros(()), low, high), strict=True)
            answer, low, high = (torch.where(again[:, None], second, first) for second, first in pairs)
        by_class = answer[:, 1:].unflatten(1, (-1, PER_CLASS))
        # Without a second look, what small chance there is of an object is shared by all its classes.
        others = by_class.shape[1] - 1
        first_logits = functional.pad((objectness.detach() - math.log(others))[:, None].expand(-1, others), (1, 0))
        return PoseOutput(
            sides=sides,
            objectness=objectness,
            frame=frame,
            low=low,
            high=high,
            class_logits=torch.where(again[:, None], by_class[..., 0], first_logits) / self.temperature + self.prior,
            heading_logits=by_class[..., 1:5],
            margins=(by_class[..., 5:] * self.reach[:, None]).unflatten(2, (2, 6)),
            yaw_residual=0.2 * answer[:, 0],
        )

    def _look_again(self, views: Views, frame: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        features, low, high = _describe(
            rotate_tensor_z(views.points, -frame[views.owner, None]), views.owner, views.context.shape[0]
        )
        context = torch.cat([views.context, high - low, 3 * frame[:, None], 3 * frame[:, None].abs()], 1)
        return self.head(self.second_look(features, views.owner, context)).float(), low, high
