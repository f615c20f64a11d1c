import shutil

import numpy as np
import pytest
import trimesh
from scipy.spatial import cKDTree
from support.common import run_cli
from support.shapes import tiny_recipe, write_meshes

from pcn_ros.io.pairs import read_points, read_split
from pcn_ros.training.data import pair_batches


def cloud_files(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*.pcd")}


def test_each_shape_is_in_one_split(pairs):
    splits = [read_split(pairs, split) for split in ("train", "val", "test")]
    assert [len(shapes) for shapes in splits] == [14, 2, 4]
    assert len({shape.name for shapes in splits for shape in shapes}) == 20


def test_scans_lie_on_their_shape_and_miss_part_of_it(pairs):
    for shape in read_split(pairs, "test"):
        complete = read_points(shape.complete)
        assert len(complete) == 16384
        assert len(shape.partials) == 2
        assert np.linalg.norm(np.ptp(complete, axis=0)) == pytest.approx(1, abs=0.03)
        for scan in map(read_points, shape.partials):
            scan_to_complete, _ = cKDTree(complete).query(scan)
            complete_to_scan, _ = cKDTree(scan).query(complete)
            assert scan_to_complete.mean() < 0.008
            assert (complete_to_scan > 0.03).mean() > 0.1


def test_unusable_meshes_and_duplicates_are_reported_and_change_nothing_else(pairs, tmp_path):
    meshes = write_meshes(tmp_path / "meshes")
    (meshes / "car/broken.obj").write_text("v 1 2")
    (meshes / "car/._car.0.ply").write_text("macOS metadata")
    (meshes / "cone/line.OFF").write_text("OFF\n3 1 0\n0 0 0\n1 0 0\n2 0.00001 0\n3 0 1 2\n")
    shutil.copy(meshes / "car/car.0.ply", meshes / "cone/copy.ply")
    result = run_cli("data", "--pairs", meshes, "--views", 2, "--workers", 1, "-o", tmp_path / "set")
    assert result.returncode == 0
    assert len(result.stderr.splitlines()) == 3
    assert all(name in result.stderr for name in ("broken.obj", "line.OFF", "copy.ply"))
    assert cloud_files(tmp_path / "set") == cloud_files(pairs)


def test_a_mesh_with_z_up_and_no_category_is_rotated_to_y_up(tmp_path):
    trimesh.creation.cone(0.1, 1).export(tmp_path / "cone.stl")
    result = run_cli("data", "--pairs", tmp_path, "--up-axis", "z", "--workers", 1, "-o", tmp_path / "set")
    assert result.returncode == 0
    points = read_points(read_split(tmp_path / "set", "train")[0].complete)
    assert np.ptp(points, axis=0).argmax() == 1
    assert points[:, 1].mean() < -0.1  # the cone's base is at the bottom


def test_a_folder_with_no_mesh_is_refused(tmp_path):
    result = run_cli("data", "--pairs", tmp_path, "-o", tmp_path / "set")
    assert result.returncode == 1
    assert "no mesh" in result.stderr
    assert not (tmp_path / "set").exists()


def test_only_the_stated_share_of_complete_clouds_is_read_and_none_by_a_pretext(pairs, tmp_path, monkeypatch):
    complete_clouds_read = set()

    def recording_read_points(path):
        if path.parent.parent.name == "complete":
            complete_clouds_read.add(path)
        return read_points(path)

    monkeypatch.setattr(pair_batches, "read_points", recording_read_points)
    recipe = tiny_recipe("less_data", tmp_path, shape={"batch": 200})
    sampler = pair_batches.PairSampler(read_split(pairs, "train"), recipe)
    sampler.draw_classes(np.random.default_rng(0))
    sampler.draw_occluded(np.random.default_rng(0))
    assert not complete_clouds_read
    sampler.draw_pairs(np.random.default_rng(0))
    assert len(complete_clouds_read) == 8  # 60% of seven shapes, in each of two categories
