"""Time, floor and peak memory of suction through Python, the command line and the node.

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
    floor,
    heading,
    milliseconds,
    multiply_adds,
    row,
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
from pcn_ros.suction.surface import Surface

PARTS = [random_part(np.random.default_rng([99, number]))[1:] for number in range(30)]
FACES = 10_000


def plate(side: float, pitch: float) -> trimesh.Trimesh:
    places = np.arange(pitch / 2, side, pitch)
    holes = [Manifold.cylinder(20, 4, 4, 24).translate((x, y, -1)) for x in places for y in places]
    mesh = (Manifold.cube((side, side, 10)) - Manifold.batch_boolean(holes, OpType.Add)).to_mesh64()
    return trimesh.Trimesh(mesh.vert_properties, mesh.tri_verts, process=False)


def plain_nearest(queries: torch.Tensor, points: torch.Tensor, count: int) -> torch.Tensor:
    closeness = 2 * queries @ points.mT - queries.square().sum(-1)[..., None] - points.square().sum(-1)[:, None]
    return closeness.topk(count).indices


def plain_edges(layer: EdgeConv, features: torch.Tensor, neighbours: torch.Tensor) -> torch.Tensor:
    own = features[:, :, None].expand(-1, -1, neighbours.shape[2], -1)
    edges = torch.cat([own, graph.gather(features, neighbours) - own], -1)
    return (
        torch.nn.functional.linear(edges, torch.cat([layer.own.weight, layer.offset.weight], 1), layer.own.bias)
        .relu()
        .amax(2)
    )


def dgcnn() -> None:
    model, mesh = SuctionModel.load("dgcnn_center"), plate(172, 60)
    surface = Surface.of(mesh.vertices, mesh.faces, 5)
    samples = lattice(surface)[:FACES]
    assert len(samples) == FACES

    def label(spots) -> None:
        predict(model, Patchwork.of(surface, spots, model.config), torch.device("cpu"))

    ours = milliseconds(label, [samples] * 9)
    centres, normals = (torch.tensor(each[None], dtype=torch.float32) for each in (samples.points, samples.normals))
    with (
        patch.object(faces, "nearest", plain_nearest),
        patch.object(EdgeConv, "forward", plain_edges),
        torch.inference_mode(),
    ):
        plain = milliseconds(model, [faces.Patches(centres, torch.empty(1, FACES, 0, 3), normals, normals)] * 5)
    costs = floor(multiply_adds(label, samples)), added_megabytes(label, samples)
    row(f"Network alone: {FACES:,} faces", ours, *costs, f"plain DGCNN: {plain / ours:.0f}x as long")


def library() -> None:
    analyzers = {method: SuctionAnalyzer(method=method, device="cpu") for method in ("seal", "verified", "network")}
    for method, analyzer in analyzers.items():
        took = milliseconds(lambda part, run=analyzer.analyze_mesh: run(*part), PARTS)
        row(f"Python: the median procedural part, `{method}`", took)
    spheres = [trimesh.creation.uv_sphere(0.1, (count, count)) for count in (79, 250)]
    for name, mesh in [
        *(("a sphere", each) for each in spheres),
        *(("a plate", plate(side, 50)) for side in (200, 632)),
    ]:

        def analyze(mesh: trimesh.Trimesh, unit: str = "m" if name == "a sphere" else "mm") -> None:
            analyzers["verified"].analyze_mesh(mesh.vertices, mesh.faces, unit)

        costs = floor(multiply_adds(analyze, mesh), mesh.triangles.nbytes), added_megabytes(analyze, mesh)
        work = f"Python: {name} of {len(mesh.faces):,} faces" + f", {mesh.extents[0]:.0f} mm wide" * (name == "a plate")
        row(work, milliseconds(analyze, [mesh] * 2), *costs)


def command_line(folder: Path) -> None:
    meshes = {
        "a 100 mm plate": lambda: plate(100, 50),
        "a 2 x 2 m plate": lambda: trimesh.creation.box((2000, 2000, 10)),
        "the same with 1,600 holes": lambda: plate(2000, 50),
        "a sphere of 1.3 million faces": lambda: trimesh.creation.icosphere(8, 150),
        "a cylinder of a million slivers": lambda: trimesh.creation.cylinder(50, 100, sections=250_000),
    }
    least = run_python("import gc; gc.disable(); import torch, open3d; gc.freeze()")[0]
    for name, make in meshes.items():
        make().export(folder / "part.stl")
        took, size, result = run_command("suction", folder / "part.stl", "--json", "--device", "cpu")
        assert json.loads(result)["grasps"]
        row(f"Command: {name}", took, least, size)


def node() -> None:
    import rclpy
    from diagnostic_msgs.msg import DiagnosticStatus
    from shape_msgs.msg import Mesh

    from pcn_ros.ros.cdr import mesh_bytes
    from pcn_ros.ros.grasp_topics import LATCHED

    client, done = rclpy.create_node("benchmark"), []
    client.create_subscription(
        DiagnosticStatus, "suction/status", lambda status: status.message == "busy" or done.append(status), LATCHED
    )
    publisher = client.create_publisher(Mesh, "mesh", 10)

    def wait() -> None:
        while not done:
            rclpy.spin_once(client, timeout_sec=1)
            assert gripper.poll() is None
        done.clear()

    command = [sys.executable, "-m", "pcn_ros.ros.main", "gripper", "--ros-args", "--log-level", "warn"]
    with subprocess.Popen(command) as gripper:
        try:
            wait()
            time.sleep(1)
            large = trimesh.creation.icosphere(7, 0.1)
            for name, parts in {
                "the median procedural part": PARTS,
                "a sphere of 327,680 faces": [(large.vertices, large.faces)],
            }.items():
                took = milliseconds(
                    lambda mesh: (publisher.publish(mesh), wait()), [mesh_bytes(*part) for part in parts]
                )
                row(f"Node: {name}", took, None, status_megabytes("VmHWM", gripper.pid))
        finally:
            gripper.terminate()


if __name__ == "__main__":
    dds.isolate()
    with ros_session([]), tempfile.TemporaryDirectory() as scratch:
        heading("Suction")
        dgcnn()
        library()
        node()
        command_line(Path(scratch))
