import json

import numpy as np
import pytest
import trimesh
from support.common import run_cli
from support.parts import PLATE, block, saved

from pcn_ros.classes import FACE_COLOURS


def test_the_summary_names_the_unit_that_was_assumed_and_the_best_grasp(tmp_path):
    process = run_cli("suction", saved(block(40, 40, 20), tmp_path / "a.stl"), "--up", 0, 0, 1)
    assert process.returncode == 0
    assert process.stderr == ""
    assert "40.0 x 40.0 x 20.0 mm (unit mm, assumed)" in process.stdout
    assert "the best at 0.0 0.0 10.0 mm, approach 0.00 0.00 -1.00" in process.stdout


def test_a_batch_continues_after_a_bad_file(tmp_path):
    (tmp_path / "a.stl").write_text("solid cut\nfacet")
    saved(PLATE, tmp_path / "b.ply")
    saved(block(12, 6, 6), tmp_path / "c.obj")
    process = run_cli("suction", tmp_path, "--json", "--method", "seal", "-o", tmp_path / "out")
    bad, plate, pin = map(json.loads, process.stdout.splitlines())
    assert process.returncode == 1
    assert [bad["status"], plate["status"], pin["status"]] == ["error", "ok", "none"]
    assert "a.stl: it is cut short" in process.stderr
    assert plate["good_area"] == pytest.approx(2e-6 * (1500 - np.pi * 64), rel=0.03)
    assert abs(plate["grasps"][0]["position"][2]) == pytest.approx(0.002)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["b.ply.ply", "c.obj.ply"]


@pytest.mark.parametrize("suffix", ["ply", "glb", "obj"])
def test_the_coloured_mesh_is_cyan_where_the_cup_seals(tmp_path, suffix):
    part = saved(PLATE, tmp_path / "a.stl")
    output = tmp_path / f"out.{suffix}"
    result = json.loads(run_cli("suction", part, "--json", "--method", "seal", "-o", output).stdout)
    mesh = trimesh.load_mesh(output, process=False)
    corner_colours = mesh.visual.vertex_colors[mesh.faces][..., :3]
    is_cyan = (corner_colours == FACE_COLOURS[1]).all(axis=(1, 2))
    assert mesh.area == pytest.approx(result["area"], rel=1e-3)
    assert mesh.area_faces[is_cyan].sum() == pytest.approx(result["good_area"], rel=1e-3)


def test_only_force_replaces_a_file_and_nothing_replaces_the_input(tmp_path):
    part = saved(PLATE, tmp_path / "a.ply")
    other = saved(PLATE, tmp_path / "b.ply")
    before = part.read_bytes()
    for options in (["-o", other], ["-o", part, "--force"], ["-o", tmp_path / "a.txt"]):
        process = run_cli("suction", part, "--method", "seal", *options)
        assert process.returncode == 1
        assert len(process.stderr.splitlines()) == 1
    assert part.read_bytes() == other.read_bytes() == before
    assert run_cli("suction", part, "--method", "seal", "-o", other, "--force").returncode == 0
    assert other.read_bytes() != before


def test_messages_from_the_step_reader_do_not_reach_the_json_output(shared):
    process = run_cli("suction", shared / "data/parts/soarm_Upper_arm_SO101.step", "--json", "--method", "seal")
    assert json.loads(process.stdout)["unit_source"] == "declared"
