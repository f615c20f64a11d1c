"""Damage good input at random: each reader gives a result or one of our own errors, and never hangs.

FUZZ_ROUNDS=20000 makes it a long run, and FUZZ_SEED another one.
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

ROUNDS, SEED = int(os.environ.get("FUZZ_ROUNDS", "100")), int(os.environ.get("FUZZ_SEED", "0"))
WORDS = [b"0", b"-1", b"1e400", b"nan", b"999999999999", b"4096", b"0.5", b"null", b"[]", b"{}", b"x", b"", b"\xff\x00"]
TRACKLET = (
    "<boost_serialization><tracklets><item><objectType>Car</objectType><h>2</h><w>3</w><l>5</l>"
    "<first_frame>0</first_frame><poses><item><tx>12</tx><ty>4</ty><tz>-1.9</tz><rz>0.7</rz></item></poses>"
    "</item></tracklets></boost_serialization>"
)


def damaged(content, rng):
    """Headers hold most of the structure, so the start is hit most."""
    at = int(
        min(rng.exponential(200), rng.integers(len(content))) if rng.random() < 0.6 else rng.integers(len(content))
    )
    words = list(re.finditer(rb"[\w.+-]+", content[:3000]))
    match rng.integers(6):
        case 0:
            return content[:at]
        case 1:
            return content[:at] + content[at + rng.integers(1, 30) :]
        case 2:
            return content[:at] + content[at : at + rng.integers(1, 30)] + content[at:]
        case 3 | 4 if words:
            word = words[rng.integers(len(words))]
            return content[: word.start()] + WORDS[rng.integers(len(WORDS))] + content[word.end() :]
    noise = rng.bytes(rng.integers(1, 5))
    return content[:at] + noise + content[at + len(noise) :]


def fuzz(attempt):
    """Some damage must be refused, or the reader was not reached."""
    refused = 0
    for number in range(ROUNDS):
        faulthandler.dump_traceback_later(60, exit=True)
        try:
            attempt(np.random.default_rng([SEED, number]))
        except PcnError as error:
            refused += bool(str(error))
        finally:
            faulthandler.cancel_dump_traceback_later()
    assert refused


def fuzz_files(paths, read):
    read()
    contents = [path.read_bytes() for path in paths]

    def attempt(rng):
        which = rng.integers(len(paths))
        paths[which].write_bytes(damaged(contents[which], rng))
        try:
            read()
        finally:
            paths[which].write_bytes(contents[which])

    fuzz(attempt)


@pytest.fixture(scope="module")
def car():
    return cloud(seen_object()[0][::10].astype("f4"), intensity=(0.5, "f4"), cluster_id=(3, "u2"))


@pytest.fixture(scope="module")
def use():
    """Whatever a reader lets through must be fit for what follows it."""
    segmenter, pipeline = Segmenter(), Pipeline(points=256)

    def use(scan):
        cloud_message(Scan(segmenter.step(scan.rows), scan.stamp, scan.frame))
        cloud_message(pipeline.step(scan.rows, scan.stamp, scan.frame).scan)

    return use


def test_point_cloud_messages(car, use):
    good = cloud_message(Scan(car, 1, "lidar"))

    def attempt(rng):
        message = deserialize_message(serialize_message(good), type(good))
        for _ in range(rng.integers(1, 4)):
            field = message.fields[rng.integers(len(message.fields))]
            number = int(rng.choice([0, 1, 2, 3, 8, 12, 17, len(car), 2**31, 2**32 - 1]))
            owner, name, value = [
                *((message, name, number) for name in ("height", "width", "point_step", "row_step")),
                (message, "is_bigendian", True),
                (message, "data", array("B", damaged(bytes(good.data), rng))),
                (message, "data", array("B", rng.bytes(len(good.data)))),
                (message.header.stamp, "nanosec", number),
                (field, "offset", number),
                (field, "count", number),
                (field, "datatype", int(rng.integers(11))),
                (field, "name", str(rng.choice(["", "_", "x", "label", "rgb", "generated", "track_id", "é"]))),
            ][rng.integers(12)]
            setattr(owner, name, value)
        use(decode(message))

    fuzz(attempt)


@pytest.mark.parametrize("name", ["a.pcd", "a.ply", "a.npy", "a.bin", "a.pcd.bin"])
def test_cloud_files(car, use, tmp_path, name):
    write_cloud(tmp_path / name, car)
    fuzz_files([tmp_path / name], lambda: use(Scan(read_cloud(tmp_path / name), 0, "")))


def test_kitti_folders(kitti, car):
    for path in kitti.rglob("*.bin"):
        write_cloud(path, car)
    drive = next(kitti.glob("*/*_sync"))
    (drive / "tracklet_labels.xml").write_text(TRACKLET)

    def read():
        with suppress(PcnError):
            assert all(np.isfinite(each.box).all() for each in read_cars(drive))
        for event in open_source(str(kitti)).play():
            for transform in getattr(event.content, "items", []):
                assert np.isfinite(transform.translation + transform.rotation).all()

    assert len(read_cars(drive)) == 1
    fuzz_files(sorted(path for path in kitti.rglob("*") if path.is_file()), read)


def test_label_files(tmp_path):
    good, path = np.array([True]), tmp_path / "part.labels.npz"
    FaceLabels(np.eye(3), np.array([[0, 1, 2]]), good, good, "the seal model", 0.01, "part.stl", "0").save(path)
    fuzz_files([path], lambda: FaceLabels.load(path))


def test_model_folders(tmp_path):
    folder = shutil.copytree(ROOT / "models/default", tmp_path / "model")
    files = [folder / "config.yaml", folder / "weights.safetensors"]
    fuzz_files(files, lambda: Completer(folder).complete([seen_object()[0][::10]]))
