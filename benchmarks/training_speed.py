"""One training step of PCN at 16,384 points, compared with plain PyTorch and `torch.cdist`.

python benchmarks/training_speed.py [DEVICE]

Both run in float32, with Chamfer distance on both outputs and Adam. The clouds are procedural cars.
"""

import sys
from collections.abc import Callable

import numpy as np
import torch
from peers import Pcn, cdist_chamfer
from timing import added_megabytes, floor_milliseconds, median_milliseconds, multiply_adds, print_heading, print_row

from pcn_ros.geometry import sample_surface
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.ops.chamfer import chamfer
from pcn_ros.simulate.vehicles import vehicle

OUR_STEPS = 20
PLAIN_STEPS = 3  # it is much slower
INPUT_POINTS = 2048
COMPLETE_POINTS = 16384
CAR_DIAGONAL = 4.7  # metres


def random_cars(count: int, rng: np.random.Generator) -> torch.Tensor:
    """(count, COMPLETE_POINTS, 3), centred and with a diagonal of about 1."""
    solids = [vehicle("car", rng).solid for _ in range(count)]
    surfaces = []
    for solid in solids:
        points_with_normals, _ = sample_surface(solid.vertices[solid.faces], COMPLETE_POINTS, rng)
        surfaces.append(points_with_normals[:, :3])
    clouds = torch.tensor(np.array(surfaces))
    return (clouds - clouds.mean(1, keepdim=True)).float() / CAR_DIAGONAL


def make_training_step(network: torch.nn.Module, distance: Callable) -> Callable[[torch.Tensor], float]:
    optimizer = torch.optim.Adam(network.parameters(), 1e-4, fused=True)

    def step(truth: torch.Tensor) -> float:
        outputs = network(truth[:, :INPUT_POINTS])
        loss = sum(distance(cloud, truth).mean() for cloud in outputs)
        optimizer.zero_grad()
        loss.backward()
        optimizer.step()
        return loss.item()

    return step


def measure(batch_size: int, device: torch.device, rng: np.random.Generator) -> None:
    """Print one row of the table. Memory and the arithmetic floor are measured on a CPU only."""
    torch.manual_seed(0)
    batches = [random_cars(batch_size, rng).to(device) for _ in range(OUR_STEPS)]
    our_step = make_training_step(CompletionNetwork(NetworkConfig(encoder="pcn")).to(device), chamfer)
    plain_step = make_training_step(Pcn().to(device), cdist_chamfer)

    our_ms = median_milliseconds(our_step, batches)
    plain_ms = median_milliseconds(plain_step, batches[:PLAIN_STEPS])
    comparison = f"plain: {plain_ms / our_ms:.1f}x as long"
    floor_ms = None
    megabytes = None
    if device.type == "cpu":
        comparison += f", {added_megabytes(plain_step, batches[0]):,.0f} MB"
        floor_ms = floor_milliseconds(multiply_adds(our_step, batches[0]))
        megabytes = added_megabytes(our_step, batches[0])
    print_row(f"Python: a step of PCN, batch {batch_size}", our_ms, floor_ms, megabytes, comparison)


def main() -> None:
    device = torch.device(sys.argv[1] if len(sys.argv) > 1 else "cpu")
    batch_sizes = (1, 2) if device.type == "cpu" else (1, 8)
    rng = np.random.default_rng(0)
    print_heading(f"Training on {device}")
    for batch_size in batch_sizes:
        measure(batch_size, device, rng)


if __name__ == "__main__":
    main()
