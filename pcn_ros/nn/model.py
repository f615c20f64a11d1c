"""A completion model and its folder: `config.yaml` and `weights.safetensors`."""

from importlib.resources import files
from pathlib import Path

import torch
from pydantic import Field
from safetensors.torch import load_file, save
from torch import nn

from pcn_ros.classes import CLASSES
from pcn_ros.errors import ModelError, SettingsError
from pcn_ros.io.files import read_mapping, reading, write_mapping, writing
from pcn_ros.nn.pose import PoseConfig, PoseNet
from pcn_ros.nn.shape import ShapeConfig, ShapeNet
from pcn_ros.settings import Settings

FORMAT, TASK = 1, "completion"
CONFIG, WEIGHTS = "config.yaml", "weights.safetensors"


class ModelConfig(Settings):
    classes: list[str] = Field(default=list(CLASSES), min_length=2)
    min_points: int = Field(default=10, ge=1, description="A cluster with fewer points is declined.")
    input_points: int = Field(default=128, ge=16, le=4096, description="A cluster is thinned to this many points.")
    threshold: float = Field(default=0.5, gt=0, lt=1, description="A cluster less likely to be an object is declined.")
    pose: PoseConfig = PoseConfig()
    shape: ShapeConfig = ShapeConfig()


class CompletionModel(nn.Module):
    def __init__(self, config: ModelConfig) -> None:
        super().__init__()
        self.config = config
        self.pose = PoseNet(config.pose, config.classes)
        self.shape = ShapeNet(config.shape, config.classes)

    def save(self, folder: Path) -> None:
        """The configuration goes last, since that is what makes the folder a model."""
        with writing(folder / WEIGHTS, overwrite=True) as scratch:
            scratch.write_bytes(save(self.state_dict()))
        write_mapping(folder / CONFIG, {"format": FORMAT, "task": TASK, **self.config.model_dump()})

    @classmethod
    def load(cls, name: str) -> "CompletionModel":
        """Load a shipped model by its name, or any model by its folder."""
        folder = _find(name)
        config = _read_config(folder / CONFIG)
        # Building a network draws random numbers, which must not disturb the caller's.
        with torch.random.fork_rng(devices=[]):
            model = cls(config)
        with reading(folder / WEIGHTS, "safetensors file", ModelError):
            weights = load_file(folder / WEIGHTS)
            if {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in model.state_dict().items()}:
                raise ModelError(f"these weights are not those of the network in {CONFIG}")
            if not all(value.isfinite().all() for value in weights.values()):
                raise ModelError("some weights are not finite")
        model.load_state_dict(weights)
        return model.eval().requires_grad_(False)


def _find(name: str) -> Path:
    shipped = {path.parent.name: path.parent for path in Path(str(files("pcn_ros") / "models")).glob(f"*/{CONFIG}")}
    folder = shipped.get(name, Path(name).expanduser())
    if not (folder / CONFIG).is_file():
        raise ModelError(
            f"model '{name}' is neither shipped ({', '.join(sorted(shipped))}) nor a folder with a {CONFIG}"
        )
    return folder


def _read_config(path: Path) -> ModelConfig:
    values = read_mapping(path, ModelError)
    with reading(path, "model configuration", ModelError):
        version, task = values.pop("format", None), values.pop("task", None)
        if version != FORMAT:
            raise ModelError(f"model format {version}, but this pcn_ros reads format {FORMAT}")
        if task != TASK:
            raise ModelError(f"a model for the task '{task}', not for {TASK}")
        if values.get("pose") is None:
            raise ModelError("this model has no pose part, so it needs aligned shapes and cannot take raw clusters")
        config = ModelConfig.checked(**values)
        if config.classes != list(CLASSES[: len(config.classes)]):
            raise ModelError(f"its classes are not those of this pcn_ros ({', '.join(CLASSES)})")
        return config


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and not (name == "cuda" or (kind == "cuda" and number.isdecimal())):
        raise SettingsError(f"device '{name}' is unknown: use auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        found = torch.cuda.device_count() or "no"
        raise SettingsError(
            f"device '{name}': PyTorch {torch.__version__} finds {found} CUDA GPU; use device cpu or auto"
        )
    return torch.device(name)
