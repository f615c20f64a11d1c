"""The GPU's own paths, against the CPU. Networks, losses and training have CUDA cases beside their other tests."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree
from support.common import cloud, seen_object
from support.shapes import ROAD_MODELS

from pcn_ros import Completer, Pipeline
from pcn_ros.geometry import rotate_z
from pcn_ros.nn.ops.chamfer import chamfer
from pcn_ros.nn.ops.graph import nearest

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def crowd(count):
    """Road users and walls, in turn."""
    wall = np.random.default_rng(0).uniform((8, 0, -1.5), (8.05, 15, 2), (900, 3))
    kinds = [*(seen_object(label)[0] for label in ("car", "cyclist", "pedestrian")), wall]
    return [rotate_z(kinds[i % 4], 0.1 * i) for i in range(count)]


@pytest.mark.parametrize("model", ["default", *ROAD_MODELS])
def test_cuda_agrees_with_the_cpu_at_any_batch_size(model):
    on_cpu, on_gpu = (Completer(model, device, 512) for device in ("cpu", "cuda"))
    for count in (300, 0, 1, 16, 17):
        for cpu, gpu in zip(on_cpu.complete(crowd(count)), on_gpu.complete(crowd(count)), strict=True):
            assert (gpu.label, gpu.confidence) == (cpu.label, pytest.approx(cpu.confidence, abs=0.01))
            assert gpu.box == pytest.approx(cpu.box, abs=0.02)
            assert cKDTree(cpu.points).query(gpu.points)[0].mean() < 0.02


def test_cuda_takes_one_transfer_each_way_for_a_tracked_scan():
    parts, pipeline = crowd(40), Pipeline(device="cuda")
    rows = cloud(np.vstack(parts), cluster_id=(np.repeat(np.arange(40), [len(part) for part in parts]), "i4"))
    pipeline.step(rows, 0)
    with torch.profiler.profile() as profile:
        assert len(pipeline.step(rows, 10**8).boxes) == 30
    names = [event.name for event in profile.events()]
    assert [sum(f"Memcpy {way}" in name for name in names) for way in ("HtoD", "DtoH")] == [1, 1]


def test_cuda_serves_several_threads_while_another_completer_is_built():
    completer, batches = Completer(device="cuda"), [crowd(count) for count in range(1, 9)] * 25
    wanted = [completer.complete(batch)[-1].points for batch in batches[:8]] * 25
    with ThreadPoolExecutor(3) as pool:
        found = pool.map(lambda batch: completer.complete(batch)[-1].points, batches)
        Completer(device="cuda", points=300)
    assert all(np.allclose(a, b, atol=1e-4) for a, b in zip(found, wanted, strict=True))


def test_cuda_neighbours_and_chamfer_distance_never_wait_for_the_host():
    points, others = torch.rand(2, 4, 2048, 3, device="cuda", requires_grad=True)
    torch.cuda.set_sync_debug_mode("error")
    try:
        graph, loss = nearest(points, others, 8), chamfer(points, others).sum()
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert graph.is_cuda
    assert loss.item() == pytest.approx(chamfer(points.cpu(), others.cpu()).sum().item(), rel=1e-4)
