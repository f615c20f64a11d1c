"""The time, its lower bound and the peak memory of suction, through Python, the command line and the node.

python benchmarks/suction_speed.py
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest.mock import patch

import numpy as np
import torch
import trimesh
from manifold3d import Manifold, OpType
from timing import (
    added_megabytes,
    floor_milliseconds,
    median_milliseconds,
    multiply_adds,
    print_heading,
    print_row,
    run_command,
    run_python,
    status_megabytes,
)

from pcn_ros import SuctionAnalyzer
from pcn_ros.nn.ops import graph
from pcn_ros.nn.ops.convolution import EdgeConv
from pcn_ros.nn.suction import faces
from pcn_ros.nn.suction.model import SuctionModel
from pcn_ros.ros import dds
from pcn_ros.ros.main import ros_session
from pcn_ros.simulate.parts import random_part
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.network import predict
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.samples import SurfaceSamples
from pcn_ros.suction.surface import Surface

# The vertices and faces of each.
PROCEDURAL_PARTS = [random_part(np.random.default_rng([99, number]))[1:] for number in range(30)]
NETWORK_FACES = 10_000


def perforated_plate(width: float, pitch: float) -> trimesh.Trimesh:
    """A square plate, 10 mm thick, with a grid of 8 mm holes. The arguments are in millimetres."""
    positions = np.arange(pitch / 2, width, pitch)
    holes = [Manifold.cylinder(20, 4, 4, 24).translate((x, y, -1)) for x in positions for y in positions]
    plate = Manifold.cube((width, width, 10)) - Manifold.batch_boolean(holes, OpType.Add)
    mesh = plate.to_mesh64()
    return trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts, process=False)


def reference_nearest(queries: torch.Tensor, points: torch.Tensor, count: int) -> torch.Tensor:
    """The textbook k-nearest neighbours, from the full (B, N, N) matrix of distances."""
    query_norms = queries.square().sum(-1)[..., None]
    point_norms = points.square().sum(-1)[:, None]
    negative_distances = 2 * queries @ points.mT - query_norms - point_norms
    return negative_distances.topk(count).indices


def reference_edge_conv(layer: EdgeConv, features: torch.Tensor, neighbours: torch.Tensor) -> torch.Tensor:
    """The textbook EdgeConv, which builds all the (B, N, K, 2C) edge features."""
    centres = features[:, :, None].expand(-1, -1, neighbours.shape[2], -1)
    edges = torch.cat([centres, graph.gather_neighbours(features, neighbours) - centres], -1)
    weight = torch.cat([layer.own.weight, layer.offset.weight], 1)
    return torch.nn.functional.linear(edges, weight, layer.own.bias).relu().amax(2)


def time_reference_dgcnn(model: SuctionModel, samples: SurfaceSamples) -> float:
    """Milliseconds for the same weights with the textbook layers, on all the samples as one patch."""
    centres = torch.tensor(samples.points[None], dtype=torch.float32)
    normals = torch.tensor(samples.normals[None], dtype=torch.float32)
    no_corners = torch.empty(1, len(samples), 0, 3)
    with (
        patch.object(faces, "approximate_knn", reference_nearest),
        patch.object(EdgeConv, "forward", reference_edge_conv),
        torch.inference_mode(),
    ):
        return median_milliseconds(model, [faces.Patches(centres, no_corners, normals, normals)] * 5)


def benchmark_network() -> None:
    model = SuctionModel.load("dgcnn_center")
    plate = perforated_plate(172, 60)
    surface = Surface.of(plate.vertices, plate.faces, 5)
    samples = lattice(surface)[:NETWORK_FACES]
    assert len(samples) == NETWORK_FACES

    def label(samples: SurfaceSamples) -> None:
        predict(model, Patchwork.of(surface, samples, model.config), torch.device("cpu"))

    duration = median_milliseconds(label, [samples] * 9)
    reference_duration = time_reference_dgcnn(model, samples)
    lower_bound = floor_milliseconds(multiply_adds(label, samples))
    megabytes = added_megabytes(label, samples)
    comparison = f"plain DGCNN: {reference_duration / duration:.0f}x as long"
    print_row(f"Network alone: {NETWORK_FACES:,} faces", duration, lower_bound, megabytes, comparison)


def benchmark_mesh(analyzer: SuctionAnalyzer, title: str, mesh: trimesh.Trimesh, unit: str) -> None:
    def analyze(mesh: trimesh.Trimesh) -> None:
        analyzer.analyze_mesh(mesh.vertices, mesh.faces, unit)

    lower_bound = floor_milliseconds(multiply_adds(analyze, mesh), mesh.triangles.nbytes)
    megabytes = added_megabytes(analyze, mesh)
    print_row(f"Python: {title}", median_milliseconds(analyze, [mesh] * 2), lower_bound, megabytes)


def benchmark_library() -> None:
    analyzers = {method: SuctionAnalyzer(method=method, device="cpu") for method in ("seal", "verified", "network")}
    for method, analyzer in analyzers.items():
        duration = median_milliseconds(lambda part, analyzer=analyzer: analyzer.analyze_mesh(*part), PROCEDURAL_PARTS)
        print_row(f"Python: the median procedural part, `{method}`", duration)
    for segments in (79, 250):
        sphere = trimesh.creation.uv_sphere(0.1, (segments, segments))
        benchmark_mesh(analyzers["verified"], f"a sphere of {len(sphere.faces):,} faces", sphere, "m")
    for width in (200, 632):
        plate = perforated_plate(width, 50)
        benchmark_mesh(analyzers["verified"], f"a plate of {len(plate.faces):,} faces, {width} mm wide", plate, "mm")


def benchmark_command(folder: Path) -> None:
    mesh_builders = {
        "a 100 mm plate": lambda: perforated_plate(100, 50),
        "a 2 x 2 m plate": lambda: trimesh.creation.box((2000, 2000, 10)),
        "the same with 1,600 holes": lambda: perforated_plate(2000, 50),
        "a sphere of 1.3 million faces": lambda: trimesh.creation.icosphere(8, 150),
        "a cylinder of a million slivers": lambda: trimesh.creation.cylinder(50, 100, sections=250_000),
    }
    import_duration, _, _ = run_python("import gc; gc.disable(); import torch, open3d; gc.freeze()")
    for title, build_mesh in mesh_builders.items():
        build_mesh().export(folder / "part.stl")
        duration, megabytes, output = run_command("suction", folder / "part.stl", "--json", "--device", "cpu")
        assert json.loads(output)["grasps"]
        print_row(f"Command: {title}", duration, import_duration, megabytes)


def benchmark_node() -> None:
    import rclpy
    from diagnostic_msgs.msg import DiagnosticStatus
    from shape_msgs.msg import Mesh

    from pcn_ros.ros.cdr import serialise_mesh
    from pcn_ros.ros.grasp_topics import LATCHED

    outcomes = []

    def on_status(status: DiagnosticStatus) -> None:
        if status.message != "busy":
            outcomes.append(status)

    client = rclpy.create_node("benchmark")
    client.create_subscription(DiagnosticStatus, "suction/status", on_status, LATCHED)
    publisher = client.create_publisher(Mesh, "mesh", 10)

    def wait_for_outcome() -> None:
        while not outcomes:
            rclpy.spin_once(client, timeout_sec=1)
            assert gripper.poll() is None, "the gripper node has exited"
        outcomes.clear()

    def round_trip(message: bytes) -> None:
        publisher.publish(message)
        wait_for_outcome()

    command = [sys.executable, "-m", "pcn_ros.ros.main", "gripper", "--ros-args", "--log-level", "warn"]
    with subprocess.Popen(command) as gripper:
        try:
            wait_for_outcome()
            time.sleep(1)
            sphere = trimesh.creation.icosphere(7, 0.1)
            workloads = {
                "the median procedural part": PROCEDURAL_PARTS,
                "a sphere of 327,680 faces": [(sphere.vertices, sphere.faces)],
            }
            for title, parts in workloads.items():
                duration = median_milliseconds(round_trip, [serialise_mesh(*part) for part in parts])
                print_row(f"Node: {title}", duration, None, status_megabytes("VmHWM", gripper.pid))
        finally:
            gripper.terminate()


if __name__ == "__main__":
    dds.isolate()
    with ros_session([]), tempfile.TemporaryDirectory() as scratch:
        print_heading("Suction")
        benchmark_network()
        benchmark_library()
        benchmark_node()
        benchmark_command(Path(scratch))
