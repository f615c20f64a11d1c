import subprocess
import sys

import numpy as np
import pytest
import torch
from support.common import run_cli, seen_object

from pcn_ros.cloud import Scan, points_of
from pcn_ros.io.clouds import read_cloud
from pcn_ros.sources import open_source


def test_importing_the_cli_loads_no_slow_library():
    code = "import sys, pcn_ros.cli; print(*{'torch', 'open3d', 'rclpy', 'scipy', 'viser'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_raw_scan_keeps_every_point_and_gains_cars(scans, tmp_path):
    scans[0].tofile(tmp_path / "scan.bin")
    process = run_cli("complete", tmp_path / "scan.bin", "-o", tmp_path / "out.pcd", "--points", 512)
    assert process.returncode == 0
    assert process.stderr == ""
    completed = read_cloud(tmp_path / "out.pcd")
    measured = completed[completed["generated"] == 0]
    generated = completed[completed["generated"] == 1]
    assert np.array_equal(np.column_stack([points_of(measured), measured["intensity"]]), scans[0])
    car_count = (generated["class_id"] == 1).sum() // 512
    assert f"{car_count} car" in process.stdout


def test_one_cluster_gives_the_same_points_as_the_library(completer, tmp_path):
    points, _ = seen_object()
    np.save(tmp_path / "car.npy", points)
    process = run_cli("complete", tmp_path / "car.npy", "-o", tmp_path / "out.npy", "--cluster", "--device", "cpu")
    assert process.returncode == 0
    table = np.load(tmp_path / "out.npy")
    is_generated = table[:, 7] == 1
    (expected,) = completer.complete([points])
    is_same = np.isclose(table[is_generated, :3], expected.points, atol=1e-3).all(axis=1)
    # The command also clears free space, which changes a few points.
    assert is_same.mean() > 0.97


def test_a_scene_given_as_one_cluster_is_passed_on_with_advice(scans, tmp_path):
    scans[0].tofile(tmp_path / "scan.bin")
    process = run_cli("complete", tmp_path / "scan.bin", "-o", tmp_path / "out.bin", "--cluster")
    assert "leave out --cluster" in process.stderr
    assert (tmp_path / "out.bin").read_bytes() == scans[0].tobytes()


def test_a_drive_and_its_bag_give_the_same_clouds(kitti, tmp_path):
    assert run_cli("convert", kitti, "-o", tmp_path / "bag").returncode == 0
    assert run_cli("complete", tmp_path / "bag", "-o", tmp_path / "from_bag").returncode == 0
    assert run_cli("complete", kitti, "-o", tmp_path / "from_folder").returncode == 0
    bag_events = open_source(str(tmp_path / "from_bag")).play()
    bag_scans = [event.content for event in bag_events if isinstance(event.content, Scan)]
    cloud_paths = sorted((tmp_path / "from_folder").iterdir())
    assert [path.name for path in cloud_paths] == [f"{index:010}.pcd" for index in range(3)]
    for scan, path in zip(bag_scans, cloud_paths, strict=True):
        assert scan.rows["generated"].any()
        assert np.array_equal(points_of(scan.rows), points_of(read_cloud(path)))


@pytest.mark.parametrize(
    ("source", "output", "options", "cause"),
    [
        ("missing.pcd", "out.pcd", [], "missing.pcd"),
        ("cut.bin", "out.pcd", [], "cut.bin"),
        ("good.bin", "out.xyz", [], "out.xyz"),
        ("good.bin", "cut.bin", [], "exists"),
        ("good.bin", "out.pcd", ["--model", "nope"], "nope"),
        ("good.bin", "out.pcd", ["--points", "3"], "points"),
        ("good.bin", "out.pcd", ["--id-field", "ring"], "x, y, z, intensity"),
        ("good.bin", "out.pcd", ["--device", f"cuda:{torch.cuda.device_count()}"], "CUDA GPU"),
    ],
)
def test_bad_input_gives_one_line_and_no_output(tmp_path, source, output, options, cause):
    np.ones((20, 4), "<f4").tofile(tmp_path / "good.bin")
    (tmp_path / "cut.bin").write_bytes(bytes(21))
    process = run_cli("complete", tmp_path / source, "-o", tmp_path / output, *options)
    assert process.returncode == 1
    assert len(process.stderr.splitlines()) == 1
    assert cause in process.stderr
    assert {path.name: path.stat().st_size for path in tmp_path.iterdir()} == {"good.bin": 320, "cut.bin": 21}


def test_a_failure_halfway_leaves_no_output(kitti, tmp_path):
    next(kitti.rglob("0000000002.bin")).write_bytes(np.random.default_rng(0).bytes(1600))
    process = run_cli("complete", kitti, "-o", tmp_path / "out")
    assert process.returncode == 1
    assert "0000000002.bin" in process.stderr
    assert list(tmp_path.iterdir()) == [kitti]
