"""A training recipe: YAML files that hold what differs from these defaults."""

from difflib import get_close_matches
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, ValidationError, model_validator

from pcn_ros.errors import SettingsError
from pcn_ros.io.files import read_mapping, reading
from pcn_ros.io.shipped import shipped_recipes
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.recognition import TASKS, RecognitionNetwork, RecognitionTask
from pcn_ros.nn.road.model import ModelConfig
from pcn_ros.nn.suction.model import SuctionConfig
from pcn_ros.settings import Settings

FOLDS = 5


class Stage(Settings):
    steps: int = Field(default=2000, ge=1)
    batch: int = Field(default=512, ge=2, le=65536, description="In each process.")
    learning_rate: float = Field(default=0.003, gt=0)
    weight_decay: float = Field(default=0.03, ge=0)

    def lasting(self, steps: int) -> "Stage":
        return self.model_copy(update={"steps": max(steps, 1)})


class RunSettings(Settings):
    seed: int = Field(default=0, ge=0)
    precision: Literal["32-true", "bf16-mixed"] = "32-true"
    checkpoint_every: int = Field(default=500, ge=1, description="Steps between checkpoints.")


class Recipe(RunSettings):
    clutter_weight: float = Field(default=0.4, gt=0, description="How often clutter is drawn, against an object.")
    model: ModelConfig = ModelConfig()
    pose: Stage = Stage()
    shape: Stage = Stage(batch=96)

    @model_validator(mode="after")
    def _own_shape(self) -> "Recipe":
        if isinstance(self.model.shape, NetworkConfig):
            raise ValueError("an encoder and a decoder go under the key `network`, not under `model`")
        return self


class CloudStage(Stage):
    steps: int = Field(default=100_000, ge=4, description="In all: a pretext and stages take their share.")
    batch: int = Field(default=32, ge=1, le=65536, description="In each process.")
    learning_rate: float = Field(default=0.0005, gt=0)


class NetworkRecipe(RunSettings):
    """An encoder and a decoder. On pairs it gives a model for aligned shapes, and on streets a road model."""

    network: NetworkConfig = NetworkConfig()
    shape: CloudStage = CloudStage()
    staged: bool = Field(default=False, description="Train one output after another, each with the earlier fixed.")
    emd: bool = Field(default=True, description="The coarse and middle outputs learn by EMD. False: by Chamfer.")
    emd_points: int = Field(default=4096, ge=1, le=4096, description="An output of more points learns by Chamfer.")
    probes: int = Field(default=0, ge=0, description="Estimate the Chamfer loss from this many points. 0: from all.")
    stretch: float = Field(default=0.3, ge=0, le=0.5, description="Pairs: each axis is scaled by up to this share.")
    share: float = Field(default=1, gt=0, le=1, description="Pairs: of the shapes, those whose complete cloud is used.")
    pretext: Literal["none", "classes", "occlusion"] = Field(default="none", description="Pairs: what is learnt first.")
    pretext_steps: float = Field(default=0.1, gt=0, lt=1, description="The pretext's share of the steps.")
    pose_from: str = Field(default="default", description="Streets: the model whose pose part is taken over.")

    @model_validator(mode="after")
    def _possible(self) -> "NetworkRecipe":
        if self.staged and self.network.decoder not in ("folding", "interpolating"):
            raise ValueError("staged needs the decoder folding or interpolating")
        return self


class RecognitionRecipe(RunSettings):
    task: RecognitionTask
    network: RecognitionNetwork = RecognitionNetwork()
    shape: CloudStage = CloudStage()
    stretch: float = Field(default=0.35, ge=0, le=0.5, description="Each axis is scaled by up to this share.")
    turn: Literal["none", "x", "y", "z"] = Field(
        default="none", description="Clouds come at any angle about this axis."
    )
    scans: bool = Field(default=False, description="Pairs: use the partial clouds, and not the complete ones.")
    fold: int = Field(
        default=0, ge=0, le=FOLDS, description="The fifth to hold out. 0: the test shapes, else the first."
    )


class FaceStage(Stage):
    batch: int = Field(default=32, ge=1, le=65536, description="Patches in a step.")


class SuctionRecipe(RunSettings):
    task: Literal["suction"] = "suction"
    start_from: str = Field(default="", description="A model to fine-tune: a shipped name or a folder.")
    model: dict[str, Any] = Field(default={}, description="What differs from SuctionConfig, or from start_from.")
    faces: FaceStage = FaceStage()
    share: float = Field(default=1, gt=0, le=1, description="Of the parts, those whose labels are used.")
    pretext_steps: float = Field(default=0, ge=0, lt=1, description="The share of the steps that first learn relief.")


AnyRecipe = Recipe | NetworkRecipe | RecognitionRecipe | SuctionRecipe


def load_recipe(*names: str) -> AnyRecipe:
    """Shipped recipes by name, or any by path. Each one changes those before it."""
    values: dict[str, Any] = {}
    shipped = shipped_recipes()
    paths = [shipped.get(name, Path(name).expanduser()) for name in names]
    for name, path in zip(names, paths, strict=True):
        if not path.is_file():
            raise SettingsError(f"recipe '{name}' is neither shipped ({', '.join(shipped)}) nor a file")
        values = _merged(values, read_mapping(path, SettingsError))
    with reading(Path(" with ".join(map(str, paths))), "recipe", SettingsError):
        task = values.pop("task", "completion")
        if task == "completion":
            return NetworkRecipe.checked(**values) if _is_for_network(values) else Recipe.checked(**values)
        if task in TASKS:
            return RecognitionRecipe.checked(task=task, **values)
        if task != "suction":
            raise SettingsError(f"task '{task}' is unknown: use completion, classification, labelling or suction")
        recipe = SuctionRecipe.checked(**values)
        SuctionConfig.checked(**recipe.model)
        return recipe


def is_same_recipe(stored: Any, recipe: AnyRecipe) -> bool:
    """A run may have begun before a setting was added. It then had that setting's default."""
    try:
        return type(recipe).model_validate(stored) == recipe
    except ValidationError:
        return False


def _is_for_network(values: dict[str, Any]) -> bool:
    """Nearness counts, so that a misspelt key is explained among the right ones."""
    known = {**NetworkRecipe.model_fields, **Recipe.model_fields}
    return any(near not in Recipe.model_fields for key in values for near in get_close_matches(key, known, n=1))


def _merged(first: Any, second: Any) -> Any:
    if not (isinstance(first, dict) and isinstance(second, dict)):
        return second
    return {**first, **{key: _merged(first.get(key), value) for key, value in second.items()}}
