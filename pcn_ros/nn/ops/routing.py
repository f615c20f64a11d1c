"""Dynamic routing from primary capsules to latent ones."""

import torch
from torch import Tensor, nn

PRIMARY_CAPSULE_SIZE = 16
ROUTING_ITERATIONS = 3


def squash(vectors: Tensor) -> Tensor:
    """Keep each vector's direction, and change its length l to l^2 / (1 + l^2)."""
    length = vectors.norm(dim=-1, keepdim=True)
    return vectors * (length / (1 + length.square()))


def route(votes: Tensor) -> Tensor:
    """(B, latent, primary, size) votes to (B, latent, size) capsules. Only the last iteration carries gradients."""
    logits = votes.new_zeros(votes.shape[:3])
    with torch.no_grad():
        for _ in range(ROUTING_ITERATIONS - 1):
            agreement = votes @ _combine_votes(votes, logits).mT
            logits += agreement[..., 0]
    return _combine_votes(votes, logits)[:, :, 0]


def _combine_votes(votes: Tensor, logits: Tensor) -> Tensor:
    """(B, latent, 1, size) capsules. Each primary capsule divides its weight among the latent ones."""
    coupling = logits.softmax(1)
    return squash(coupling[:, :, None] @ votes)


class LatentCapsules(nn.Module):
    def __init__(self, primary_count: int, latent_count: int, latent_size: int) -> None:
        super().__init__()
        self.latent_count = latent_count
        # Squashing saturates far from a length of 1, so this gain gives a fresh layer's sums about that length.
        self.gain = 10 * latent_count / (primary_count * latent_size) ** 0.5
        self.weight = nn.Parameter(0.1 * torch.randn(primary_count, PRIMARY_CAPSULE_SIZE, latent_count * latent_size))

    def forward(self, primary: Tensor) -> Tensor:
        """(B, primary_count * PRIMARY_CAPSULE_SIZE) to (B, latent_count, latent_size)."""
        capsules = self.gain * squash(primary.unflatten(1, (-1, PRIMARY_CAPSULE_SIZE)))
        votes = capsules.transpose(0, 1) @ self.weight
        votes = votes.unflatten(2, (self.latent_count, -1)).permute(1, 2, 0, 3)  # (B, latent, primary, size)
        with torch.autocast(primary.device.type, enabled=False):
            return route(votes.float().contiguous())
