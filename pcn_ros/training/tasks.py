"""One stage of training, for any network."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, Protocol

import torch
from lightning.pytorch import LightningModule
from numpy.random import Generator
from torch import Tensor, nn

from pcn_ros.errors import PcnError
from pcn_ros.training.recipe import Stage

# It hears the stage, the step, the number of steps and the loss, if there is one.
Progress = Callable[[str, int, int, float | None], None]
# It gives a batch, which has a method `to(device)`, from these random numbers alone.
Draw = Callable[[Generator], Any]


class Task(LightningModule):
    """Muon for the hidden matrices and AdamW for the rest, with a short warm-up and a linear fall to zero."""

    def __init__(self, model: nn.Module, network: nn.Module, part: str, stage: Stage) -> None:
        """`network` is the part of the model that learns."""
        super().__init__()
        self.model, self.network, self.part, self.stage = model, network, part, stage
        self.automatic_optimization = False
        # Batches of (N, 3) clouds from the latest step, to look at.
        self.samples: dict[str, Tensor] = {}
        model.eval().requires_grad_(False)
        network.train().requires_grad_(True)

    def losses(self, batch: Any) -> dict[str, Tensor]:
        raise NotImplementedError

    def weight(self, name: str, done: float) -> float:
        """Of one loss, when this share of the steps is done."""
        return 1.0

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        hidden: list[Tensor] = []
        rest: list[Tensor] = []
        for name, value in self.network.named_parameters():
            is_hidden = value.ndim == 2 and min(value.shape) >= 16 and not name.startswith("head")
            (hidden if is_hidden else rest).append(value)
        return [
            torch.optim.Muon(hidden, weight_decay=self.stage.weight_decay, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(rest, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def transfer_batch_to_device(self, batch: Any, device: torch.device, dataloader_idx: int) -> Any:
        step, examples, seed = batch
        return step, examples.to(device), seed

    def training_step(self, batch: tuple[int, Any, int]) -> None:
        step, examples, seed = batch
        torch.manual_seed(seed)
        losses, done = self.losses(examples), step / self.stage.steps
        total = torch.stack([self.weight(name, done) * value for name, value in losses.items()]).sum()
        if self.trainer.world_size > 1:
            # DDP waits for the gradient of every parameter, also of one that this batch did not reach.
            total = total + 0 * sum(value.flatten()[0] for value in self.network.parameters())
        self.network.zero_grad()
        with torch.autocast(self.device.type, enabled=False):
            self.manual_backward(total)
            if not (total + nn.utils.clip_grad_norm_(self.network.parameters(), 2.0)).isfinite():
                raise PcnError(f"the {self.part} loss is not finite at step {step}: lower its learning_rate")
            rate = self.stage.learning_rate * min((step + 1) / 50, 1, (1 - done) / 0.75)
            for optimizer in self.trainer.optimizers:
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()
        figures = {name: value.item() for name, value in losses.items()}
        self.latest = {"loss": sum(figures.values()), **figures}


class NamingTask(Task):
    """A class for each cloud of `batch.seen`, or a label for each point, against `batch.target`."""

    smoothing = 0.0

    def losses(self, batch: Any) -> dict[str, Tensor]:
        logits = self.network(batch.seen).flatten(0, -2)
        loss = nn.functional.cross_entropy(logits, batch.target.flatten(), label_smoothing=self.smoothing)
        return {"cross_entropy": loss}


class Job(Protocol):
    """All that differs between one kind of run and another."""

    stages: list[str]
    data: dict[str, Any]  # what tells this data set from others
    judged_on: str

    @property
    def model(self) -> nn.Module:
        """All that a checkpoint must hold."""

    def stage(self, part: str) -> tuple[Task, Draw]: ...

    def judge(self) -> dict[str, float]: ...

    def save(self, folder: Path) -> None: ...
