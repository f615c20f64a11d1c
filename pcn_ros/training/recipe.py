"""A training recipe: a YAML file that holds what differs from these defaults."""

from importlib.resources import files
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from pcn_ros.errors import SettingsError
from pcn_ros.io.files import read_mapping, reading
from pcn_ros.nn.model import ModelConfig
from pcn_ros.nn.suction import SuctionConfig
from pcn_ros.settings import Settings


class Stage(Settings):
    steps: int = Field(default=2000, ge=1)
    batch: int = Field(default=512, ge=2, le=65536)
    learning_rate: float = Field(default=0.003, gt=0)
    weight_decay: float = Field(default=0.03, ge=0)


class RunSettings(Settings):
    seed: int = Field(default=0, ge=0)
    precision: Literal["32-true", "bf16-mixed"] = "32-true"
    checkpoint_every: int = Field(default=500, ge=1, description="Steps between checkpoints.")


class Recipe(RunSettings):
    clutter_weight: float = Field(default=0.4, gt=0, description="How often clutter is drawn, against an object.")
    model: ModelConfig = ModelConfig()
    pose: Stage = Stage()
    shape: Stage = Stage(batch=96)


class FaceStage(Stage):
    batch: int = Field(default=32, ge=1, le=65536, description="Patches in a step.")


class SuctionRecipe(RunSettings):
    task: Literal["suction"] = "suction"
    start_from: str = Field(default="", description="A model to fine-tune: a shipped name or a folder.")
    model: dict[str, Any] = Field(default={}, description="What differs from SuctionConfig, or from start_from.")
    faces: FaceStage = FaceStage()


AnyRecipe = Recipe | SuctionRecipe


def load_recipe(name: str) -> AnyRecipe:
    """Load a shipped recipe by its name, or any by its path."""
    shipped = {path.stem: path for path in Path(str(files("pcn_ros") / "config/training")).glob("*.yaml")}
    path = shipped.get(name, Path(name).expanduser())
    if not path.is_file():
        raise SettingsError(f"recipe '{name}' is neither shipped ({', '.join(sorted(shipped))}) nor a file")
    values = read_mapping(path, SettingsError)
    with reading(path, "recipe", SettingsError):
        task = values.pop("task", "completion")
        if task == "completion":
            return Recipe.checked(**values)
        if task != "suction":
            raise SettingsError(f"task '{task}' is unknown: use completion or suction")
        recipe = SuctionRecipe.checked(**values)
        SuctionConfig.checked(**recipe.model)
        return recipe
