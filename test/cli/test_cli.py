import subprocess
import sys

import numpy as np
import pytest
import torch
from support.common import run_cli, seen_object

from pcn_ros.cloud import Scan, points_of
from pcn_ros.io.clouds import read_cloud
from pcn_ros.sources import open_source


def test_help_and_import_load_nothing_heavy():
    code = "import sys, pcn_ros.cli; print(*{'torch', 'open3d', 'rclpy', 'scipy', 'viser'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""


def test_a_raw_scan_keeps_every_point_and_gains_cars(scans, tmp_path):
    scans[0].tofile(tmp_path / "scan.bin")
    done = run_cli("complete", tmp_path / "scan.bin", "-o", tmp_path / "out.pcd", "--points", 512)
    assert (done.returncode, done.stderr) == (0, "")
    rows = read_cloud(tmp_path / "out.pcd")
    seen, made = rows[rows["generated"] == 0], rows[rows["generated"] == 1]
    assert np.array_equal(np.column_stack([points_of(seen), seen["intensity"]]), scans[0])
    assert f"{(made['class_id'] == 1).sum() // 512} car" in done.stdout


def test_one_cluster_gives_what_the_library_gives(completer, tmp_path):
    points, _ = seen_object()
    np.save(tmp_path / "car.npy", points)
    assert (
        run_cli("complete", tmp_path / "car.npy", "-o", tmp_path / "out.npy", "--cluster", "--device", "cpu").returncode
        == 0
    )
    table = np.load(tmp_path / "out.npy")
    same = np.isclose(table[table[:, 7] == 1, :3], completer.complete([points])[0].points, atol=1e-3).all(axis=1)
    # The rest stood in free space.
    assert same.mean() > 0.97


def test_a_scene_given_as_one_cluster_is_passed_on_with_advice(scans, tmp_path):
    scans[0].tofile(tmp_path / "scan.bin")
    done = run_cli("complete", tmp_path / "scan.bin", "-o", tmp_path / "out.bin", "--cluster")
    assert "leave out --cluster" in done.stderr
    assert (tmp_path / "out.bin").read_bytes() == scans[0].tobytes()


def test_a_drive_and_its_bag_give_the_same_clouds(kitti, tmp_path):
    assert run_cli("convert", kitti, "-o", tmp_path / "bag").returncode == 0
    assert run_cli("complete", tmp_path / "bag", "-o", tmp_path / "from_bag").returncode == 0
    assert run_cli("complete", kitti, "-o", tmp_path / "from_folder").returncode == 0
    bagged = [
        event.content for event in open_source(str(tmp_path / "from_bag")).play() if isinstance(event.content, Scan)
    ]
    files = sorted((tmp_path / "from_folder").iterdir())
    assert [path.name for path in files] == [f"{i:010}.pcd" for i in range(3)]
    for scan, path in zip(bagged, files, strict=True):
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
    done = run_cli("complete", tmp_path / source, "-o", tmp_path / output, *options)
    assert done.returncode == 1
    assert len(done.stderr.splitlines()) == 1
    assert cause in done.stderr
    assert {path.name: path.stat().st_size for path in tmp_path.iterdir()} == {"good.bin": 320, "cut.bin": 21}


def test_a_failure_halfway_leaves_no_output(kitti, tmp_path):
    next(kitti.rglob("0000000002.bin")).write_bytes(np.random.default_rng(0).bytes(1600))
    done = run_cli("complete", kitti, "-o", tmp_path / "out")
    assert done.returncode == 1
    assert "0000000002.bin" in done.stderr
    assert list(tmp_path.iterdir()) == [kitti]
