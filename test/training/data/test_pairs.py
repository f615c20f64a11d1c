import shutil

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from support.common import run_cli
from support.shapes import write_meshes

from pcn_ros import PcnError
from pcn_ros.io.pairs import read_points, read_split, write_shape
from pcn_ros.rays import RayCaster
from pcn_ros.simulate.depth import depth_scan


def test_shapes_are_split_whole_and_scans_lie_on_them(pairs):
    splits = [read_split(pairs, split) for split in ("train", "val", "test")]
    assert [len(each) for each in splits] == [14, 2, 4]
    assert len({shape.name for each in splits for shape in each}) == 20
    for shape in splits[2]:
        whole = read_points(shape.complete)
        assert (len(whole), len(shape.partials)) == (16384, 2)
        assert np.linalg.norm(np.ptp(whole, axis=0)) == pytest.approx(1, abs=0.03)
        for scan in map(read_points, shape.partials):
            assert cKDTree(whole).query(scan)[0].mean() < 0.008
            assert (cKDTree(scan).query(whole)[0] > 0.03).mean() > 0.1


def test_a_depth_scan_sees_the_near_side_alone():
    ball = trimesh.creation.icosphere(4, radius=0.3)
    scan = depth_scan(RayCaster(ball.vertices, ball.faces), np.random.default_rng(0))
    towards = scan.mean(axis=0) / np.linalg.norm(scan.mean(axis=0))
    assert np.allclose(np.linalg.norm(scan, axis=1), 0.3, atol=1e-3)
    assert (scan @ towards).min() == pytest.approx(0.3**2, abs=0.03)
    assert len(scan) == pytest.approx(np.pi * 100**2 * 0.3**2 / (1 - 0.3**2), rel=0.02)


def test_unusable_meshes_and_copies_are_reported_and_change_nothing_else(pairs, tmp_path):
    meshes = write_meshes(tmp_path / "meshes")
    (meshes / "car/broken.obj").write_text("v 1 2")
    (meshes / "car/._car.0.ply").write_text("a Mac's note")
    (meshes / "cone/line.OFF").write_text("OFF\n3 1 0\n0 0 0\n1 0 0\n2 0.00001 0\n3 0 1 2\n")
    shutil.copy(meshes / "car/car.0.ply", meshes / "cone/copy.ply")
    done = run_cli("data", "--pairs", meshes, "--views", 2, "--workers", 1, "-o", tmp_path / "set")
    assert done.returncode == 0
    assert len(done.stderr.splitlines()) == 3
    assert all(name in done.stderr for name in ("broken.obj", "line.OFF", "copy.ply"))
    first, second = (
        {p.relative_to(each): p.read_bytes() for p in each.rglob("*.pcd")} for each in (pairs, tmp_path / "set")
    )
    assert first == second


def test_a_loose_mesh_with_z_up_is_turned_to_y_up(tmp_path):
    trimesh.creation.cone(0.1, 1).export(tmp_path / "cone.stl")
    assert (
        run_cli("data", "--pairs", tmp_path, "--up-axis", "z", "--workers", 1, "-o", tmp_path / "set").returncode == 0
    )
    points = read_points(read_split(tmp_path / "set", "train")[0].complete)
    assert np.ptp(points, axis=0).argmax() == 1
    assert points[:, 1].mean() < -0.1


def test_a_folder_with_no_mesh_is_refused(tmp_path):
    done = run_cli("data", "--pairs", tmp_path, "-o", tmp_path / "set")
    assert (done.returncode, "no mesh" in done.stderr, (tmp_path / "set").exists()) == (1, True, False)


def test_both_layouts_of_the_pcn_data_set_are_read(tmp_path):
    points = np.random.default_rng(0).uniform(-0.4, 0.4, (50, 3))
    write_shape(tmp_path / "train", "02958343", "a1", points, [points[:10], points[:20]])
    for split in ("valid", "test"):
        write_shape(tmp_path / split, "02691156", "b2", points, [points[:30]])
        (tmp_path / split / "partial/02691156/b2/00.pcd").rename(tmp_path / split / "partial/02691156/b2.pcd")
    for root, split, expected in (
        (tmp_path, "train", ("car", "a1", [10, 20])),
        (tmp_path, "val", ("airplane", "b2", [30])),
        (tmp_path / "test", "test", ("airplane", "b2", [30])),
    ):
        (shape,) = read_split(root, split)
        assert (shape.category, shape.name, [len(read_points(path)) for path in shape.partials]) == expected
    assert read_split(tmp_path / "train", "val", optional=True) == []

    (tmp_path / "test/complete/02691156/b2.pcd").unlink()
    with pytest.raises(PcnError, match=r"no complete/02691156/b2\.pcd"):
        read_split(tmp_path, "test")
    write_shape(tmp_path / "train", "02958343", "a1", 1000 * points, [])
    with pytest.raises(PcnError, match=r"a1\.pcd: not an aligned shape"):
        read_points(read_split(tmp_path, "train")[0].complete)
    (tmp_path / "pairs.yaml").write_text("format: 2")
    with pytest.raises(PcnError, match="format 2"):
        read_split(tmp_path, "train")
