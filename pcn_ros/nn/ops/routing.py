"""Dynamic routing from primary capsules to latent ones."""

import torch
from torch import Tensor, nn

PRIMARY_SIZE, ITERATIONS = 16, 3


def squash(vectors: Tensor) -> Tensor:
    """Keep the direction, and make the length l into l^2 / (1 + l^2)."""
    length = vectors.norm(dim=-1, keepdim=True)
    return vectors * (length / (1 + length.square()))


def route(votes: Tensor) -> Tensor:
    """(B, latent, primary, size) votes to (B, latent, size) capsules. Only the last round carries gradients."""
    logits = votes.new_zeros(votes.shape[:3])
    with torch.no_grad():
        for _ in range(ITERATIONS - 1):
            logits += (votes @ squash(logits.softmax(1)[:, :, None] @ votes).mT)[..., 0]
    return squash(logits.softmax(1)[:, :, None] @ votes)[:, :, 0]


class LatentCapsules(nn.Module):
    def __init__(self, primary: int, latent: int, size: int) -> None:
        super().__init__()
        # Squashing flattens what is much longer or shorter than 1, so a fresh layer's sums are about that long.
        self.latent, self.gain = latent, 10 * latent / (primary * size) ** 0.5
        self.weight = nn.Parameter(0.1 * torch.randn(primary, PRIMARY_SIZE, latent * size))

    def forward(self, primary: Tensor) -> Tensor:
        capsules = self.gain * squash(primary.unflatten(1, (-1, PRIMARY_SIZE)))
        votes = (capsules.transpose(0, 1) @ self.weight).unflatten(2, (self.latent, -1))
        with torch.autocast(primary.device.type, enabled=False):
            return route(votes.permute(1, 2, 0, 3).float().contiguous())
