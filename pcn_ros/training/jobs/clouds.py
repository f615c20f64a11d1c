"""Training an encoder and a decoder to give clouds, whatever the data."""

from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn

from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.ops.chamfer import nearest_distances
from pcn_ros.nn.ops.emd import earth_movers
from pcn_ros.nn.ops.sampling import farthest_points
from pcn_ros.training.recipe import NetworkRecipe
from pcn_ros.training.tasks import Task

# The thesis's alpha and beta: the weight of each later output rises as these shares of the steps are done.
RISES, WEIGHTS = (0.03, 0.07, 0.17), (0.01, 0.1, 0.5, 1.0)
# Farthest points are chosen among this many times as many.
CANDIDATES = 8
# A figure's name says which convention it follows.
CHAMFER = "chamfer_mean_unsquared"


class Lesson(NamedTuple):
    seen: Tensor
    outputs: Iterator[Tensor]
    truth: Tensor  # in random order


def cloud_stages(recipe: NetworkRecipe) -> list[str]:
    return list(recipe.network.outputs) if recipe.staged else ["shape"]


class CloudTask(Task):
    """A part named after one of the network's outputs learns that alone. Any other learns them all."""

    def __init__(
        self,
        model: nn.Module,
        whole: CompletionNetwork,
        part: str,
        recipe: NetworkRecipe,
        steps: int,
        teach: Callable[[Any], Lesson],
    ) -> None:
        self._recipe, self._teach, self._names = recipe, teach, list(whole.plan.outputs)
        learner: nn.Module = whole
        self._first = 0
        if part in self._names:
            self._first, steps = self._names.index(part), steps // len(self._names)
            del self._names[self._first + 1 :]
            level = whole.decoder.get_submodule(f"levels.{self._first}")
            learner = level if self._first else nn.ModuleList([whole.encoding, level])
        super().__init__(model, learner, part, recipe.shape.lasting(steps))

    def weight(self, name: str, done: float) -> float:
        return 1.0 if name == self._names[self._first] else WEIGHTS[bisect(RISES, done)]

    def losses(self, batch: Any) -> dict[str, Tensor]:
        seen, outputs, truth = self._teach(batch)
        clouds = dict(islice(zip(self._names, outputs, strict=False), self._first, None))
        self.samples = {"input": seen, **{name: cloud.detach() for name, cloud in clouds.items()}, "truth": truth}
        most = min(self._recipe.emd_points, truth.shape[1]) if self._recipe.emd else 0
        paired = {name: cloud.shape[1] for name, cloud in clouds.items() if name != "fine" and cloud.shape[1] <= most}
        # The first of the farthest points are the farthest points of a smaller count.
        count = max(paired.values(), default=1)
        even = farthest_points(truth[:, : CANDIDATES * count], count)
        return {
            name: earth_movers(cloud, even[:, : paired[name]]).mean() if name in paired else self._chamfer(cloud, truth)
            for name, cloud in clouds.items()
        }

    def _chamfer(self, cloud: Tensor, truth: Tensor) -> Tensor:
        """The sum of both directions, from random probe points if the recipe says so."""
        probes = self._recipe.probes or None
        some = cloud[:, torch.randperm(cloud.shape[1])[:probes]]
        return nearest_distances(some, truth).mean() + nearest_distances(truth[:, :probes], cloud).mean()
