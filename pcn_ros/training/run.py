"""A training run: a folder that holds the recipe, a checkpoint and curves, and ends as a model folder."""

import logging
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer
from torch.utils.tensorboard import SummaryWriter

from pcn_ros.errors import ModelError, OutputError
from pcn_ros.io.files import read_mapping, reading, write_mapping, writing
from pcn_ros.nn.device import choose_device
from pcn_ros.nn.folder import CONFIG
from pcn_ros.training.completion import CompletionJob
from pcn_ros.training.recipe import AnyRecipe, Recipe
from pcn_ros.training.suction import SuctionJob
from pcn_ros.training.tasks import Progress, Task

CHECKPOINT_FORMAT = 1
RUN, CHECKPOINT, FIGURES = "run.yaml", "checkpoint.pt", "validation.yaml"


def train(
    recipe: AnyRecipe, data: Path, folder: Path, device: str, resume: bool, progress: Progress
) -> tuple[str, dict[str, float]]:
    """Train each stage in turn. Return what the model was then judged on, and its figures."""
    chosen = choose_device(device)
    if any(folder.glob("*")) and (not resume or (folder / CONFIG).exists()):
        raise OutputError(f"{folder} exists: choose another name, or add --resume if its run was cut short")
    torch.manual_seed(recipe.seed)
    job = CompletionJob(recipe, data) if isinstance(recipe, Recipe) else SuctionJob(recipe, data, progress)
    _open_run(folder, {"recipe": recipe.model_dump(), "data": job.data})
    saved = _read_checkpoint(folder / CHECKPOINT, job.model)

    with SummaryWriter(str(folder / "curves")) as curves:
        for part in job.stages[job.stages.index(saved["part"]) if saved else 0 :]:
            resumed = saved if saved.get("part") == part else {}
            task, batches = job.stage(part)
            steps = range(resumed.get("step", 0), task.stage.steps)
            keeper = _Keeper(folder / CHECKPOINT, recipe.checkpoint_every, resumed, curves, progress)
            if steps:
                _fit(task, ((i, batches[i]) for i in steps), keeper, recipe, chosen)

    figures = job.finish()
    write_mapping(folder / FIGURES, figures)
    job.model.save(folder)
    return job.judged_on, figures


def _open_run(folder: Path, run: dict[str, Any]) -> None:
    if not any(folder.glob("*")):
        with writing(folder) as scratch:
            scratch.mkdir()
            write_mapping(scratch / RUN, run)
    elif read_mapping(folder / RUN) != run:
        raise OutputError(f"{folder} was started with another recipe or data set: see its {RUN}")


def _read_checkpoint(path: Path, model: torch.nn.Module) -> dict[str, Any]:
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
    task: Task, batches: Iterator[tuple[int, Any]], keeper: _Keeper, recipe: AnyRecipe, device: torch.device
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
