"""Time, floor and peak memory of completion through Python, the command line and the nodes.

python benchmarks/speed.py [SOURCE]      a KITTI folder or a bag; by default a simulated street
"""

import argparse
import itertools
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from client import BenchmarkClient, first_clouds, ros_client
from peers import Pcn, Vcn, open3d_clusters
from timing import (
    ProcessRun,
    added_megabytes,
    floor_milliseconds,
    median_milliseconds,
    multiply_adds,
    print_heading,
    print_row,
    run_command,
    run_python,
)

from pcn_ros import Completer, Pipeline, Segmenter
from pcn_ros.cloud import XYZ, Scan, points_of
from pcn_ros.io.clouds import write_cloud
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.io.recording import DEFAULT_PERIOD_NS
from pcn_ros.ros.messages import cloud_message
from pcn_ros.sources import open_source

MAX_SCANS = 20  # read from the source
NODE_SCANS = 300  # timed through the nodes
WARM_UP_SCANS = 20  # sent to the nodes before those
CARS_PER_SCAN = 24
SCALE = 10  # the small and large cases have this many times fewer or more points


def thinned(cloud: np.ndarray) -> np.ndarray:
    return cloud[::SCALE].copy()


def densified(cloud: np.ndarray) -> np.ndarray:
    """SCALE copies of each point, with 1 cm of noise."""
    rng = np.random.default_rng(0)
    dense = np.tile(cloud, SCALE)
    for axis in XYZ:
        dense[axis] += rng.normal(0, 0.01, len(dense))
    return dense


def crowded(clusters: np.ndarray) -> np.ndarray:
    """SCALE copies of a scan's clusters, each copy with its own IDs and rotated about the sensor."""
    crowd = np.tile(clusters, SCALE)
    copy_index = np.repeat(np.arange(SCALE), len(clusters))
    crowd["cluster_id"] += copy_index * (clusters["cluster_id"].max() + 1)
    rotated = (crowd["x"] + 1j * crowd["y"]) * np.exp(0.6j * copy_index)
    crowd["x"], crowd["y"] = rotated.real, rotated.imag
    return crowd


def repeated_to(items: list, count: int) -> list:
    return list(itertools.islice(itertools.cycle(items), count))


def find_cars(clusters: np.ndarray) -> list[np.ndarray]:
    """The (N, 3) points of each cluster that the default model calls a car."""
    points = points_of(clusters)
    cluster_ids = clusters["cluster_id"]
    objects = [points[cluster_ids == cluster_id] for cluster_id in range(cluster_ids.max() + 1)]
    completions = Completer().complete(objects)
    return [partial for partial, completion in zip(objects, completions, strict=True) if completion.label == "car"]


def time_codec(scan: np.ndarray) -> None:
    for cloud in (scan, densified(scan)):
        messages = [cloud_message(Scan(cloud, 0, "lidar")) for _ in range(30)]
        copy_ms = median_milliseconds(lambda message: bytes(message.data), messages)
        time_ms = median_milliseconds(lambda message: cloud_message(decode(message)), messages)
        floor_ms = floor_milliseconds(0, 2 * cloud.nbytes)
        comparison = f"{time_ms / copy_ms:.1f}x one copy"
        print_row(f"Python: decode and encode {len(cloud):,} points", time_ms, floor_ms, None, comparison)


def time_segmentation(scans: list[np.ndarray]) -> None:
    segment = Segmenter().step
    for clouds in ([thinned(scan) for scan in scans], scans, [densified(scans[0])] * 3):
        first = clouds[0]
        time_ms = median_milliseconds(segment, clouds)
        open3d_ms = median_milliseconds(open3d_clusters, [points_of(cloud) for cloud in clouds[:5]])
        floor_ms = floor_milliseconds(multiply_adds(segment, first), first.nbytes + segment(first).nbytes)
        megabytes = added_megabytes(segment, first)
        comparison = f"Open3D: {open3d_ms / time_ms:.0f}x as long"
        print_row(f"Python: segment {len(first):,} points", time_ms, floor_ms, megabytes, comparison)


def time_completion_against(name: str, peer: Callable, cars: list[np.ndarray], points: int, peer_batch: int) -> None:
    """Our completion of a scan's cars, beside a published network that generates as many points."""
    complete = Completer(device="cpu", points=points).complete
    batch = repeated_to(cars, CARS_PER_SCAN)
    time_ms = median_milliseconds(complete, [batch] * 15)
    with torch.inference_mode():
        peer_ms = median_milliseconds(peer, [torch.randn(peer_batch, 1024, 3)] * 5) * CARS_PER_SCAN / peer_batch
    floor_ms = floor_milliseconds(multiply_adds(complete, batch))
    megabytes = added_megabytes(complete, batch)
    comparison = f"{name}: {peer_ms / time_ms:.0f}x as long"
    print_row(f"Python: {CARS_PER_SCAN} cars, {points:,} points each", time_ms, floor_ms, megabytes, comparison)


def time_completion_by_size(cars: list[np.ndarray]) -> None:
    complete = Completer(device="cpu").complete
    batches = {
        "1 car": repeated_to(cars, 1),
        "240 cars": repeated_to(cars, 240),
        "2,400 cars": repeated_to(cars, 2400),
        "one cluster of a million points": [np.resize(max(cars, key=len), (10**6, 3))],
    }
    for name, batch in batches.items():
        floor_ms = floor_milliseconds(multiply_adds(complete, batch), sum(points.nbytes for points in batch))
        time_ms = median_milliseconds(complete, [batch] * 5)
        print_row(f"Python: {name}", time_ms, floor_ms, added_megabytes(complete, batch))


def time_pipeline(clustered_scans: list[np.ndarray], track: bool) -> None:
    pipeline = Pipeline(device="cpu", track=track)
    stamps = itertools.count(0, DEFAULT_PERIOD_NS)

    def step(clusters: np.ndarray) -> None:
        pipeline.step(clusters, next(stamps))

    time_ms = median_milliseconds(step, clustered_scans)
    floor_ms = floor_milliseconds(multiply_adds(step, clustered_scans[-1]))
    megabytes = added_megabytes(step, clustered_scans[-1])
    first = clustered_scans[0]
    cluster_count = first["cluster_id"].max() + 1
    mode = "tracked" if track else "alone"
    print_row(
        f"Python: a scan's {cluster_count:,} clusters of {len(first):,} points, {mode}", time_ms, floor_ms, megabytes
    )


def time_command_line(source: str, scan: np.ndarray, scan_count: int) -> None:
    def median_of_three(run: Callable[..., ProcessRun], *arguments: str) -> ProcessRun:
        return sorted(run(*arguments) for _ in range(3))[1]

    def report(work: str, run: ProcessRun, floor_run: ProcessRun) -> None:
        print_row(work, run.median_milliseconds, floor_run.median_milliseconds, run.peak_megabytes)

    bare_python = median_of_three(run_python, "pass")
    importing_torch = median_of_three(run_python, "import gc; gc.disable(); import torch; gc.freeze()")
    report("Python: `import pcn_ros`", median_of_three(run_python, "import pcn_ros"), bare_python)
    report("Command: `--help`", median_of_three(run_command, "--help"), bare_python)
    with tempfile.TemporaryDirectory() as folder:
        write_cloud(Path(folder, "scan.pcd"), scan)
        one_scan = median_of_three(run_command, "complete", f"{folder}/scan.pcd", "-o", f"{folder}/one.pcd", "--force")
        report("Command: `complete`, one scan", one_scan, importing_torch)
        all_scans = run_command("complete", source, "-o", f"{folder}/all")
        report(f"Command: `complete`, {scan_count} scans", all_scans, importing_torch)


def time_nodes(client: BenchmarkClient, scans: list[np.ndarray], count: int) -> None:
    latencies = client.play(scans, WARM_UP_SCANS + count)[WARM_UP_SCANS:]
    p50, p95 = np.nanpercentile(latencies, [50, 95])
    megabytes = sum(client.node_megabytes(name) for name in client.processes)
    details = f"p95 {p95:.0f} ms, {np.isnan(latencies).sum()} of {count} dropped"
    print_row(f"Both nodes: {len(scans[0]):,} points at 10 Hz", p50, None, megabytes, details)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="demo")
    source = parser.parse_args().source
    with ros_client() as client:
        recording = open_source(source)
        scans = first_clouds(recording, MAX_SCANS)
        clustered_scans = [Segmenter().step(scan) for scan in scans]

        print_heading(f"Completion of {source}")
        time_codec(scans[0])
        time_segmentation(scans)

        cars = find_cars(clustered_scans[0])
        time_completion_against("VCN", Vcn(), cars, points=1024, peer_batch=CARS_PER_SCAN)
        time_completion_against("PCN", Pcn(), cars, points=16384, peer_batch=1)
        time_completion_by_size(cars)

        time_pipeline(clustered_scans, track=False)
        time_pipeline(clustered_scans, track=True)
        time_pipeline([densified(clusters) for clusters in clustered_scans[:6]], track=True)
        time_pipeline([crowded(clusters) for clusters in clustered_scans[:6]], track=True)

        time_command_line(source, scans[0], recording.scans)

        client.start_pipeline()
        time_nodes(client, [thinned(scan) for scan in scans], NODE_SCANS // 3)
        time_nodes(client, scans, NODE_SCANS)


if __name__ == "__main__":
    main()
