"""What a run shows while it goes: progress, and curves and sample clouds for TensorBoard."""

from typing import Any

import numpy as np
from lightning.pytorch import Callback, Trainer
from torch.utils.tensorboard import SummaryWriter

from pcn_ros.training.tasks import Progress
from pcn_ros.viewer.sheet import draw_sheet

CURVE_EVERY, SAMPLES = 10, 4


class Reporter(Callback):
    def __init__(self, curves: SummaryWriter, samples_every: int, progress: Progress) -> None:
        self._curves, self._samples_every, self._progress = curves, samples_every, progress

    def on_train_batch_end(self, trainer: Trainer, task: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        step = batch[0] + 1
        if step % CURVE_EVERY == 0:
            for name, value in task.latest.items():
                self._curves.add_scalar(f"{task.part}/{name}", value, step)
        if task.samples and (step % self._samples_every == 0 or step == task.stage.steps):
            samples = {name: clouds[:SAMPLES].detach().float().cpu() for name, clouds in task.samples.items()}
            for name, clouds in samples.items():
                self._curves.add_mesh(f"{task.part}/{name}", clouds[:1], global_step=step)
            rows = [("", [cloud.numpy() for cloud in row]) for row in zip(*samples.values(), strict=True)]
            sheet = np.asarray(draw_sheet(list(samples), rows))
            self._curves.add_image(f"{task.part}/samples", sheet, step, dataformats="HWC")
        self._progress(task.part, step, task.stage.steps, task.latest["loss"])
