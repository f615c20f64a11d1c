"""Data for classification and labelling: normalised clouds, split into a training set and a test set."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from pcn_ros.errors import InputError
from pcn_ros.nn.recognition import to_unit_ball
from pcn_ros.training.data.classification_sources import NO_LABELS_MESSAGE, LabelledCloud, open_source
from pcn_ros.training.data.splits import shuffled_ranks
from pcn_ros.training.recipe import FOLDS, RecognitionRecipe


class ClassificationData(NamedTuple):
    train: list[LabelledCloud]
    test: list[LabelledCloud]
    names: list[str]  # of the classes, or for labelling of the point labels

    def summary(self) -> dict[str, object]:
        """What identifies the training set in a run's record."""
        contents = [(cloud.category, cloud.name, len(cloud.points)) for cloud in self.train]
        return {"clouds": len(self.train), "sha256": hashlib.sha256(repr(contents).encode()).hexdigest()}


def read_classification_data(
    data: Path, recipe: RecognitionRecipe, report: Callable[[str], None]
) -> ClassificationData:
    """Read a folder of any supported layout. `report` is told of each file that is left out."""
    source = open_source(data, recipe, report)
    clouds = [_normalise(cloud, recipe, data) for cloud in source.clouds]

    names = source.label_names if recipe.task == "labelling" else sorted({cloud.category for cloud in clouds})
    if len(names) < 2:
        raise InputError(f"{data}: {recipe.task} needs two classes or more, each in a folder of its own")

    has_own_split = {cloud.is_test for cloud in clouds} == {False, True}
    if recipe.fold or not has_own_split:
        clouds = _hold_out_fold(clouds, recipe.fold or 1)
    train = [cloud for cloud in clouds if not cloud.is_test]
    test = [cloud for cloud in clouds if cloud.is_test]
    if not (train and test):
        raise InputError(f"{data}: too few shapes to hold some out; a category needs {FOLDS} or more")
    return ClassificationData(train, test, names)


def _normalise(cloud: LabelledCloud, recipe: RecognitionRecipe, data: Path) -> LabelledCloud:
    """Check that the cloud has what the recipe needs, drop its other columns, and scale it into the unit ball."""
    columns = 3 + recipe.network.attributes
    if cloud.points.shape[1] < columns:
        raise InputError(f"{data}: its points have no normals, so set network.attributes to 0")
    if recipe.task == "labelling" and cloud.labels is None:
        raise InputError(f"{data}: {NO_LABELS_MESSAGE}")
    return cloud._replace(points=to_unit_ball(cloud.points[:, :columns]))


def _hold_out_fold(clouds: list[LabelledCloud], fold: int) -> list[LabelledCloud]:
    """Mark one fold (1 to FOLDS) of each category as the test set. The scans of a shape stay together.

    Rank 0 falls in the last fold, so in the other folds even a category with one shape is trained on.
    """
    ranks = shuffled_ranks(((cloud.category, cloud.name) for cloud in clouds), seed=0)
    return [cloud._replace(is_test=ranks[cloud.category, cloud.name] % FOLDS == fold % FOLDS) for cloud in clouds]
