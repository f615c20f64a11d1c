"""The learned stage of segmentation: which points belong to which vehicle or person."""

import numpy as np
import torch

from pcn_ros.geometry import Array
from pcn_ros.lidar.segmentation.clustering import NO_CLUSTER
from pcn_ros.lidar.segmentation.instances import Votes, group_votes
from pcn_ros.nn.ops.linear import ROW_COUNTS, has_fast_bfloat16, transpose_weights
from pcn_ros.nn.road.pillars import PillarGrid, build_pillars
from pcn_ros.nn.road.segmentation import BACKGROUND, PERSON, VEHICLE, PillarOutput, SegmentationModel
from pcn_ros.nn.runtime.device import choose_device, to_device

# A point this far over its object's top is a branch, a sign or a ceiling, in metres.
HEADROOM = 0.35


class RoadUserSegmenter:
    def __init__(self, model: str, device: str) -> None:
        self._device = choose_device(device)
        self._model = SegmentationModel.load(model).to(self._device)
        if self._device.type == "cpu" and has_fast_bfloat16():
            self._model.use_bfloat16()
        transpose_weights(self._model)

    def label(self, x: Array, y: Array, height: Array) -> tuple[Array, Array]:
        """From (N,) coordinates about the level sensor and heights over the ground, of points that are not ground.

        Return each point's road user, from 0, or NO_CLUSTER; and the probability that it is part of one.
        """
        pillars = build_pillars(x, y, height)
        # One more row, the last, is for the points with no pillar.
        instances = np.full(len(pillars.centres) + 1, NO_CLUSTER, np.int32)
        objectness = np.zeros(len(instances), np.float32)
        ceilings = np.full(len(instances), np.inf, np.float32)
        if len(pillars.centres):
            probabilities, offsets, log_sizes, axes, tops = self._predict(pillars.grid)
            objectness[:-1] = 1 - probabilities[:, BACKGROUND]
            voters = np.flatnonzero(objectness > self._model.config.threshold)
            votes = Votes(
                weights=objectness[voters],
                is_person=probabilities[voters, PERSON] > probabilities[voters, VEHICLE],
                centres=pillars.centres[voters] + offsets[voters],
                log_sizes=log_sizes[voters],
                axes=axes[voters],
            )
            instances[voters] = groups = group_votes(votes)
            mean_tops = np.bincount(groups, votes.weights * tops[voters]) / np.bincount(groups, votes.weights)
            ceilings[voters] = np.maximum(mean_tops[groups], tops[voters]) + HEADROOM
        under_ceiling = height < ceilings.take(pillars.of_points)
        return (
            np.where(under_ceiling, instances.take(pillars.of_points), NO_CLUSTER),
            objectness.take(pillars.of_points) * under_ceiling,
        )

    def warm_up(self) -> None:
        """Run the network on scenes of many sizes, so that every layer meets every number of rows."""
        for pillars in ROW_COUNTS:
            steps = np.arange(pillars, dtype=np.float32)
            # Pillars this far apart stay apart at every level.
            self.label(3.3 * (steps % 40) - 66, 3.3 * (steps // 40) - 66, np.ones_like(steps))

    @torch.inference_mode()
    def _predict(self, grid: PillarGrid) -> list[Array]:
        """The fields of `PillarOutput`, with probabilities in place of logits."""
        output: PillarOutput = self._model(grid.to(self._device))
        columns = to_device([output.logits.T.softmax(0).T, *output[1:]], torch.device("cpu"))
        return [column.numpy() for column in columns]
