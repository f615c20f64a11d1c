"""Training recipes. A recipe is a YAML file that holds what differs from the defaults here."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, model_validator

from pcn_ros.errors import SettingsError
from pcn_ros.io.files import read_yaml, reading
from pcn_ros.io.shipped import shipped_recipes
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.recognition import TASKS, RecognitionEncoderConfig, RecognitionTask
from pcn_ros.nn.road.model import CompletionModelConfig
from pcn_ros.nn.road.segmentation import SegmentationConfig
from pcn_ros.nn.suction.model import SuctionConfig
from pcn_ros.settings import DEFAULT_SEGMENTER, Settings

FOLDS = 5  # of cross-validation
CUTTER_DESCRIPTION = "Streets: the segmentation model that cuts the scans into clusters."


class Stage(Settings):
    """The budget and the optimizer settings of one stage of training."""

    steps: int = Field(default=2000, ge=1)
    batch: int = Field(default=512, ge=2, le=65536, description="The batch size in each process.")
    learning_rate: float = Field(default=0.003, gt=0)
    weight_decay: float = Field(default=0.03, ge=0)

    def with_steps(self, steps: int) -> "Stage":
        """A copy with this many steps, and at least one."""
        return self.model_copy(update={"steps": max(steps, 1)})

    def split_pretext(self, share: float) -> tuple["Stage", "Stage"]:
        """Divide the steps between a pretext stage and the main stage.

        The pretext's share is rounded down, but not below one step. With a share of 0 the main stage gets every step.
        """
        pretext = self.with_steps(int(share * self.steps))
        main = self.with_steps(self.steps - pretext.steps) if share else self
        return pretext, main


class RunSettings(Settings):
    """What every recipe has."""

    seed: int = Field(default=0, ge=0)
    precision: Literal["32-true", "bf16-mixed"] = "32-true"
    checkpoint_every: int = Field(default=500, ge=1, description="Steps between checkpoints.")


class CompletionRecipe(RunSettings):
    """The default road model: a pose network, then a shape network, trained on simulated streets."""

    start_from: str = Field(default="", description="A model whose pose and shape weights the run begins with.")
    clutter_weight: float = Field(default=0.4, gt=0, description="How often clutter is drawn, relative to an object.")
    model: CompletionModelConfig = CompletionModelConfig()
    pose: Stage = Stage()
    shape: Stage = Stage(batch=96)
    surroundings: Stage = Field(default=Stage(), description="It runs only if `model` has the key `surroundings`.")
    segmenter: str = Field(default=DEFAULT_SEGMENTER, description=CUTTER_DESCRIPTION)

    @model_validator(mode="after")
    def _check_shape_network(self) -> "CompletionRecipe":
        if isinstance(self.model.shape, NetworkConfig):
            raise ValueError("an encoder and a decoder go under the key `network`, not under `model`")
        return self


class CloudStage(Stage):
    steps: int = Field(default=100_000, ge=4, description="The total, which a pretext and staged outputs share.")
    batch: int = Field(default=32, ge=1, le=65536, description="The batch size in each process.")
    learning_rate: float = Field(default=0.0005, gt=0)


class NetworkRecipe(RunSettings):
    """An encoder and a decoder. On pairs it gives a model for aligned shapes, and on streets a road model."""

    network: NetworkConfig = NetworkConfig()
    shape: CloudStage = CloudStage()
    staged: bool = Field(default=False, description="Train one output after another, with the earlier ones frozen.")
    emd: bool = Field(default=True, description="Use an EMD loss for the coarse and middle outputs, and not Chamfer.")
    emd_points: int = Field(default=4096, ge=1, le=4096, description="An output with more points uses a Chamfer loss.")
    probes: int = Field(default=0, ge=0, description="Estimate the Chamfer loss from this many points. 0: from all.")
    stretch: float = Field(default=0.3, ge=0, le=0.5, description="Pairs: each axis is scaled by up to this share.")
    share: float = Field(default=1, gt=0, le=1, description="Pairs: the share of the complete clouds that is used.")
    pretext: Literal["none", "classes", "occlusion"] = Field(default="none", description="Pairs: the pretraining task.")
    pretext_steps: float = Field(default=0.1, gt=0, lt=1, description="The pretext's share of the steps.")
    pose_from: str = Field(default="default", description="Streets: the model whose pose network is used.")
    segmenter: str = Field(default=DEFAULT_SEGMENTER, description=CUTTER_DESCRIPTION)

    @model_validator(mode="after")
    def _check_staged_decoder(self) -> "NetworkRecipe":
        if self.staged and self.network.decoder not in ("folding", "interpolating"):
            raise ValueError("staged needs the decoder folding or interpolating")
        return self


class RecognitionRecipe(RunSettings):
    """A model that classifies whole clouds, or labels each of their points."""

    task: RecognitionTask
    network: RecognitionEncoderConfig = RecognitionEncoderConfig()
    shape: CloudStage = CloudStage()
    stretch: float = Field(default=0.35, ge=0, le=0.5, description="Each axis is scaled by up to this share.")
    turn: Literal["none", "x", "y", "z"] = Field(
        default="none", description="Rotate each cloud by a random angle about this axis."
    )
    scans: bool = Field(default=False, description="Pairs: use the partial clouds, and not the complete ones.")
    fold: int = Field(
        default=0, ge=0, le=FOLDS, description="The fold to hold out. 0: the data set's test shapes, or else fold 1."
    )


class FaceStage(Stage):
    batch: int = Field(default=32, ge=1, le=65536, description="Patches in a step.")


class SuctionRecipe(RunSettings):
    """A network that predicts where a suction cup seals."""

    task: Literal["suction"] = "suction"
    start_from: str = Field(default="", description="A model to fine-tune: a shipped name or a folder.")
    model: dict[str, Any] = Field(default={}, description="What differs from SuctionConfig, or from start_from.")
    faces: FaceStage = FaceStage()
    share: float = Field(default=1, gt=0, le=1, description="The share of the parts whose labels are used.")
    pretext_steps: float = Field(default=0, ge=0, lt=1, description="The share of the steps that pretrain on relief.")


class SectorStage(Stage):
    batch: int = Field(default=6, ge=1, le=65536, description="Sectors of a third of a scan in a step.")


class SegmentationRecipe(RunSettings):
    """The network that finds which points of a scan belong to which road user."""

    task: Literal["segmentation"] = "segmentation"
    model: SegmentationConfig = SegmentationConfig()
    pillars: SectorStage = SectorStage()


AnyRecipe = CompletionRecipe | NetworkRecipe | RecognitionRecipe | SegmentationRecipe | SuctionRecipe


def load_recipe(*names: str) -> AnyRecipe:
    """Load shipped recipes by name, or any by path. Each one overrides those before it."""
    shipped = shipped_recipes()
    paths = [shipped.get(name, Path(name).expanduser()) for name in names]
    values: dict[str, Any] = {}
    for name, path in zip(names, paths, strict=True):
        if not path.is_file():
            raise SettingsError(f"recipe '{name}' is neither shipped ({', '.join(shipped)}) nor a file")
        values = _deep_merge(values, read_yaml(path, SettingsError))
    sources = Path(" with ".join(map(str, paths)))
    with reading(sources, "recipe", SettingsError):
        return _validate(values)


def is_same_recipe(stored: Any, recipe: AnyRecipe) -> bool:
    """Compare a run's stored recipe with this one. A setting that was added since then counts as its default."""
    try:
        return type(recipe).model_validate(stored) == recipe
    except ValidationError:
        return False


def _validate(values: dict[str, Any]) -> AnyRecipe:
    """Choose the recipe's class from its task and its keys, and check the values."""
    task = values.pop("task", "completion")
    if task == "completion":
        if _has_network_keys(values):
            return NetworkRecipe.checked(**values)
        return CompletionRecipe.checked(**values)
    if task in TASKS:
        return RecognitionRecipe.checked(task=task, **values)
    if task == "segmentation":
        return SegmentationRecipe.checked(**values)
    if task == "suction":
        recipe = SuctionRecipe.checked(**values)
        SuctionConfig.checked(**recipe.model)
        return recipe
    raise SettingsError(f"task '{task}' is unknown: use completion, segmentation, classification, labelling or suction")


def _has_network_keys(values: dict[str, Any]) -> bool:
    """Whether a key belongs to NetworkRecipe only. A near match counts, so that a typo gets the right suggestion."""
    known_keys = {**NetworkRecipe.model_fields, **CompletionRecipe.model_fields}
    closest_keys = (match for key in values for match in get_close_matches(key, known_keys, n=1))
    return any(key not in CompletionRecipe.model_fields for key in closest_keys)


def _deep_merge(base: Any, override: Any) -> Any:
    if not (isinstance(base, dict) and isinstance(override, dict)):
        return override
    return base | {key: _deep_merge(base.get(key), value) for key, value in override.items()}
