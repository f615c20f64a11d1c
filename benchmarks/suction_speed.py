"""Time and peak memory of suction through Python, the command line and the node, and of DGCNN beside a plain one.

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
from timing import milliseconds

from pcn_ros import SuctionAnalyzer
from pcn_ros.nn import faces, graph
from pcn_ros.nn.convolution import EdgeConv
from pcn_ros.nn.suction import SuctionModel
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
    ours = milliseconds(
        lambda spots: predict(model, Patchwork.of(surface, spots, model.config), torch.device("cpu")), [samples] * 9
    )
    centres, normals = (torch.tensor(each[None], dtype=torch.float32) for each in (samples.points, samples.normals))
    with (
        patch.object(faces, "nearest", plain_nearest),
        patch.object(EdgeConv, "forward", plain_edges),
        torch.inference_mode(),
    ):
        plain = milliseconds(model, [faces.Patches(centres, torch.empty(1, FACES, 0, 3), normals, normals)] * 5)
    print(f"DGCNN, {FACES} faces: {ours:.0f} ms with its patches; plain {plain:.0f} ms ({plain / ours:.1f}x)")


def library() -> None:
    for method in ("seal", "verified", "network"):
        analyze = SuctionAnalyzer(method=method, device="cpu").analyze_mesh
        took = milliseconds(lambda part, run=analyze: run(*part), PARTS)
        print(f"Python, {method}, median procedural part: {took:.0f} ms")


def command_line(folder: Path) -> None:
    meshes = {
        "a 100 mm plate": lambda: plate(100, 50),
        "a 2 x 2 m plate": lambda: trimesh.creation.box((2000, 2000, 10)),
        "the same with 1,600 holes": lambda: plate(2000, 50),
        "a sphere of 1.3 million faces": lambda: trimesh.creation.icosphere(8, 150),
        "a cylinder of a million slivers": lambda: trimesh.creation.cylinder(50, 100, sections=250_000),
    }
    # The command reports its own peak: a child's count would start from this process's size.
    report = "import atexit; from pcn_ros.cli import main; "
    report += "atexit.register(lambda: print(open('/proc/self/status').read().split('VmHWM:')[1].split()[0])); main()"
    for name, make in meshes.items():
        make().export(folder / "part.stl")
        start = time.perf_counter()
        command = [sys.executable, "-c", report, "suction", folder / "part.stl", "--json", "--device", "cpu"]
        result, peak = subprocess.check_output(command, text=True).splitlines()
        took, grasps = time.perf_counter() - start, len(json.loads(result)["grasps"])
        print(f"command line, {name}: {took:.1f} s, {int(peak) >> 10} MB, {grasps} grasps")


def node() -> None:
    import rclpy
    from diagnostic_msgs.msg import DiagnosticStatus
    from shape_msgs.msg import Mesh

    from pcn_ros.ros.grasp_topics import LATCHED
    from pcn_ros.ros.wire import mesh_bytes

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
                "median procedural part": PARTS,
                "330,000 faces": [(large.vertices, large.faces)],
            }.items():
                took = milliseconds(
                    lambda mesh: (publisher.publish(mesh), wait()), [mesh_bytes(*part) for part in parts]
                )
                print(f"node, mesh to status, {name}: {took:.0f} ms")
        finally:
            gripper.terminate()


if __name__ == "__main__":
    dds.isolate()
    with ros_session([]), tempfile.TemporaryDirectory() as scratch:
        dgcnn()
        library()
        node()
        command_line(Path(scratch))
