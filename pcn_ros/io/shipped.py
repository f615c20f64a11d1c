"""The models and recipes that come with the package."""

from importlib.resources import files
from pathlib import Path

# The files of a model folder.
CONFIG, WEIGHTS, RUN = "config.yaml", "weights.safetensors", "run.yaml"


def shipped_models() -> dict[str, Path]:
    return {path.parent.name: path.parent for path in sorted(_inside("models").glob(f"*/{CONFIG}"))}


def shipped_recipes() -> dict[str, Path]:
    return {path.stem: path for path in sorted(_inside("config/training").glob("*.yaml"))}


def _inside(folder: str) -> Path:
    return Path(str(files("pcn_ros") / folder))
