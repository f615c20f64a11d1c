"""Running `train` from a test."""

from collections import defaultdict

import numpy as np

from pcn_ros.training.run import train

WEIGHTS = "weights.safetensors"


def train_for_losses(recipe, data, folder, device="cpu", interrupt_at=None):
    """Train or resume, and return each stage's losses. At `interrupt_at`, a (stage, step), raise InterruptedError."""
    losses = defaultdict(list)

    def record(stage_name, step, steps, loss):
        if loss is not None:
            losses[stage_name].append(loss)
        if (stage_name, step) == interrupt_at:
            raise InterruptedError

    train(recipe, data, folder, device, resume=True, progress=record)
    return dict(losses)


def train_for_metrics(recipe, data, folder, device="cpu"):
    return train(recipe, data, folder, device, resume=False, progress=lambda *_: None).metrics


def loss_ratio(losses, first, last):
    """The mean of the `last` losses, divided by the mean of the `first`."""
    return np.mean(losses[-last:]) / np.mean(losses[:first])


def weights_of(folder):
    return (folder / WEIGHTS).read_bytes()
