"""The two interfaces of training: a task is one stage's LightningModule, and a job is a whole run's stages."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import torch
from lightning.pytorch import LightningModule
from numpy.random import Generator
from torch import Tensor, nn

from pcn_ros.errors import PcnError
from pcn_ros.training.recipe import Stage

# Called with the stage's name, the steps done, the number of steps, and the loss if there is one.
Progress = Callable[[str, int, int, float | None], None]
# Returns a batch, which has a method `to(device)`. It must use no other source of randomness than its argument.
DrawBatch = Callable[[Generator], Any]

PRETEXT_STAGE = "pretext"
WARMUP_STEPS = 50
DECAY_SHARE = 0.75  # the learning rate falls to zero over this last share of the steps
MAX_GRADIENT_NORM = 2.0
MIN_MUON_SIDE = 16  # a narrower matrix is an input or output layer, and is left to AdamW


class StepInput(NamedTuple):
    """What Lightning passes to its hooks as the batch."""

    step: int  # within the stage, from 0
    batch: Any
    torch_seed: int  # for the random numbers that the networks and losses draw


class TrainingTask(LightningModule):
    """One stage: Muon for the hidden matrices and AdamW for the rest, with a warm-up and a linear decay to zero."""

    def __init__(self, model: nn.Module, network: nn.Module, stage_name: str, stage: Stage) -> None:
        """`model` is everything that a checkpoint holds. `network` is the part of it that this stage trains."""
        super().__init__()
        self.model = model
        self.network = network
        self.stage_name = stage_name
        self.stage = stage
        self.automatic_optimization = False
        # From the latest step, for TensorBoard: (B, N, 3) clouds, and the unweighted losses with their sum as "loss".
        self.sample_clouds: dict[str, Tensor] = {}
        self.latest_losses: dict[str, float] = {}
        model.eval().requires_grad_(False)
        network.train().requires_grad_(True)

    def losses(self, batch: Any) -> dict[str, Tensor]:
        """Scalar losses by name."""
        raise NotImplementedError

    def loss_weight(self, name: str, share_done: float) -> float:
        """The weight of one loss when this share of the steps is done."""
        return 1.0

    def configure_optimizers(self) -> list[torch.optim.Optimizer]:
        hidden_matrices: list[Tensor] = []
        other_parameters: list[Tensor] = []
        for name, parameter in self.network.named_parameters():
            if parameter.ndim == 2 and min(parameter.shape) >= MIN_MUON_SIDE and not name.startswith("head"):
                hidden_matrices.append(parameter)
            else:
                other_parameters.append(parameter)
        return [
            torch.optim.Muon(hidden_matrices, weight_decay=self.stage.weight_decay, adjust_lr_fn="match_rms_adamw"),
            torch.optim.AdamW(other_parameters, betas=(0.9, 0.98), weight_decay=0, fused=True),
        ]

    def transfer_batch_to_device(self, batch: StepInput, device: torch.device, dataloader_idx: int) -> StepInput:
        return batch._replace(batch=batch.batch.to(device))

    def training_step(self, step_input: StepInput) -> None:
        torch.manual_seed(step_input.torch_seed)
        losses = self.losses(step_input.batch)
        total = self._total_loss(losses, step_input.step)
        self._optimize(total, step_input.step)
        values = {name: loss.item() for name, loss in losses.items()}
        self.latest_losses = {"loss": sum(values.values()), **values}

    def _total_loss(self, losses: dict[str, Tensor], step: int) -> Tensor:
        share_done = step / self.stage.steps
        total = torch.stack([self.loss_weight(name, share_done) * loss for name, loss in losses.items()]).sum()
        if self.trainer.world_size > 1:
            # DDP waits for the gradient of every parameter, even one that this batch did not use.
            total = total + 0 * sum(parameter.flatten()[0] for parameter in self.network.parameters())
        return total

    def _optimize(self, loss: Tensor, step: int) -> None:
        self.network.zero_grad()
        with torch.autocast(self.device.type, enabled=False):
            self.manual_backward(loss)
            gradient_norm = nn.utils.clip_grad_norm_(self.network.parameters(), MAX_GRADIENT_NORM)
            if not (loss + gradient_norm).isfinite():
                raise PcnError(f"the {self.stage_name} loss is not finite at step {step}: lower its learning_rate")
            for optimizer in self.trainer.optimizers:
                optimizer.param_groups[0]["lr"] = self._learning_rate(step)
                optimizer.step()

    def _learning_rate(self, step: int) -> float:
        warmup = (step + 1) / WARMUP_STEPS
        decay = (1 - step / self.stage.steps) / DECAY_SHARE
        return self.stage.learning_rate * min(warmup, 1, decay)


class ClassificationTask(TrainingTask):
    """Cross-entropy on (B, N, C) `batch.inputs`, against (B,) classes or (B, N) point labels in `batch.target`."""

    label_smoothing = 0.0

    def losses(self, batch: Any) -> dict[str, Tensor]:
        logits = self.network(batch.inputs).flatten(0, -2)
        loss = nn.functional.cross_entropy(logits, batch.target.flatten(), label_smoothing=self.label_smoothing)
        return {"cross_entropy": loss}


class Job(Protocol):
    """Everything that differs between one kind of run and another. The package `jobs` has one for each kind."""

    stage_names: list[str]  # in the order in which they train
    data_summary: dict[str, Any]  # identifies the data set, so that a run cannot resume on another
    validated_on: str  # describes the validation data to the user

    @property
    def model(self) -> nn.Module:
        """Everything that a checkpoint must hold."""

    def build_stage(self, name: str) -> tuple[TrainingTask, DrawBatch]:
        """One stage's task, and the source of its batches."""

    def validate(self) -> dict[str, float]:
        """The trained model's metrics by name."""

    def save(self, folder: Path) -> None:
        """Write the model folder."""
