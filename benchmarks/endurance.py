"""The three nodes over a long looped replay with malformed clouds mixed in, under overload, and when one is killed.

python benchmarks/endurance.py SOURCE [--minutes 30]
"""

import argparse
import itertools
import json
import time

import numpy as np
from client import Client, ros_client

from pcn_ros.cloud import Scan
from pcn_ros.io.pointcloud2 import CLOUD_TYPE
from pcn_ros.io.recording import SCAN_TOPIC
from pcn_ros.ros.messages import cloud_message, message_type
from pcn_ros.sources import open_source

DAMAGE = (
    lambda message: message.data.pop(),
    lambda message: setattr(message.fields[0], "name", "u"),
    lambda message: setattr(message.fields[1], "datatype", 99),
    lambda message: setattr(message, "point_step", 0),
    lambda message: setattr(message, "width", 2**31),
)
WARM_UP_SHARE = 0.1


def soak(client: Client, scans: list[np.ndarray], start_replay, minutes: float) -> None:
    counts, cloud = dict.fromkeys((SCAN_TOPIC, "completed"), 0), message_type(CLOUD_TYPE)

    def count(topic: str, message: bytes) -> None:
        counts[topic] += b"damaged" not in message[:64]

    listeners = [client.node.create_subscription(cloud, t, lambda m, t=t: count(t, m), 50, raw=True) for t in counts]
    outlets = [client.publisher, client.node.create_publisher(cloud, "clusters", 10)]
    client.spin(2)
    start_replay()
    rng, sizes, bad, end = np.random.default_rng(0), [], 0, time.monotonic() + 60 * minutes
    while time.monotonic() < end:
        message = cloud_message(Scan(scans[0][:5000], 0, "damaged"))
        DAMAGE[rng.integers(len(DAMAGE))](message)
        outlets[rng.integers(2)].publish(message)
        bad += 1
        client.spin(rng.uniform(0.1, 0.9))
        sizes.append([client.megabytes(name, "RssAnon") for name in client.processes])
    client.processes["replay"].terminate()
    client.spin(3)
    print(
        f"{minutes:g} minutes: {counts['completed']} of {counts[SCAN_TOPIC]} good scans answered, beside {bad} bad ones"
    )
    # Pages of files come and go with the kernel's cache, so only a process's own are counted.
    # That size swings with the scan in hand, so each end is a mean over a stretch.
    warm = int(WARM_UP_SHARE * len(sizes))
    early, late = np.mean(sizes[warm : warm + warm // 3 + 1], axis=0), np.mean(sizes[-warm // 3 - 1 :], axis=0)
    for name, before, after in zip(client.processes, early, late, strict=True):
        print(f"  {name}: {before:.1f} MB when warm, {after:.1f} MB at the end ({after / before - 1:+.1%})")
        print(f"  {name}: {client.reports.get(name)}")
    for listener in listeners:
        client.node.destroy_subscription(listener)


def overload(client: Client, scans: list[np.ndarray]) -> None:
    def lost() -> int:
        return sum(int(client.reports[name]["dropped"]) for name in ("segmentation", "completion"))

    client.play(scans, 20)
    most = 1e3 / float(client.reports["completion"]["latency_p50_ms"])
    client.spin(1.5)
    before, count, start = lost(), int(3 * most * 30), time.perf_counter()
    delays = client.play(scans, count, 3 * most)
    rate = count / (time.perf_counter() - start - 1)
    client.spin(1.5)
    thirds = ", ".join(f"{np.nanpercentile(third, 95):.0f}" for third in np.array_split(delays, 3))
    print(f"Completion serves {most:.0f} Hz, and was given {rate:.0f} Hz")
    print(f"  p95 in each third {thirds} ms, worst {np.nanmax(delays):.0f} ms")
    print(f"  {np.isnan(delays).sum()} of {count} scans unanswered; the nodes counted {lost() - before} drops")


def restarts(client: Client, start_replay) -> None:
    def answers_again() -> None:
        client.answered.clear()
        client.until(lambda: len(client.answered) >= 2)

    start_replay()
    for name in list(client.processes):
        answers_again()
        client.processes[name].kill()
        client.spin(1)
        start = time.perf_counter()
        start_replay() if name == "replay" else client.start(name)
        answers_again()
        print(f"Killed {name}: answers {time.perf_counter() - start:.1f} s after starting it again")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("source", help="A KITTI folder or a bag.")
    parser.add_argument("--minutes", type=float, default=30)
    options = parser.parse_args()
    played = (event.content.rows for event in open_source(options.source).play() if isinstance(event.content, Scan))
    scans = list(itertools.islice(played, 20))
    with ros_client() as client:

        def start_replay() -> None:
            client.start("replay", f"source:={json.dumps(options.source, ensure_ascii=False)}")

        client.start("segmentation")
        client.start("completion")
        client.until(lambda: client.node.count_publishers("completed") and client.node.count_publishers("clusters"))
        soak(client, scans, start_replay, options.minutes)
        overload(client, scans)
        restarts(client, start_replay)


if __name__ == "__main__":
    main()
