"""The models and training recipes that come with the package."""

from importlib.resources import files
from pathlib import Path

# The files of a model folder.
CONFIG_FILE = "config.yaml"
WEIGHTS_FILE = "weights.safetensors"
RUN_FILE = "run.yaml"  # the record of its training run


def shipped_models() -> dict[str, Path]:
    """Each model's folder, by name."""
    return {path.parent.name: path.parent for path in sorted(_package_folder("models").glob(f"*/{CONFIG_FILE}"))}


def shipped_recipes() -> dict[str, Path]:
    """Each recipe's file, by name."""
    return {path.stem: path for path in sorted(_package_folder("config/training").glob("*.yaml"))}


def _package_folder(name: str) -> Path:
    return Path(str(files("pcn_ros") / name))
