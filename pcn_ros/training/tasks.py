"""One stage of training, for any network."""

from collections.abc import Callable
from typing import Any

import torch
from lightning.pytorch import LightningModule
from torch import Tensor, nn

from pcn_ros.errors import PcnError
from pcn_ros.training.recipe import Stage

# It hears the stage, the step, the number of steps and the loss, if there is one.
Progress = Callable[[str, int, int, float | None], None]


class Task(LightningModule):
    """Muon for the hidden matrices and AdamW for the rest, with a short warm-up and a linear fall to zero."""

    def __init__(self, model: nn.Module, network: nn.Module, part: str, stage: Stage) -> None:
        """`network` is the part of the model that learns."""
        super().__init__()
        self.model, self.network, self.part, self.stage = model, network, part, stage
        self.automatic_optimization = False
        model.eval().requires_grad_(False)
        network.train().requires_grad_(True)

    def losses(self, batch: Any) -> dict[str, Tensor]:
        raise NotImplementedError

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
        step, examples = batch
        return step, examples.to(device)

    def training_step(self, batch: tuple[int, Any]) -> None:
        step, examples = batch
        torch.manual_seed(examples.seed)
        losses = self.losses(examples)
        total = torch.stack(list(losses.values())).sum()
        self.network.zero_grad()
        with torch.autocast(self.device.type, enabled=False):
            self.manual_backward(total)
            if not nn.utils.clip_grad_norm_(self.network.parameters(), 2.0).isfinite():
                raise PcnError(f"the {self.part} loss is not finite at step {step}: lower its learning_rate")
            done = step / self.stage.steps
            rate = self.stage.learning_rate * min((step + 1) / 50, 1, (1 - done) / 0.75)
            for optimizer in self.trainer.optimizers:
                optimizer.param_groups[0]["lr"] = rate
                optimizer.step()
        self.latest = {"loss": total.item(), **{name: value.item() for name, value in losses.items()}}
