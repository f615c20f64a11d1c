"""Damage valid input at random. Each reader must return a result or raise a PcnError, and must never hang.

Set FUZZ_ROUNDS=20000 for a long run, and FUZZ_SEED for different damage.
"""

import faulthandler
import os
import re
import shutil
from array import array
from contextlib import suppress

import numpy as np
import pytest
from rclpy.serialization import deserialize_message, serialize_message
from support.common import ROOT, cloud, seen_object

from pcn_ros import Completer, PcnError, Pipeline, Segmenter
from pcn_ros.cloud import Scan
from pcn_ros.io.clouds import read_cloud, write_cloud
from pcn_ros.io.kitti_cars import read_cars
from pcn_ros.io.labels import FaceLabels
from pcn_ros.io.pointcloud2 import decode
from pcn_ros.ros.messages import cloud_message
from pcn_ros.sources import open_source

ROUNDS = int(os.environ.get("FUZZ_ROUNDS", "100"))
SEED = int(os.environ.get("FUZZ_SEED", "0"))
BAD_NUMBERS = [b"0", b"-1", b"1e400", b"nan", b"999999999999", b"4096", b"0.5"]
BAD_WORDS = [*BAD_NUMBERS, b"null", b"[]", b"{}", b"x", b"", b"\xff\x00"]
TRACKLET = (
    "<boost_serialization><tracklets><item><objectType>Car</objectType><h>2</h><w>3</w><l>5</l>"
    "<first_frame>0</first_frame><poses><item><tx>12</tx><ty>4</ty><tz>-1.9</tz><rz>0.7</rz></item></poses>"
    "</item></tracklets></boost_serialization>"
)


def damaged(content, rng):
    """The bytes with one random change."""
    # Headers hold most of the structure, so most changes are near the start.
    if rng.random() < 0.6:
        position = int(min(rng.exponential(200), rng.integers(len(content))))
    else:
        position = int(rng.integers(len(content)))
    before, after = content[:position], content[position:]
    words = list(re.finditer(rb"[\w.+-]+", content[:3000]))
    match rng.integers(6):
        case 0:  # truncate
            return before
        case 1:  # delete some bytes
            return before + after[rng.integers(1, 30) :]
        case 2:  # repeat some bytes
            return before + after[: rng.integers(1, 30)] + after
        case 3 | 4 if words:  # replace a word
            word = words[rng.integers(len(words))]
            return content[: word.start()] + BAD_WORDS[rng.integers(len(BAD_WORDS))] + content[word.end() :]
    noise = rng.bytes(rng.integers(1, 5))
    return before + noise + after[len(noise) :]


def fuzz(attempt):
    """Call `attempt` with many generators. Some calls must fail, or the damage never reached the reader."""
    error_messages = []
    for round_index in range(ROUNDS):
        faulthandler.dump_traceback_later(60, exit=True)
        try:
            attempt(np.random.default_rng([SEED, round_index]))
        except PcnError as error:
            error_messages.append(str(error))
        finally:
            faulthandler.cancel_dump_traceback_later()
    assert any(error_messages)


def fuzz_files(paths, read):
    """Damage one of the files at a time, and call `read`. It must succeed on the undamaged files."""
    read()
    originals = {path: path.read_bytes() for path in paths}

    def attempt(rng):
        path = paths[rng.integers(len(paths))]
        path.write_bytes(damaged(originals[path], rng))
        try:
            read()
        finally:
            path.write_bytes(originals[path])

    fuzz(attempt)


@pytest.fixture(scope="module")
def car():
    points, _ = seen_object()
    return cloud(points[::10].astype("f4"), intensity=(0.5, "f4"), cluster_id=(3, "u2"))


@pytest.fixture(scope="module")
def process_scan():
    """Any scan that a reader accepts must also be safe to segment, complete and publish."""
    segmenter = Segmenter()
    pipeline = Pipeline(points=256)

    def process(scan):
        cloud_message(Scan(segmenter.step(scan.rows), scan.stamp, scan.frame))
        cloud_message(pipeline.step(scan.rows, scan.stamp, scan.frame).scan)

    return process


def test_damaged_point_cloud_messages_are_read_or_refused(car, process_scan):
    valid_message = cloud_message(Scan(car, 1, "lidar"))

    def attempt(rng):
        message = deserialize_message(serialize_message(valid_message), type(valid_message))
        for _ in range(rng.integers(1, 4)):
            field = message.fields[rng.integers(len(message.fields))]
            number = int(rng.choice([0, 1, 2, 3, 8, 12, 17, len(car), 2**31, 2**32 - 1]))
            changes = [
                *((message, name, number) for name in ("height", "width", "point_step", "row_step")),
                (message, "is_bigendian", True),
                (message, "data", array("B", damaged(bytes(valid_message.data), rng))),
                (message, "data", array("B", rng.bytes(len(valid_message.data)))),
                (message.header.stamp, "nanosec", number),
                (field, "offset", number),
                (field, "count", number),
                (field, "datatype", int(rng.integers(11))),
                (field, "name", str(rng.choice(["", "_", "x", "label", "rgb", "generated", "track_id", "é"]))),
            ]
            target, name, value = changes[rng.integers(len(changes))]
            setattr(target, name, value)
        process_scan(decode(message))

    fuzz(attempt)


@pytest.mark.parametrize("name", ["a.pcd", "a.ply", "a.npy", "a.bin", "a.pcd.bin"])
def test_damaged_cloud_files_are_read_or_refused(car, process_scan, tmp_path, name):
    write_cloud(tmp_path / name, car)
    fuzz_files([tmp_path / name], lambda: process_scan(Scan(read_cloud(tmp_path / name), 0, "")))


def test_damaged_kitti_folders_are_read_or_refused(kitti, car):
    for path in kitti.rglob("*.bin"):
        write_cloud(path, car)
    drive = next(kitti.glob("*/*_sync"))
    (drive / "tracklet_labels.xml").write_text(TRACKLET)

    def read():
        with suppress(PcnError):
            assert all(np.isfinite(labelled_car.box).all() for labelled_car in read_cars(drive))
        for event in open_source(str(kitti)).play():
            for transform in getattr(event.content, "items", []):
                assert np.isfinite(transform.translation + transform.rotation).all()

    assert len(read_cars(drive)) == 1
    fuzz_files(sorted(path for path in kitti.rglob("*") if path.is_file()), read)


def test_damaged_label_files_are_read_or_refused(tmp_path):
    path = tmp_path / "part.labels.npz"
    is_good = np.array([True])
    FaceLabels(np.eye(3), np.array([[0, 1, 2]]), is_good, is_good, "the seal model", 0.01, "part.stl", "0").save(path)
    fuzz_files([path], lambda: FaceLabels.load(path))


def test_damaged_model_folders_are_read_or_refused(tmp_path):
    folder = shutil.copytree(ROOT / "models/default", tmp_path / "model")
    files = [folder / "config.yaml", folder / "weights.safetensors"]
    points, _ = seen_object()
    fuzz_files(files, lambda: Completer(folder).complete([points[::10]]))
