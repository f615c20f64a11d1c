"""Time and peak memory of completion through Python, the command line and the nodes.

python benchmarks/speed.py [SOURCE]      a KITTI folder or a bag; by default a simulated street
"""

import argparse
import itertools
import os
import re
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from timing import milliseconds

from pcn_ros import Completer, Segmenter
from pcn_ros.io.clouds import write_cloud
from pcn_ros.io.pointcloud2 import stamp_of
from pcn_ros.io.recording import PERIOD, SCAN_TOPIC
from pcn_ros.lidar.pipeline import Pipeline
from pcn_ros.ros import dds
from pcn_ros.ros.main import ros_session
from pcn_ros.ros.messages import cloud_message, message_type
from pcn_ros.rows import Scan, points_of
from pcn_ros.sources import open_source

MAX_SCANS, NODE_SCANS, WARM_UP = 20, 300, 20


def library(scans: list[np.ndarray]) -> None:
    segmenter, pipeline, completer = Segmenter(), Pipeline(device="cpu"), Completer(device="cpu")
    clustered = [segmenter.step(rows) for rows in scans]
    print(f"Python, segment {len(scans[0])} points: {milliseconds(segmenter.step, scans):.1f} ms")
    points, ids = points_of(clustered[0]), clustered[0]["cluster_id"]
    print(f"Python, complete {ids.max() + 1} clusters: {milliseconds(pipeline.step, clustered):.1f} ms")
    clusters = [points[ids == i] for i in range(ids.max() + 1)]
    cars = [each for each, done in zip(clusters, completer.complete(clusters), strict=True) if done.label == "car"]
    for count in (1, 24, 240, 2400):
        batch = list(itertools.islice(itertools.cycle(cars), count))
        print(f"Python, {count} cars: {milliseconds(completer.complete, [batch] * 7):.1f} ms")
    huge = np.resize(max(cars, key=len), (10**6, 3))
    print(f"Python, one cluster of a million points: {milliseconds(completer.complete, [[huge]] * 3):.0f} ms")


def command_line(source: str, scan: np.ndarray, scans: int) -> None:
    with tempfile.TemporaryDirectory() as folder:
        write_cloud(Path(folder, "scan.pcd"), scan)
        runs = {
            "--help": ["--help"],
            "complete, one scan": ["complete", f"{folder}/scan.pcd", "-o", f"{folder}/one.pcd"],
            f"complete, {scans} scans": ["complete", source, "-o", f"{folder}/all"],
        }
        for name, arguments in runs.items():
            start = time.perf_counter()
            subprocess.run([sys.executable, "-m", "pcn_ros", *arguments], check=True, stdout=subprocess.DEVNULL)
            print(f"CLI, {name}: {time.perf_counter() - start:.2f} s")


def peak_megabytes(process: subprocess.Popen) -> int:
    return int(re.findall(r"VmHWM:\s+(\d+)", Path(f"/proc/{process.pid}/status").read_text())[0]) // 1024


def nodes(scans: list[np.ndarray]) -> None:
    dds.isolate()
    with ros_session([]):
        import rclpy

        command = [sys.executable, "-m", "pcn_ros.ros.main"]
        processes = {name: subprocess.Popen([*command, name]) for name in ("segmentation", "completion")}
        try:
            client, cloud = rclpy.create_node("benchmark"), message_type("sensor_msgs/msg/PointCloud2")
            publisher, sent, answered = client.create_publisher(cloud, SCAN_TOPIC, 10), {}, {}
            client.create_subscription(
                cloud, "completed", lambda m: answered.update({stamp_of(m.header): time.perf_counter()}), 10
            )
            while not client.count_publishers("completed"):
                time.sleep(0.1)
            for number, rows in zip(range(WARM_UP + NODE_SCANS), itertools.cycle(scans)):
                message = cloud_message(Scan(rows, number * PERIOD, "lidar"))
                start = sent[number * PERIOD] = time.perf_counter()
                publisher.publish(message)
                while (left := start + PERIOD / 1e9 - time.perf_counter()) > 0:
                    rclpy.spin_once(client, timeout_sec=left)
            delays = [1e3 * (answered[stamp] - sent[stamp]) for stamp in list(sent)[WARM_UP:] if stamp in answered]
            p50, p95 = np.percentile(delays, [50, 95])
            print(
                f"Nodes, 10 Hz: p50 {p50:.0f} ms, p95 {p95:.0f} ms, {NODE_SCANS - len(delays)} of {NODE_SCANS} dropped"
            )
            for name, process in processes.items():
                print(f"Nodes, peak memory of {name}_node: {peak_megabytes(process)} MB")
        finally:
            for process in processes.values():
                process.terminate()
                process.wait()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", nargs="?", default="demo")
    source = parser.parse_args().source
    recording = open_source(source)
    played = (event.content.rows for event in recording.play() if isinstance(event.content, Scan))
    scans = list(itertools.islice(played, MAX_SCANS))
    print(f"{source}, on {os.cpu_count()} cores")
    library(scans)
    command_line(source, scans[0], recording.scans)
    nodes(scans)


if __name__ == "__main__":
    main()
