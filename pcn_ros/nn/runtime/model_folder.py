"""A model on disk: a folder with `config.yaml` and `weights.safetensors`."""

import logging
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors.torch import load_file, save
from torch import nn

from pcn_ros.errors import ModelError
from pcn_ros.io.files import read_mapping, reading, write_mapping, writing
from pcn_ros.io.shipped import CONFIG, WEIGHTS, shipped_models

FORMAT = 1
ModelT = TypeVar("ModelT", bound=nn.Module)


def save_model(model: nn.Module, task: str, config: dict[str, Any], folder: Path) -> None:
    """The configuration goes last, since that is what makes the folder a model."""
    with writing(folder / WEIGHTS, overwrite=True) as scratch:
        scratch.write_bytes(save(model.state_dict()))
    write_mapping(folder / CONFIG, {"format": FORMAT, "task": task, **config})


def load_model(name: str, builders: Mapping[str, Callable[[dict[str, Any]], ModelT]]) -> ModelT:
    """Load a shipped model by its name, or any model by its folder. The builder for its task gets its configuration."""
    folder = _find(name, builders)
    values = read_mapping(folder / CONFIG, ModelError)
    # Building a network draws random numbers, which must not disturb the caller's.
    with reading(folder / CONFIG, "model configuration", ModelError), torch.random.fork_rng(devices=[]):
        version, its_task = values.pop("format", None), values.pop("task", None)
        if version != FORMAT:
            raise ModelError(f"model format {version}, but this pcn_ros reads format {FORMAT}")
        if its_task not in builders:
            raise ModelError(f"a model for the task '{its_task}', not for {' or '.join(builders)}")
        model = builders[its_task](values)
    with reading(folder / WEIGHTS, "safetensors file", ModelError):
        weights = load_file(folder / WEIGHTS)
        if {k: v.shape for k, v in weights.items()} != {k: v.shape for k, v in model.state_dict().items()}:
            raise ModelError(f"these weights are not those of the network in {CONFIG}")
        if not all(value.isfinite().all() for value in weights.values()):
            raise ModelError("some weights are not finite")
    model.load_state_dict(weights)
    return model.eval().requires_grad_(False)


def _find(name: str, tasks: Container[str]) -> Path:
    shipped = shipped_models()
    folder = shipped.get(name, Path(name).expanduser())
    if name in shipped and Path(name, CONFIG).is_file() and not folder.samefile(name):
        logging.getLogger("pcn_ros").warning(f"model '{name}' is the shipped one: for the folder here, write ./{name}")
    if not (folder / CONFIG).is_file():
        fitting = sorted(each for each, path in shipped.items() if read_mapping(path / CONFIG)["task"] in tasks)
        raise ModelError(
            f"model '{name}' is neither shipped ({', '.join(fitting) or 'none is'}) nor a folder with a {CONFIG}"
        )
    return folder
