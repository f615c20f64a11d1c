"""A training recipe: a YAML file that holds what differs from these defaults."""

from importlib.resources import files
from pathlib import Path
from typing import Literal

from pydantic import Field

from pcn_ros.errors import SettingsError
from pcn_ros.io.files import read_mapping, reading
from pcn_ros.nn.model import ModelConfig
from pcn_ros.settings import Settings


class Stage(Settings):
    steps: int = Field(default=2000, ge=1)
    batch: int = Field(default=512, ge=2, le=65536)
    learning_rate: float = Field(default=0.003, gt=0)
    weight_decay: float = Field(default=0.03, ge=0)


class Recipe(Settings):
    seed: int = Field(default=0, ge=0)
    precision: Literal["32-true", "bf16-mixed"] = "32-true"
    checkpoint_every: int = Field(default=500, ge=1, description="Steps between checkpoints.")
    clutter_weight: float = Field(default=0.4, gt=0, description="How often clutter is drawn, against an object.")
    model: ModelConfig = ModelConfig()
    pose: Stage = Stage()
    shape: Stage = Stage(batch=96)

    @classmethod
    def load(cls, name: str) -> "Recipe":
        """Load a shipped recipe by its name, or any by its path."""
        shipped = {path.stem: path for path in Path(str(files("pcn_ros") / "config/training")).glob("*.yaml")}
        path = shipped.get(name, Path(name).expanduser())
        if not path.is_file():
            raise SettingsError(f"recipe '{name}' is neither shipped ({', '.join(sorted(shipped))}) nor a file")
        values = read_mapping(path, SettingsError)
        with reading(path, "recipe", SettingsError):
            return cls.checked(**values)
