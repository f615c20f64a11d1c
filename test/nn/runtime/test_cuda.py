"""The code that only a GPU runs, against the CPU. Networks, losses and training have CUDA cases in their own tests."""

from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from scipy.spatial import cKDTree
from support.common import cloud, seen_object
from support.shapes import ROAD_MODELS

from pcn_ros import Completer, Pipeline, Segmenter
from pcn_ros.geometry import rotate_z
from pcn_ros.nn.ops.chamfer import chamfer
from pcn_ros.nn.ops.graph import approximate_knn

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")


def mixed_clusters(count):
    """A car, a cyclist, a pedestrian and a wall in turn, spread round the sensor."""
    road_users = [seen_object(label)[0] for label in ("car", "cyclist", "pedestrian")]
    wall = np.random.default_rng(0).uniform((8, 0, -1.5), (8.05, 15, 2), (900, 3))
    templates = [*road_users, wall]
    return [rotate_z(templates[index % 4], 0.1 * index) for index in range(count)]


@pytest.mark.parametrize("model", ["default", *ROAD_MODELS])
def test_cuda_agrees_with_the_cpu_at_any_batch_size(model):
    cpu_completer = Completer(model, "cpu", 512)
    gpu_completer = Completer(model, "cuda", 512)
    for count in (300, 0, 1, 16, 17):
        clusters = mixed_clusters(count)
        for on_cpu, on_gpu in zip(cpu_completer.complete(clusters), gpu_completer.complete(clusters), strict=True):
            assert on_gpu.label == on_cpu.label
            assert on_gpu.confidence == pytest.approx(on_cpu.confidence, abs=0.01)
            assert on_gpu.box == pytest.approx(on_cpu.box, abs=0.02)
            distances, _ = cKDTree(on_cpu.points).query(on_gpu.points)
            assert distances.mean() < 0.02


def test_cuda_takes_one_transfer_each_way_for_a_tracked_scan():
    clusters = mixed_clusters(40)
    cluster_ids = np.repeat(np.arange(40), [len(cluster) for cluster in clusters])
    scan = cloud(np.vstack(clusters), cluster_id=(cluster_ids, "i4"))
    pipeline = Pipeline(device="cuda")
    pipeline.step(scan, 0)
    with torch.profiler.profile() as profile:
        assert len(pipeline.step(scan, 10**8).boxes) == 30
    event_names = [event.name for event in profile.events()]
    assert sum("Memcpy HtoD" in name for name in event_names) == 1
    assert sum("Memcpy DtoH" in name for name in event_names) == 1


def test_cuda_serves_several_threads_while_another_completer_is_built():
    completer = Completer(device="cuda")
    batches = [mixed_clusters(count) for count in range(1, 9)]
    repeats = 25

    def last_surface(batch):
        return completer.complete(batch)[-1].points

    expected_surfaces = [last_surface(batch) for batch in batches] * repeats
    with ThreadPoolExecutor(3) as pool:
        surfaces = pool.map(last_surface, batches * repeats)
        Completer(device="cuda", points=300)
    for actual, expected in zip(surfaces, expected_surfaces, strict=True):
        assert np.allclose(actual, expected, atol=1e-4)


def test_cuda_neighbours_and_chamfer_distance_never_synchronise_with_the_host():
    points, others = torch.rand(2, 4, 2048, 3, device="cuda", requires_grad=True)
    torch.cuda.set_sync_debug_mode("error")
    try:
        graph = approximate_knn(points, others, 8)
        loss = chamfer(points, others).sum()
        loss.backward()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert graph.is_cuda
    assert loss.item() == pytest.approx(chamfer(points.cpu(), others.cpu()).sum().item(), rel=1e-4)


def test_a_whole_scan_gives_the_cpu_s_sure_objects(scans):
    def sure_centres(device):
        clusters, ground = Segmenter(device=device).split(scans[0])
        result = Pipeline(device=device, points=256).step(clusters, ground=ground)
        return result.boxes[result.confidence > 0.9, :3]

    distances, _ = cKDTree(sure_centres("cuda")).query(sure_centres("cpu"))
    assert len(distances) > 5
    assert np.median(distances) < 0.05
