"""A training run: a folder that holds the recipe, a checkpoint and curves, and ends as a model folder."""

import logging
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from lightning.pytorch import Callback, Trainer
from torch.utils.tensorboard import SummaryWriter

from pcn_ros.errors import OutputError
from pcn_ros.io.files import atomic_write, read_yaml, write_yaml
from pcn_ros.io.shipped import CONFIG_FILE, RUN_FILE
from pcn_ros.nn.runtime.device import choose_device
from pcn_ros.training.checkpoints import CheckpointCallback, load_checkpoint
from pcn_ros.training.data.dataset import INDEX
from pcn_ros.training.distributed import Distributed, remove_stale_rendezvous
from pcn_ros.training.jobs.aligned import AlignedJob
from pcn_ros.training.jobs.completion import CompletionJob
from pcn_ros.training.jobs.recognition import RecognitionJob
from pcn_ros.training.jobs.road import RoadJob
from pcn_ros.training.jobs.segmentation import SegmentationJob
from pcn_ros.training.jobs.suction import SuctionJob
from pcn_ros.training.progress import ProgressCallback
from pcn_ros.training.recipe import (
    AnyRecipe,
    CompletionRecipe,
    NetworkRecipe,
    RecognitionRecipe,
    SegmentationRecipe,
    is_same_recipe,
)
from pcn_ros.training.tasks import DrawBatch, Job, Progress, StepInput, TrainingTask

CHECKPOINT_FILE = "checkpoint.pt"
VALIDATION_FILE = "validation.yaml"
CURVES_FOLDER = "curves"


class TrainingResult(NamedTuple):
    validated_on: str  # such as "20 held-out shapes"
    metrics: dict[str, float]  # empty in every process but rank zero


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
) -> TrainingResult:
    """Train each stage in turn, validate the model and save it in `folder`. `report` receives warnings."""
    distributed = Distributed(choose_device(device), processes, machines)
    torch.manual_seed(recipe.seed)
    if not distributed.is_rank_zero:
        job = _make_job(recipe, data, progress=_ignore, report=_ignore)
        _train_stages(job, recipe, folder, distributed, callbacks=[])
        return TrainingResult(job.validated_on, {})

    _refuse_to_overwrite(folder, resume)
    job = _make_job(recipe, data, progress, report)
    _open_run(folder, recipe, job, distributed)
    with SummaryWriter(str(folder / CURVES_FOLDER)) as writer:
        progress_callback = ProgressCallback(writer, recipe.checkpoint_every, progress)
        _train_stages(job, recipe, folder, distributed, callbacks=[progress_callback])
    metrics = job.validate()
    write_yaml(folder / VALIDATION_FILE, metrics)
    job.save(folder)
    return TrainingResult(job.validated_on, metrics)


def _ignore(*_: object) -> None:
    pass


def _is_empty(folder: Path) -> bool:
    return not any(folder.glob("*"))


def _refuse_to_overwrite(folder: Path, resume: bool) -> None:
    if _is_empty(folder):
        return
    is_finished = (folder / CONFIG_FILE).exists()
    if is_finished or not resume:
        raise OutputError(f"{folder} exists: choose another name, or add --resume if its run was cut short")


def _make_job(recipe: AnyRecipe, data: Path, progress: Progress, report: Callable[[str], None]) -> Job:
    if isinstance(recipe, CompletionRecipe):
        return CompletionJob(recipe, data)
    if isinstance(recipe, NetworkRecipe):
        holds_streets = (data / INDEX).is_file()
        return RoadJob(recipe, data) if holds_streets else AlignedJob(recipe, data)
    if isinstance(recipe, RecognitionRecipe):
        return RecognitionJob(recipe, data, report)
    if isinstance(recipe, SegmentationRecipe):
        return SegmentationJob(recipe, data, progress)
    return SuctionJob(recipe, data, progress)


def _open_run(folder: Path, recipe: AnyRecipe, job: Job, distributed: Distributed) -> None:
    """Create the run's folder, or check that the run in it began with the same recipe, data and processes."""
    setup: dict[str, Any] = {"data": job.data_summary}
    if distributed.world_size > 1:
        setup["processes"] = distributed.world_size

    if _is_empty(folder):
        with atomic_write(folder) as scratch:
            scratch.mkdir()
            write_yaml(scratch / RUN_FILE, {"recipe": recipe.model_dump(), **setup})
        return

    stored_setup = read_yaml(folder / RUN_FILE)
    stored_recipe = stored_setup.pop("recipe", None)
    if not is_same_recipe(stored_recipe, recipe) or stored_setup != setup:
        raise OutputError(
            f"{folder} was started with another recipe, data set or number of processes: see its {RUN_FILE}"
        )
    remove_stale_rendezvous(folder)


def _train_stages(
    job: Job, recipe: AnyRecipe, folder: Path, distributed: Distributed, callbacks: list[Callback]
) -> None:
    """Run every step that the folder's checkpoint, if there is one, does not cover."""
    checkpoint_path = folder / CHECKPOINT_FILE
    checkpoint = load_checkpoint(checkpoint_path, job.model)
    first_stage = job.stage_names.index(checkpoint["part"]) if checkpoint else 0
    for stage_name in job.stage_names[first_stage:]:
        resume_from = checkpoint if checkpoint.get("part") == stage_name else {}
        task, draw_batch = job.build_stage(stage_name)
        steps = range(resume_from.get("step", 0), task.stage.steps)
        if not steps:
            continue
        checkpoint_callback = CheckpointCallback(checkpoint_path, recipe.checkpoint_every, resume_from)
        _fit(
            task,
            _step_inputs(task, draw_batch, recipe.seed, steps),
            callbacks=[checkpoint_callback, *callbacks],
            precision=recipe.precision,
            **distributed.trainer_arguments(folder),
        )


def _step_inputs(task: TrainingTask, draw_batch: DrawBatch, seed: int, steps: range) -> Iterator[StepInput]:
    """Each input depends only on the seed, the step and the rank, so a resumed run gets the same ones."""
    for step in steps:
        rng = np.random.default_rng([seed, step, task.global_rank])
        batch = draw_batch(rng)
        torch_seed = int(rng.integers(2**62))
        yield StepInput(step, batch, torch_seed)


def _fit(task: TrainingTask, inputs: Iterator[StepInput], **trainer_arguments: Any) -> None:
    """Run Lightning's loop, without its own output and checkpoints."""
    for name in ("lightning.pytorch", "lightning.fabric"):
        logging.getLogger(name).setLevel(logging.WARNING)
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", module="lightning")
        trainer = Trainer(
            max_epochs=1,
            logger=False,
            enable_checkpointing=False,
            enable_progress_bar=False,
            enable_model_summary=False,
            **trainer_arguments,
        )
        trainer.fit(task, inputs)
