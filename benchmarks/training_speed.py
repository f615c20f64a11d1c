"""One training step of PCN at 16,384 points, beside plain PyTorch with `torch.cdist`.

python benchmarks/training_speed.py [DEVICE]

Both run in float32, with Chamfer distance on both outputs and Adam. The clouds are procedural cars.
"""

import sys

import numpy as np
import torch
from peers import Pcn, cdist_chamfer
from timing import added_megabytes, floor, heading, milliseconds, multiply_adds, row

from pcn_ros.geometry import sample_surface
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.ops.chamfer import chamfer
from pcn_ros.simulate.vehicles import vehicle

STEPS = {"pcn_ros": 20, "plain": 3}


def cars(count: int, rng: np.random.Generator) -> torch.Tensor:
    solids = [vehicle("car", rng).solid for _ in range(count)]
    clouds = torch.tensor(np.array([sample_surface(s.vertices[s.faces], 16384, rng)[0][:, :3] for s in solids]))
    return (clouds - clouds.mean(1, keepdim=True)).float() / 4.7


def stepper(network: torch.nn.Module, distance):
    optimizer = torch.optim.Adam(network.parameters(), 1e-4, fused=True)

    def step(truth: torch.Tensor) -> float:
        loss = sum(distance(cloud, truth).mean() for cloud in network(truth[:, :2048]))
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def main() -> None:
    device, rng = torch.device(sys.argv[1] if len(sys.argv) > 1 else "cpu"), np.random.default_rng(0)
    on_cpu = device.type == "cpu"
    heading(f"Training on {device}")
    for batch in (1, 2) if on_cpu else (1, 8):
        torch.manual_seed(0)
        batches = [cars(batch, rng).to(device) for _ in range(STEPS["pcn_ros"])]
        ours, plain = (
            stepper(CompletionNetwork(NetworkConfig(encoder="pcn")).to(device), chamfer),
            stepper(Pcn().to(device), cdist_chamfer),
        )
        took, theirs = milliseconds(ours, batches), milliseconds(plain, batches[: STEPS["plain"]])
        beside = f"plain: {theirs / took:.1f}x as long"
        if on_cpu:
            beside += f", {added_megabytes(plain, batches[0]):,.0f} MB"
        costs = (floor(multiply_adds(ours, batches[0])), added_megabytes(ours, batches[0])) if on_cpu else (None, None)
        row(f"Python: a step of PCN, batch {batch}", took, *costs, beside)


if __name__ == "__main__":
    main()
