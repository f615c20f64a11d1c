"""Training on pairs of aligned shapes, after a pretext if the recipe has one."""

from pathlib import Path

from torch import nn

from pcn_ros.errors import InputError
from pcn_ros.io.pairs import fingerprint, read_split
from pcn_ros.nn.road.model import AlignedModel
from pcn_ros.training.data.pair_batches import PairBatch, PairBatches
from pcn_ros.training.evaluation.report import mean_scores
from pcn_ros.training.evaluation.shapes import score_shape
from pcn_ros.training.jobs.clouds import CHAMFER, CloudTask, Lesson, cloud_stages
from pcn_ros.training.recipe import NetworkRecipe
from pcn_ros.training.tasks import Draw, NamingTask, Task

# The check at the end of a run scores about this many output points: 320 small clouds, or 40 of full size.
JUDGED_POINTS = 320 * 2048


class AlignedJob:
    def __init__(self, recipe: NetworkRecipe, data: Path) -> None:
        shapes, held_out = read_split(data, "train"), read_split(data, "val", optional=True)
        self._recipe, self._batches, self._judged = recipe, PairBatches(shapes, recipe), held_out or shapes
        if recipe.pretext == "classes" and len(self._batches.categories) < 2:
            raise InputError(f"{data}: the pretext `classes` needs two categories or more; `occlusion` needs none")
        self._aligned = AlignedModel(recipe.network)
        self._classifier = nn.Linear(self._aligned.shape.encoding.width, len(self._batches.categories))
        self.model = nn.ModuleDict({"aligned": self._aligned, "classifier": self._classifier})
        self.data = {"shapes": len(shapes), "complete_clouds": len(self._batches.taught), "sha256": fingerprint(shapes)}
        self.stages = ["pretext"] * (recipe.pretext != "none") + cloud_stages(recipe)
        self.judged_on = f"{len(held_out)} held-out shapes" if held_out else "the shapes that it trained on"

    def stage(self, part: str) -> tuple[Task, Draw]:
        recipe, network = self._recipe, self._aligned.shape
        first = max(int(recipe.pretext_steps * recipe.shape.steps), 1) if "pretext" in self.stages else 0
        steps = first if part == "pretext" else recipe.shape.steps - first
        if part == "pretext" and recipe.pretext == "classes":
            learner = nn.Sequential(network.encoding, self._classifier)
            return NamingTask(self.model, learner, part, recipe.shape.lasting(steps)), self._batches.classes
        task = CloudTask(self.model, network, part, recipe, steps, self._teach)
        return task, self._batches.occlusion if part == "pretext" else self._batches.pairs

    def _teach(self, batch: PairBatch) -> Lesson:
        return Lesson(batch.seen, self._aligned.shape.outputs(batch.seen), batch.target)

    def judge(self) -> dict[str, float]:
        network = self._aligned.cpu().eval().shape
        scans = JUDGED_POINTS // max(network.plan.points, 2048)
        shapes = self._judged[:: len(self._judged) // scans + 1]
        scores = [scan.scores for shape in shapes for scan in score_shape(network, shape, scans // len(shapes))]
        return {name.replace("chamfer", CHAMFER): round(value, 5) for name, value in mean_scores(scores).items()}

    def save(self, folder: Path) -> None:
        self._aligned.save(folder)
