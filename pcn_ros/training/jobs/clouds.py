"""The task that trains an encoder and a decoder to output clouds. The aligned job and the road job share it."""

from bisect import bisect
from collections.abc import Callable, Iterator
from itertools import islice
from typing import Any, NamedTuple

from torch import Tensor, nn

from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.ops.emd import earth_movers
from pcn_ros.nn.ops.sampling import farthest_points
from pcn_ros.training.losses import probed_distances
from pcn_ros.training.recipe import NetworkRecipe, Stage
from pcn_ros.training.tasks import TrainingTask

# The thesis's alpha and beta: the loss weight of the later outputs moves to its next value at each milestone.
WEIGHT_MILESTONES = (0.03, 0.07, 0.17)  # shares of the steps
LATER_OUTPUT_WEIGHTS = (0.01, 0.1, 0.5, 1.0)
# Farthest-point sampling chooses each point of an EMD target from this many candidates.
CANDIDATES_PER_POINT = 8
# Chamfer distance has several conventions, so the metric's name says which one this is.
CHAMFER_METRIC = "chamfer_mean_unsquared"


class CloudPrediction(NamedTuple):
    inputs: Tensor  # (B, N, 3)
    outputs: Iterator[Tensor]  # (B, points, 3) from coarse to fine, each computed only when it is asked for
    truth: Tensor  # (B, M, 3), in random order


def cloud_stage_names(recipe: NetworkRecipe) -> list[str]:
    return list(recipe.network.outputs) if recipe.staged else ["shape"]


class CloudTask(TrainingTask):
    """A stage that is named after one of the network's outputs trains only that one. Any other trains them all."""

    def __init__(
        self,
        model: nn.Module,
        network: CompletionNetwork,
        stage_name: str,
        stage: Stage,
        recipe: NetworkRecipe,
        predict: Callable[[Any], CloudPrediction],
    ) -> None:
        """In staged training, each output gets an equal share of `stage.steps`."""
        output_names: list[str] = list(network.config.outputs)
        if stage_name in output_names:
            level = output_names.index(stage_name)
            stage_share = stage.with_steps(stage.steps // len(output_names))
            super().__init__(model, _modules_of_level(network, level), stage_name, stage_share)
            self._trained_outputs = [stage_name]
            self._first_level = level
        else:
            super().__init__(model, network, stage_name, stage)
            self._trained_outputs = output_names
            self._first_level = 0
        self._recipe = recipe
        self._predict = predict

    def loss_weight(self, name: str, share_done: float) -> float:
        if name == self._trained_outputs[0]:
            return 1.0
        return LATER_OUTPUT_WEIGHTS[bisect(WEIGHT_MILESTONES, share_done)]

    def losses(self, batch: Any) -> dict[str, Tensor]:
        inputs, outputs, truth = self._predict(batch)
        # The zip ends with the names, so the outputs after the trained ones are never computed.
        clouds = dict(zip(self._trained_outputs, islice(outputs, self._first_level, None), strict=False))
        detached = {name: cloud.detach() for name, cloud in clouds.items()}
        self.sample_clouds = {"input": inputs, **detached, "truth": truth}

        emd_targets = self._emd_targets(clouds, truth)
        losses = {}
        for name, cloud in clouds.items():
            if name in emd_targets:
                losses[name] = earth_movers(cloud, emd_targets[name]).mean()
            else:
                losses[name] = self._chamfer_loss(cloud, truth)
        return losses

    def _emd_targets(self, clouds: dict[str, Tensor], truth: Tensor) -> dict[str, Tensor]:
        """For each output that has an EMD loss, an even sample of the truth with the same number of points."""
        max_size = min(self._recipe.emd_points, truth.shape[1]) if self._recipe.emd else 0
        sizes = {name: cloud.shape[1] for name, cloud in clouds.items() if name != "fine"}
        sizes = {name: size for name, size in sizes.items() if size <= max_size}
        if not sizes:
            return {}
        # One sampling serves every size, because the start of a farthest-point sample is itself such a sample.
        largest = max(sizes.values())
        sample = farthest_points(truth[:, : CANDIDATES_PER_POINT * largest], largest)
        return {name: sample[:, :size] for name, size in sizes.items()}

    def _chamfer_loss(self, cloud: Tensor, truth: Tensor) -> Tensor:
        """The sum of the two directed mean distances."""
        to_truth, from_truth = probed_distances(cloud, truth, self._recipe.probes or None, truth_is_shuffled=True)
        return to_truth.mean() + from_truth.mean()


def _modules_of_level(network: CompletionNetwork, level: int) -> nn.Module:
    """What staged training updates for one output. The encoder trains with the first."""
    decoder_level = network.decoder.get_submodule(f"levels.{level}")
    if level == 0:
        return nn.ModuleList([network.encoding, decoder_level])
    return decoder_level
