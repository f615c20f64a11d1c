"""A training run: a folder that holds the recipe, a checkpoint and curves, and ends as a model folder."""

import logging
import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer
from torch.utils.tensorboard import SummaryWriter

from pcn_ros.errors import OutputError
from pcn_ros.io.files import read_mapping, write_mapping, writing
from pcn_ros.io.shipped import CONFIG, RUN
from pcn_ros.nn.runtime.device import choose_device
from pcn_ros.training.checkpoints import Keeper, read_checkpoint
from pcn_ros.training.data.dataset import INDEX
from pcn_ros.training.distributed import MEETING, Distributed
from pcn_ros.training.jobs.aligned import AlignedJob
from pcn_ros.training.jobs.completion import CompletionJob
from pcn_ros.training.jobs.recognition import RecognitionJob
from pcn_ros.training.jobs.road import RoadJob
from pcn_ros.training.jobs.suction import SuctionJob
from pcn_ros.training.progress import Reporter
from pcn_ros.training.recipe import AnyRecipe, NetworkRecipe, Recipe, RecognitionRecipe, is_same_recipe
from pcn_ros.training.tasks import Draw, Job, Progress, Task

CHECKPOINT, FIGURES = "checkpoint.pt", "validation.yaml"


def train(
    recipe: AnyRecipe,
    data: Path,
    folder: Path,
    device: str,
    resume: bool,
    progress: Progress,
    processes: int = 1,
    machines: int = 1,
    report: Callable[[str], None] = warnings.warn,
) -> tuple[str, dict[str, float]]:
    """Train each stage in turn. Return what the model was then judged on, and its figures: none but to the leader."""
    team = Distributed(choose_device(device), processes, machines)
    if team.leads and any(folder.glob("*")) and (not resume or (folder / CONFIG).exists()):
        raise OutputError(f"{folder} exists: choose another name, or add --resume if its run was cut short")
    torch.manual_seed(recipe.seed)
    job = _job(recipe, data, *((progress, report) if team.leads else (_ignore, _ignore)))
    with ExitStack() as stack:
        reporters = []
        if team.leads:
            _open_run(folder, recipe, {"data": job.data} | ({"processes": team.size} if team.size > 1 else {}))
            curves = stack.enter_context(SummaryWriter(str(folder / "curves")))
            reporters.append(Reporter(curves, recipe.checkpoint_every, progress))
        saved = read_checkpoint(folder / CHECKPOINT, job.model)
        for part in job.stages[job.stages.index(saved["part"]) if saved else 0 :]:
            resumed = saved if saved.get("part") == part else {}
            task, draw = job.stage(part)
            if steps := range(resumed.get("step", 0), task.stage.steps):
                callbacks = [Keeper(folder / CHECKPOINT, recipe.checkpoint_every, resumed), *reporters]
                batches = _batches(task, draw, recipe.seed, steps)
                _fit(task, batches, callbacks, precision=recipe.precision, **team.trainer_arguments(folder))
    if not team.leads:
        return job.judged_on, {}
    figures = job.judge()
    write_mapping(folder / FIGURES, figures)
    job.save(folder)
    return job.judged_on, figures


def _ignore(*_: object) -> None:
    pass


def _job(recipe: AnyRecipe, data: Path, progress: Progress, report: Callable[[str], None]) -> Job:
    if isinstance(recipe, Recipe):
        return CompletionJob(recipe, data)
    if isinstance(recipe, NetworkRecipe):
        return RoadJob(recipe, data) if (data / INDEX).is_file() else AlignedJob(recipe, data)
    if isinstance(recipe, RecognitionRecipe):
        return RecognitionJob(recipe, data, report)
    return SuctionJob(recipe, data, progress)


def _open_run(folder: Path, recipe: AnyRecipe, rest: dict[str, Any]) -> None:
    if not any(folder.glob("*")):
        with writing(folder) as scratch:
            scratch.mkdir()
            write_mapping(scratch / RUN, {"recipe": recipe.model_dump(), **rest})
        return
    began = read_mapping(folder / RUN)
    if not is_same_recipe(began.pop("recipe", None), recipe) or began != rest:
        raise OutputError(f"{folder} was started with another recipe, data set or number of processes: see its {RUN}")
    for stale in folder.glob(f"{MEETING}*"):
        stale.unlink()


def _batches(task: Task, draw: Draw, seed: int, steps: range) -> Iterator[tuple[int, Any, int]]:
    """Each batch, and the seed for what the networks draw, follows from (seed, step, rank) alone."""
    for step in steps:
        rng = np.random.default_rng([seed, step, task.global_rank])
        yield step, draw(rng), int(rng.integers(2**62))


def _fit(task: Task, batches: Iterator[Any], callbacks: list[Callback], **arguments: Any) -> None:
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        Trainer(
            max_epochs=1,
            callbacks=callbacks,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **arguments,
        ).fit(task, batches)
