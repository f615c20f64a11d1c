"""What a run reports while it trains: its progress, and loss curves and sample clouds for TensorBoard."""

from typing import Any

import numpy as np
from lightning.pytorch import Callback, Trainer
from torch.utils.tensorboard import SummaryWriter

from pcn_ros.training.tasks import Progress, TrainingTask
from pcn_ros.viewer.sheet import draw_sheet

LOSS_INTERVAL = 10  # steps between the points of a loss curve
SAMPLE_COUNT = 4  # examples in a picture


class ProgressCallback(Callback):
    def __init__(self, writer: SummaryWriter, sample_interval: int, progress: Progress) -> None:
        self._writer = writer
        self._sample_interval = sample_interval
        self._progress = progress

    def on_train_batch_end(self, trainer: Trainer, task: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        steps_done = batch.step + 1
        if steps_done % LOSS_INTERVAL == 0:
            self._log_losses(task, steps_done)
        samples_are_due = steps_done % self._sample_interval == 0 or steps_done == task.stage.steps
        if task.sample_clouds and samples_are_due:
            self._log_samples(task, steps_done)
        self._progress(task.stage_name, steps_done, task.stage.steps, task.latest_losses["loss"])

    def _log_losses(self, task: TrainingTask, step: int) -> None:
        for name, value in task.latest_losses.items():
            self._writer.add_scalar(f"{task.stage_name}/{name}", value, step)

    def _log_samples(self, task: TrainingTask, step: int) -> None:
        """Log the first example in 3D, and a picture with one row for each of the first few."""
        samples = {name: clouds[:SAMPLE_COUNT].detach().float().cpu() for name, clouds in task.sample_clouds.items()}
        for name, clouds in samples.items():
            self._writer.add_mesh(f"{task.stage_name}/{name}", clouds[:1], global_step=step)
        examples = zip(*samples.values(), strict=True)
        sheet_rows = [("", [cloud.numpy() for cloud in example]) for example in examples]
        sheet = np.asarray(draw_sheet(list(samples), sheet_rows))
        self._writer.add_image(f"{task.stage_name}/samples", sheet, step, dataformats="HWC")
