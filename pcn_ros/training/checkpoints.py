"""Saving and restoring all that a run needs to go on."""

from copy import deepcopy
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch import Callback, LightningModule, Trainer

from pcn_ros.errors import ModelError, PcnError
from pcn_ros.io.files import reading, writing

FORMAT = 1


def read_checkpoint(path: Path, model: torch.nn.Module) -> dict[str, Any]:
    if not path.exists():
        return {}
    with reading(path, "checkpoint", ModelError):
        saved: dict[str, Any] = torch.load(path, map_location="cpu", weights_only=True)
        if saved["format"] != FORMAT:
            raise ModelError(f"checkpoint format {saved['format']}, but this pcn_ros reads format {FORMAT}")
        model.load_state_dict(saved["weights"])
    return saved


class Keeper(Callback):
    """A checkpoint is written once the next step's loss has shown it to be good, or at the end of the stage."""

    def __init__(self, path: Path, every: int, saved: dict[str, Any]) -> None:
        self._path, self._every, self._saved = path, every, saved
        self._unproven: dict[str, Any] = {}

    def on_train_start(self, trainer: Trainer, task: Any) -> None:
        place = (task.part, self._saved.get("step", 0))
        if trainer.strategy.broadcast(place) != place:
            raise PcnError(f"{self._path} differs between the machines: give them one shared folder")
        for optimizer, state in zip(trainer.optimizers, self._saved.get("optimizers", ()), strict=False):
            optimizer.load_state_dict(state)

    def on_train_batch_end(self, trainer: Trainer, task: Any, outputs: Any, batch: Any, batch_idx: int) -> None:
        step = batch[0] + 1
        self._write()
        if trainer.is_global_zero and (step % self._every == 0 or step == task.stage.steps):
            optimizers = [each.state_dict() for each in trainer.optimizers]
            state = {"format": FORMAT, "part": task.part, "step": step, "weights": task.model.state_dict()}
            self._unproven = deepcopy({**state, "optimizers": optimizers})

    def on_train_end(self, trainer: Trainer, pl_module: LightningModule) -> None:
        if not all(value.isfinite().all() for value in pl_module.parameters()):
            raise PcnError("the last step left weights that are not finite: lower the learning_rate")
        self._write()

    def _write(self) -> None:
        if self._unproven:
            with writing(self._path, overwrite=True) as scratch:
                torch.save(self._unproven, scratch)
            self._unproven = {}
