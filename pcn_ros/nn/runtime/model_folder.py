"""A model on disk: a folder with `config.yaml` and `weights.safetensors`."""

import logging
from collections.abc import Callable, Container, Mapping
from pathlib import Path
from typing import Any, TypeVar

import torch
from safetensors.torch import load_file, save
from torch import Tensor, nn

from pcn_ros.errors import ModelError
from pcn_ros.io.files import atomic_write, read_yaml, reading, write_yaml
from pcn_ros.io.shipped import CONFIG_FILE, WEIGHTS_FILE, shipped_models

# Format 2 lets a model leave out the weights that it shares with a shipped one, and have a surroundings network.
FORMAT = 2
READABLE_FORMATS = (1, 2)
ModelT = TypeVar("ModelT", bound=nn.Module)


def save_model(model: nn.Module, task: str, config: dict[str, Any], folder: Path) -> None:
    # The configuration is written last: a folder without it is not taken for a model.
    with atomic_write(folder / WEIGHTS_FILE, overwrite=True) as temporary_path:
        temporary_path.write_bytes(save(_own_weights(model)))
    write_yaml(folder / CONFIG_FILE, {"format": FORMAT, "task": task, **config})


def load_model(name: str, builders: Mapping[str, Callable[[dict[str, Any]], ModelT]]) -> ModelT:
    """Load a shipped model by its name, or any model by its folder, ready for inference.

    `builders` has a function for each acceptable task, which builds the untrained model from its configuration.
    """
    folder = _find_folder(name, tasks=builders)
    model = _build_untrained(folder / CONFIG_FILE, builders)
    model.load_state_dict(model.state_dict() | _read_weights(folder / WEIGHTS_FILE, model))
    return model.eval().requires_grad_(False)


def _find_folder(name: str, tasks: Container[str]) -> Path:
    shipped = shipped_models()
    folder = shipped.get(name, Path(name).expanduser())
    hides_local_folder = name in shipped and Path(name, CONFIG_FILE).is_file() and not folder.samefile(name)
    if hides_local_folder:
        logging.getLogger("pcn_ros").warning(f"model '{name}' is the shipped one: for the folder here, write ./{name}")
    if not (folder / CONFIG_FILE).is_file():
        suitable = sorted(other for other, path in shipped.items() if read_yaml(path / CONFIG_FILE)["task"] in tasks)
        raise ModelError(
            f"model '{name}' is neither shipped ({', '.join(suitable) or 'none is'}) nor a folder with a {CONFIG_FILE}"
        )
    return folder


def _build_untrained(config_path: Path, builders: Mapping[str, Callable[[dict[str, Any]], ModelT]]) -> ModelT:
    config = read_yaml(config_path, ModelError)
    # Building a network draws random numbers, which must not disturb the caller's.
    with reading(config_path, "model configuration", ModelError), torch.random.fork_rng(devices=[]):
        version = config.pop("format", None)
        if version not in READABLE_FORMATS:
            raise ModelError(f"model format {version}, but this pcn_ros reads formats 1 and {FORMAT}")
        task = config.pop("task", None)
        if task not in builders:
            raise ModelError(f"a model for the task '{task}', not for {' or '.join(builders)}")
        return builders[task](config)


def _read_weights(path: Path, model: nn.Module) -> dict[str, Tensor]:
    """The file's weights, if they are finite and fit this model."""
    with reading(path, "safetensors file", ModelError):
        weights = load_file(path)
        if _shapes(weights) != _shapes(_own_weights(model)):
            raise ModelError(f"these weights are not those of the network in {CONFIG_FILE}")
        if not all(tensor.isfinite().all() for tensor in weights.values()):
            raise ModelError("some weights are not finite")
    return weights


def _own_weights(model: nn.Module) -> dict[str, Tensor]:
    """Those of the submodules that the model does not list in an attribute `shared_parts`."""
    shared_parts = getattr(model, "shared_parts", ())
    return {key: tensor for key, tensor in model.state_dict().items() if key.partition(".")[0] not in shared_parts}


def _shapes(weights: Mapping[str, Tensor]) -> dict[str, torch.Size]:
    return {key: tensor.shape for key, tensor in weights.items()}
