import json

import numpy as np
import pytest
import trimesh
from support.common import run_cli
from support.parts import PLATE, block, saved

from pcn_ros.classes import FACE_COLOURS


def test_the_summary_names_the_unit_that_was_assumed_and_the_best_grasp(tmp_path):
    done = run_cli("suction", saved(block(40, 40, 20), tmp_path / "a.stl"), "--up", 0, 0, 1)
    assert (done.returncode, done.stderr) == (0, "")
    assert "40.0 x 40.0 x 20.0 mm (unit mm, assumed)" in done.stdout
    assert "the best at 0.0 0.0 10.0 mm, approach 0.00 0.00 -1.00" in done.stdout


def test_a_batch_goes_on_past_a_bad_file(tmp_path):
    (tmp_path / "a.stl").write_text("solid cut\nfacet")
    saved(PLATE, tmp_path / "b.ply"), saved(block(12, 6, 6), tmp_path / "c.obj")
    done = run_cli("suction", tmp_path, "--json", "--method", "seal", "-o", tmp_path / "out")
    bad, plate, pin = map(json.loads, done.stdout.splitlines())
    assert (done.returncode, bad["status"], plate["status"], pin["status"]) == (1, "error", "ok", "none")
    assert "a.stl: it is cut short" in done.stderr
    assert plate["good_area"] == pytest.approx(2e-6 * (1500 - np.pi * 64), rel=0.03)
    assert abs(plate["grasps"][0]["position"][2]) == pytest.approx(0.002)
    assert sorted(path.name for path in (tmp_path / "out").iterdir()) == ["b.ply.ply", "c.obj.ply"]


@pytest.mark.parametrize("suffix", ["ply", "glb", "obj"])
def test_the_coloured_mesh_is_cyan_where_the_cup_seals(tmp_path, suffix):
    part, output = saved(PLATE, tmp_path / "a.stl"), tmp_path / f"out.{suffix}"
    result = json.loads(run_cli("suction", part, "--json", "--method", "seal", "-o", output).stdout)
    mesh = trimesh.load_mesh(output, process=False)
    cyan = (mesh.visual.vertex_colors[mesh.faces][..., :3] == FACE_COLOURS[1]).all(axis=(1, 2))
    assert (mesh.area, mesh.area_faces[cyan].sum()) == pytest.approx((result["area"], result["good_area"]), rel=1e-3)


def test_nothing_is_overwritten_unasked_and_a_part_never(tmp_path):
    part, other = saved(PLATE, tmp_path / "a.ply"), saved(PLATE, tmp_path / "b.ply")
    before = part.read_bytes()
    for options in (["-o", other], ["-o", part, "--force"], ["-o", tmp_path / "a.txt"]):
        done = run_cli("suction", part, "--method", "seal", *options)
        assert (done.returncode, len(done.stderr.splitlines())) == (1, 1)
    assert part.read_bytes() == other.read_bytes() == before
    assert run_cli("suction", part, "--method", "seal", "-o", other, "--force").returncode == 0
    assert other.read_bytes() != before


def test_json_stays_clean_when_the_step_reader_talks(shared):
    done = run_cli("suction", shared / "data/parts/soarm_Upper_arm_SO101.step", "--json", "--method", "seal")
    assert json.loads(done.stdout)["unit_source"] == "declared"
