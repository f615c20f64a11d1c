"""Saving and restoring everything that a run needs to resume.

A checkpoint is a dictionary with the keys `format`, `part` (the stage's name), `step`, `weights` and `optimizers`.
Lightning's own checkpoints are switched off.
"""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from pcn_ros.errors import ModelError, PcnError
from pcn_ros.io.files import atomic_write, reading

FORMAT = 1

Checkpoint = dict[str, Any]


def load_checkpoint(path: Path, model: torch.nn.Module) -> Checkpoint:
    """Load the weights into `model` and return the checkpoint. It is empty if the file does not exist."""
    if not path.exists():
        return {}
    with reading(path, "checkpoint", ModelError):
        checkpoint: Checkpoint = torch.load(path, map_location="cpu", weights_only=True)
        if checkpoint["format"] != FORMAT:
            raise ModelError(f"checkpoint format {checkpoint['format']}, but this pcn_ros reads format {FORMAT}")
        model.load_state_dict(checkpoint["weights"])
    return checkpoint


class CheckpointCallback(Callback):
    """Restores the optimizers at the start of a stage, and saves a checkpoint every `interval` steps.

    A checkpoint is held back until the next step has given a finite loss, or until the stage ends, so weights that
    have diverged never replace a good checkpoint.
    """

    def __init__(self, path: Path, interval: int, resume_from: Checkpoint) -> None:
        self._path = path
        self._interval = interval
        self._resume_from = resume_from
        self._pending: Checkpoint = {}

    def on_train_start(self, trainer: Trainer, task: Any) -> None:
        position = (task.stage_name, self._resume_from.get("step", 0))
        if trainer.strategy.broadcast(position) != position:
            raise PcnError(f"{self._path} differs between the machines: give them one shared folder")
        optimizer_states = self._resume_from.get("optimizers", ())
        for optimizer, state in zip(trainer.optimizers, optimizer_states, strict=False):
            optimizer.load_state_dict(state)

    def on_train_batch_end(self, trainer: Trainer, task: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        self._write_pending()
        steps_done = batch.step + 1
        is_due = steps_done % self._interval == 0 or steps_done == task.stage.steps
        if trainer.is_global_zero and is_due:
            checkpoint = {
                "format": FORMAT,
                "part": task.stage_name,
                "step": steps_done,
                "weights": task.model.state_dict(),
                "optimizers": [optimizer.state_dict() for optimizer in trainer.optimizers],
            }
            self._pending = deepcopy(checkpoint)

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not all(parameter.isfinite().all() for parameter in pl_module.parameters()):
            raise PcnError("the last step left weights that are not finite: lower the learning_rate")
        self._write_pending()

    def _write_pending(self) -> None:
        if not self._pending:
            return
        with atomic_write(self._path, overwrite=True) as scratch:
            torch.save(self._pending, scratch)
        self._pending = {}
