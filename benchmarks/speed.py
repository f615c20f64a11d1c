"""Time, floor and peak memory of completion through Python, the command line and the nodes.

python benchmarks/speed.py [SOURCE]      a KITTI folder or a bag; by default a simulated street
"""

import argparse
import itertools
import tempfile
from pathlib import Path

import numpy as np
import torch
from client import Client, ros_client
from peers import Pcn, Vcn, open3d_clusters
from timing import added_megabytes, floor, heading, milliseconds, multiply_adds, row, run_command, run_python

from pcn_ros import Completer, Pipeline, Segmenter
from pcn_ros.cloud import XYZ, Scan, points_of
from pcn_ros.io.clouds import write_cloud
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.io.recording import PERIOD
from pcn_ros.ros.messages import cloud_message
from pcn_ros.sources import open_source

MAX_SCANS, NODE_SCANS, WARM_UP = 20, 300, 20


def denser(rows: np.ndarray, times: int) -> np.ndarray:
    many, rng = np.tile(rows, times), np.random.default_rng(0)
    for axis in XYZ:
        many[axis] += rng.normal(0, 0.01, len(many))
    return many


def codec(scan: np.ndarray) -> None:
    for rows in (scan, denser(scan, 10)):
        messages = [cloud_message(Scan(rows, 0, "lidar")) for _ in range(30)]
        copy = milliseconds(lambda message: bytes(message.data), messages)
        took = milliseconds(lambda message: cloud_message(decode(message)), messages)
        beside = f"{took / copy:.1f}x one copy"
        row(f"Python: decode and encode {len(rows):,} points", took, floor(0, 2 * rows.nbytes), None, beside)


def segmentation(scans: list[np.ndarray]) -> None:
    step = Segmenter().step
    for some in ([rows[::10].copy() for rows in scans], scans, [denser(scans[0], 10)] * 3):
        took, theirs = milliseconds(step, some), milliseconds(open3d_clusters, [points_of(rows) for rows in some[:5]])
        least, size = floor(0, some[0].nbytes + step(some[0]).nbytes), added_megabytes(step, some[0])
        row(f"Python: segment {len(some[0]):,} points", took, least, size, f"Open3D: {theirs / took:.0f}x as long")


def completion(cars: list[np.ndarray]) -> None:
    for name, peer, points, batch in (("VCN", Vcn(), 1024, 24), ("PCN", Pcn(), 16384, 1)):
        complete, frame = (
            Completer(device="cpu", points=points).complete,
            list(itertools.islice(itertools.cycle(cars), 24)),
        )
        took = milliseconds(complete, [frame] * 15)
        with torch.inference_mode():
            theirs = milliseconds(peer, [torch.randn(batch, 1024, 3)] * 5) * 24 / batch
        least, size = floor(multiply_adds(complete, frame)), added_megabytes(complete, frame)
        row(f"Python: 24 cars, {points:,} points each", took, least, size, f"{name}: {theirs / took:.0f}x as long")
    complete = Completer(device="cpu").complete
    batches = {
        f"{count:,} car{'s' * (count > 1)}": list(itertools.islice(itertools.cycle(cars), count))
        for count in (1, 240, 2400)
    }
    batches["one cluster of a million points"] = [np.resize(max(cars, key=len), (10**6, 3))]
    for name, batch in batches.items():
        least = floor(multiply_adds(complete, batch), sum(each.nbytes for each in batch))
        row(f"Python: {name}", milliseconds(complete, [batch] * 5), least, added_megabytes(complete, batch))


def pipeline(clustered: list[np.ndarray]) -> None:
    def crowded(rows: np.ndarray) -> np.ndarray:
        """Ten copies of a street, side by side, which are ten times the points too."""
        many, copy = np.tile(rows, 10), np.repeat(np.arange(10), len(rows))
        many["cluster_id"] += copy * (rows["cluster_id"].max() + 1)
        place = (many["x"] + 1j * many["y"]) * np.exp(0.6j * copy)
        many["x"], many["y"] = place.real, place.imag
        return many

    cases = [("alone", False, clustered), ("tracked", True, clustered)]
    cases += [("tracked", True, [make(rows) for rows in clustered[:6]]) for make in (lambda r: denser(r, 10), crowded)]
    for name, track, some in cases:
        worker, stamps = Pipeline(device="cpu", track=track), itertools.count(0, PERIOD)

        def step(rows: np.ndarray, worker: Pipeline = worker, stamps=stamps) -> None:
            worker.step(rows, next(stamps))

        work = f"Python: a scan's {some[0]['cluster_id'].max() + 1:,} clusters of {len(some[0]):,} points, {name}"
        row(work, milliseconds(step, some), floor(multiply_adds(step, some[-1])), added_megabytes(step, some[-1]))


def command_line(source: str, scan: np.ndarray, scans: int) -> None:
    def median(run, *arguments) -> tuple[float, float]:
        return sorted(run(*arguments)[:2] for _ in range(3))[1]

    bare, with_torch = (
        median(run_python, "pass")[0],
        median(run_python, "import gc; gc.disable(); import torch; gc.freeze()")[0],
    )
    with tempfile.TemporaryDirectory() as folder:
        write_cloud(Path(folder, "scan.pcd"), scan)
        one = ["complete", f"{folder}/scan.pcd", "-o", f"{folder}/one.pcd", "--force"]
        for name, (took, size), least in (
            ("Python: `import pcn_ros`", median(run_python, "import pcn_ros"), bare),
            ("Command: `--help`", median(run_command, "--help"), bare),
            ("Command: `complete`, one scan", median(run_command, *one), with_torch),
            (
                f"Command: `complete`, {scans} scans",
                run_command("complete", source, "-o", f"{folder}/all")[:2],
                with_torch,
            ),
        ):
            row(name, took, least, size)


def nodes(client: Client, scans: list[np.ndarray]) -> None:
    client.start("segmentation")
    client.start("completion")
    client.until(lambda: client.node.count_publishers("completed") and client.node.count_publishers("clusters"))
    for some, count in (([rows[::10].copy() for rows in scans], NODE_SCANS // 3), (scans, NODE_SCANS)):
        delays = client.play(some, WARM_UP + count)[WARM_UP:]
        p50, p95 = np.nanpercentile(delays, [50, 95])
        beside = f"p95 {p95:.0f} ms, {np.isnan(delays).sum()} of {count} dropped"
        size = sum(map(client.megabytes, client.processes))
        row(f"Both nodes: {len(some[0]):,} points at 10 Hz", p50, None, size, beside)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="demo")
    source = parser.parse_args().source
    with ros_client() as client:
        recording = open_source(source)
        played = (event.content.rows for event in recording.play() if isinstance(event.content, Scan))
        scans = list(itertools.islice(played, MAX_SCANS))
        clustered = [Segmenter().step(rows) for rows in scans]
        points, ids = points_of(clustered[0]), clustered[0]["cluster_id"]
        clusters = [points[ids == i] for i in range(ids.max() + 1)]
        heading(f"Completion of {source}")
        codec(scans[0])
        segmentation(scans)
        completion([a for a, done in zip(clusters, Completer().complete(clusters), strict=True) if done.label == "car"])
        pipeline(clustered)
        command_line(source, scans[0], recording.scans)
        nodes(client, scans)


if __name__ == "__main__":
    main()
