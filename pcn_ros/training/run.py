"""A training run: a folder that holds the recipe, a checkpoint and curves, and ends as a model folder."""

import logging
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch.utils.tensorboard import SummaryWriter

from pcn_ros.errors import ModelError, OutputError
from pcn_ros.io.files import read_mapping, reading, write_mapping, writing
from pcn_ros.nn.model import CONFIG, CompletionModel, choose_device
from pcn_ros.training.batches import Batch, Batches
from pcn_ros.training.dataset import INDEX, load_split
from pcn_ros.training.recipe import Recipe
from pcn_ros.training.tasks import PoseTask, ShapeTask, Task
from pcn_ros.training.validate import calibrate

CHECKPOINT_FORMAT = 1
RUN, CHECKPOINT, FIGURES = "run.yaml", "checkpoint.pt", "validation.yaml"
Progress = Callable[[str, int, int, float], None]


def train(recipe: Recipe, data: Path, folder: Path, device: str, resume: bool, progress: Progress) -> dict[str, float]:
    """Train pose, then shape, and return the figures on held-out data. `progress` gets stage, step, steps, loss."""
    chosen = choose_device(device)
    if any(folder.glob("*")) and (not resume or (folder / CONFIG).exists()):
        raise OutputError(f"{folder} exists: choose another name, or add --resume if its run was cut short")
    examples, held_out = load_split(data)
    _open_run(folder, {"recipe": recipe.model_dump(), "data": read_mapping(data / INDEX)})
    torch.manual_seed(recipe.seed)
    model = CompletionModel(recipe.model)
    saved = _read_checkpoint(folder / CHECKPOINT, model)

    stages = [("pose", PoseTask, recipe.pose, recipe.clutter_weight), ("shape", ShapeTask, recipe.shape, 0.0)]
    with SummaryWriter(str(folder / "curves")) as curves:
        for part, kind, stage, clutter_weight in stages[1:] if saved.get("part") == "shape" else stages:
            resumed = saved if saved.get("part") == part else {}
            batches = Batches(examples, recipe.model, stage.batch, clutter_weight, recipe.seed)
            steps = range(resumed.get("step", 0), stage.steps)
            keeper = _Keeper(folder / CHECKPOINT, recipe.checkpoint_every, resumed, curves, progress)
            if steps:
                _fit(kind(model, part, stage), ((i, batches[i]) for i in steps), keeper, recipe, chosen)

    figures = calibrate(model, held_out)
    write_mapping(folder / FIGURES, figures)
    model.save(folder)
    return figures


def _open_run(folder: Path, run: dict[str, Any]) -> None:
    if not any(folder.glob("*")):
        with writing(folder) as scratch:
            scratch.mkdir()
            write_mapping(scratch / RUN, run)
    elif read_mapping(folder / RUN) != run:
        raise OutputError(f"{folder} was started with another recipe or data set: see its {RUN}")


def _read_checkpoint(path: Path, model: CompletionModel) -> dict[str, Any]:
    if not path.exists():
        return {}
    with reading(path, "checkpoint", ModelError):
        saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        if saved["format"] != CHECKPOINT_FORMAT:
            raise ModelError(f"checkpoint format {saved['format']}, but this pcn_ros reads format {CHECKPOINT_FORMAT}")
        model.load_state_dict(saved["weights"])
    return saved


class _Keeper(Callback):
    """Reports progress, and saves and restores all that a run needs to go on."""

    def __init__(
        self, path: Path, every: int, saved: dict[str, Any], curves: SummaryWriter, progress: Progress
    ) -> None:
        self._path, self._every, self._saved, self._curves, self._progress = path, every, saved, curves, progress

    def on_train_start(self, trainer: Trainer, pl_module: LightningModule) -> None:
        for optimizer, state in zip(trainer.optimizers, self._saved.get("optimizers", ()), strict=False):
            optimizer.load_state_dict(state)

    def on_train_batch_end(self, trainer: Trainer, task: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        step = batch[0] + 1
        if step % 10 == 0:
            for name, value in task.latest.items():
                self._curves.add_scalar(f"{task.part}/{name}", value, step)
        if step % self._every == 0 or step == task.stage.steps:
            state = {"format": CHECKPOINT_FORMAT, "part": task.part, "step": step, "weights": task.model.state_dict()}
            with writing(self._path, overwrite=True) as scratch:
                torch.save({**state, "optimizers": [each.state_dict() for each in trainer.optimizers]}, scratch)
        self._progress(task.part, step, task.stage.steps, task.latest["loss"])


def _fit(
    task: Task, batches: Iterator[tuple[int, Batch]], keeper: _Keeper, recipe: Recipe, device: torch.device
) -> None:
    logging.getLogger("lightning.pytorch").setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        Trainer(
            accelerator=device.type,
            devices=1 if device.index is None else [device.index],
            precision=recipe.precision,
            max_epochs=1,
            callbacks=[keeper],
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
        ).fit(task, batches)
