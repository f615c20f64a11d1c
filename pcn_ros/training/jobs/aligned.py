"""Training on pairs of aligned shapes, after a pretext task if the recipe has one."""

from pathlib import Path

from torch import nn

from pcn_ros.errors import InputError
from pcn_ros.io.pairs import fingerprint, read_split
from pcn_ros.nn.road.model import AlignedModel
from pcn_ros.training.data.pair_batches import CloudBatch, PairSampler
from pcn_ros.training.evaluation.report import mean_scores
from pcn_ros.training.evaluation.shapes import score_shape
from pcn_ros.training.jobs.clouds import CHAMFER_METRIC, CloudPrediction, CloudTask, cloud_stage_names
from pcn_ros.training.recipe import NetworkRecipe
from pcn_ros.training.tasks import PRETEXT_STAGE, ClassificationTask, DrawBatch, TrainingTask

# Validation scores about this many output points: 320 small clouds, or 40 of full size.
SMALL_CLOUD_POINTS = 2048
VALIDATION_POINTS = 320 * SMALL_CLOUD_POINTS


class AlignedJob:
    def __init__(self, recipe: NetworkRecipe, data: Path) -> None:
        training_shapes = read_split(data, "train")
        held_out = read_split(data, "val", optional=True)
        self._recipe = recipe
        self._sampler = PairSampler(training_shapes, recipe)
        self._validation_shapes = held_out or training_shapes
        category_count = len(self._sampler.categories)
        if recipe.pretext == "classes" and category_count < 2:
            raise InputError(f"{data}: the pretext `classes` needs two categories or more; `occlusion` needs none")

        self._aligned = AlignedModel(recipe.network)
        self._classifier = nn.Linear(self._aligned.shape.encoding.width, category_count)
        # These two keys are stored in checkpoints.
        self.model = nn.ModuleDict({"aligned": self._aligned, "classifier": self._classifier})

        self.stage_names = cloud_stage_names(recipe)
        if recipe.pretext != "none":
            self.stage_names.insert(0, PRETEXT_STAGE)
        self.data_summary = {
            "shapes": len(training_shapes),
            "complete_clouds": len(self._sampler.supervised_shapes),
            "sha256": fingerprint(training_shapes),
        }
        self.validated_on = f"{len(held_out)} held-out shapes" if held_out else "the shapes that it trained on"

    def build_stage(self, name: str) -> tuple[TrainingTask, DrawBatch]:
        recipe = self._recipe
        network = self._aligned.shape
        pretext_share = 0.0 if recipe.pretext == "none" else recipe.pretext_steps
        pretext, main = recipe.shape.split_pretext(pretext_share)
        if name != PRETEXT_STAGE:
            return CloudTask(self.model, network, name, main, recipe, self._predict), self._sampler.draw_pairs
        if recipe.pretext == "occlusion":
            return CloudTask(self.model, network, name, pretext, recipe, self._predict), self._sampler.draw_occluded
        classifier = nn.Sequential(network.encoding, self._classifier)
        return ClassificationTask(self.model, classifier, name, pretext), self._sampler.draw_classes

    def _predict(self, batch: CloudBatch) -> CloudPrediction:
        return CloudPrediction(batch.inputs, self._aligned.shape.outputs(batch.inputs), batch.target)

    def validate(self) -> dict[str, float]:
        network = self._aligned.cpu().eval().shape
        scan_budget = VALIDATION_POINTS // max(network.config.points, SMALL_CLOUD_POINTS)
        stride = len(self._validation_shapes) // scan_budget + 1
        shapes = self._validation_shapes[::stride]
        scans_per_shape = scan_budget // len(shapes)
        scores = [scan.scores for shape in shapes for scan in score_shape(network, shape, scans_per_shape)]
        return {name.replace("chamfer", CHAMFER_METRIC): round(value, 5) for name, value in mean_scores(scores).items()}

    def save(self, folder: Path) -> None:
        self._aligned.save(folder)
