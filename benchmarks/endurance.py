"""The three nodes over a long looped replay with malformed clouds mixed in, under overload, and when one is killed.

python benchmarks/endurance.py SOURCE [--minutes 30]
"""

import argparse
import json
import time
from functools import partial

import numpy as np
from client import LAST_ANSWER_WAIT, BenchmarkClient, first_clouds, ros_client

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import CLOUD_TYPE
from pcn_ros.io.recording import SCAN_TOPIC
from pcn_ros.ros.messages import cloud_message, message_type
from pcn_ros.sources import open_source

# Ways to make a PointCloud2 malformed.
CORRUPTIONS = (
    lambda message: message.data.pop(),
    lambda message: setattr(message.fields[0], "name", "u"),
    lambda message: setattr(message.fields[1], "datatype", 99),
    lambda message: setattr(message, "point_step", 0),
    lambda message: setattr(message, "width", 2**31),
)
MALFORMED_FRAME = "damaged"  # the frame_id that tells those messages from the replay's
WARM_UP_SHARE = 0.1  # of the soak test, before memory is first measured
OVERLOAD_FACTOR = 3  # times the rate that completion can sustain
OVERLOAD_SECONDS = 30
DIAGNOSTICS_WAIT = 1.5  # seconds in which every node reports at least once


def start_replay(client: BenchmarkClient, source: str) -> None:
    client.start_node("replay", f"source:={json.dumps(source, ensure_ascii=False)}")


def soak_test(client: BenchmarkClient, clouds: list[np.ndarray], source: str, minutes: float) -> None:
    cloud_class = message_type(CLOUD_TYPE)
    good_counts = {SCAN_TOPIC: 0, "completed": 0}

    def count_if_good(topic: str, serialised: bytes) -> None:
        header_bytes = serialised[:64]
        if MALFORMED_FRAME.encode() not in header_bytes:
            good_counts[topic] += 1

    subscriptions = [
        client.node.create_subscription(cloud_class, topic, partial(count_if_good, topic), 50, raw=True)
        for topic in good_counts
    ]
    publishers = [client.scan_publisher, client.node.create_publisher(cloud_class, "clusters", 10)]
    client.spin_for(2)
    start_replay(client, source)

    rng = np.random.default_rng(0)
    memory_samples = []
    malformed_count = 0
    end_time = time.monotonic() + 60 * minutes
    while time.monotonic() < end_time:
        message = cloud_message(Scan(clouds[0][:5000], 0, MALFORMED_FRAME))
        corrupt = CORRUPTIONS[rng.integers(len(CORRUPTIONS))]
        corrupt(message)
        publishers[rng.integers(len(publishers))].publish(message)
        malformed_count += 1
        client.spin_for(rng.uniform(0.1, 0.9))
        # Pages of files come and go with the kernel's cache, so only a process's anonymous memory is counted.
        memory_samples.append([client.node_megabytes(name, "RssAnon") for name in client.processes])
    client.processes["replay"].terminate()
    client.spin_for(3)

    answered = f"{good_counts['completed']} of {good_counts[SCAN_TOPIC]} good scans answered"
    print(f"{minutes:g} minutes: {answered}, beside {malformed_count} bad ones")
    print_memory_growth(client, memory_samples)
    for subscription in subscriptions:
        client.node.destroy_subscription(subscription)


def print_memory_growth(client: BenchmarkClient, samples: list[list[float]]) -> None:
    """`samples` is (times, nodes), in MB. Memory varies with the current scan, so each end is a mean of several."""
    warm_up = int(WARM_UP_SHARE * len(samples))
    when_warm = np.mean(samples[warm_up : warm_up + warm_up // 3 + 1], axis=0)
    at_end = np.mean(samples[-warm_up // 3 - 1 :], axis=0)
    for name, before, after in zip(client.processes, when_warm, at_end, strict=True):
        print(f"  {name}: {before:.1f} MB when warm, {after:.1f} MB at the end ({after / before - 1:+.1%})")
        print(f"  {name}: {client.diagnostics.get(name)}")


def overload_test(client: BenchmarkClient, clouds: list[np.ndarray]) -> None:
    def reported_drops() -> int:
        client.spin_for(DIAGNOSTICS_WAIT)
        return sum(int(client.diagnostics[name]["dropped"]) for name in ("segmentation", "completion"))

    client.play(clouds, 20)
    sustainable_rate = 1e3 / float(client.diagnostics["completion"]["latency_p50_ms"])
    target_rate = OVERLOAD_FACTOR * sustainable_rate
    scan_count = int(target_rate * OVERLOAD_SECONDS)

    drops_before = reported_drops()
    start_time = time.perf_counter()
    latencies = client.play(clouds, scan_count, target_rate)
    achieved_rate = scan_count / (time.perf_counter() - start_time - LAST_ANSWER_WAIT)
    drops = reported_drops() - drops_before

    p95_by_third = ", ".join(f"{np.nanpercentile(third, 95):.0f}" for third in np.array_split(latencies, 3))
    print(f"Completion serves {sustainable_rate:.0f} Hz, and was given {achieved_rate:.0f} Hz")
    print(f"  p95 in each third {p95_by_third} ms, worst {np.nanmax(latencies):.0f} ms")
    print(f"  {np.isnan(latencies).sum()} of {scan_count} scans unanswered; the nodes counted {drops} drops")


def restart_test(client: BenchmarkClient, source: str) -> None:
    def wait_for_new_answers() -> None:
        client.answer_times.clear()
        client.spin_until(lambda: len(client.answer_times) >= 2)

    start_replay(client, source)
    for name in list(client.processes):
        wait_for_new_answers()
        client.processes[name].kill()
        client.spin_for(1)
        restart_time = time.perf_counter()
        if name == "replay":
            start_replay(client, source)
        else:
            client.start_node(name)
        wait_for_new_answers()
        print(f"Killed {name}: answers {time.perf_counter() - restart_time:.1f} s after starting it again")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="A KITTI folder or a bag.")
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    clouds = first_clouds(open_source(options.source), 20)
    with ros_client() as client:
        client.start_pipeline()
        soak_test(client, clouds, options.source, options.minutes)
        overload_test(client, clouds)
        restart_test(client, options.source)


if __name__ == "__main__":
    main()
