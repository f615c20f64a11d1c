import numpy as np
import pytest
from manifold3d import Manifold
from support.parts import PLATE, analysed, approaches, as_trimesh, block, tips

from pcn_ros import PcnError, SuctionAnalyzer

BAR = block(200, 30, 30)


@pytest.mark.parametrize("method", ["seal", "verified", "network"])
def test_each_side_of_a_cube_is_first_grasped_at_its_centre(method):
    part = analysed(block(40, 40, 40, (100, 0, 0)), method, max_grasps=6)
    assert len({tuple(each) for each in approaches(part).round(6)}) == 6
    assert tips(part) + 20 * approaches(part) == pytest.approx(np.tile([100, 0, 0], (6, 1)), abs=0.01)


def test_grasps_are_ranked_apart_and_point_into_a_curved_part():
    part = analysed(Manifold.sphere(30, 48))
    quality = [grasp.quality for grasp in part.grasps]
    assert len(quality) == 50
    assert quality == sorted(quality, reverse=True)
    assert 0 < min(quality) <= max(quality) <= 1
    assert approaches(part) == pytest.approx(-tips(part) / 30, abs=0.02)
    assert (np.linalg.norm(tips(part)[:, None] - tips(part), axis=2) + 10 * np.eye(50)).min() >= 10


def test_the_best_grasp_is_over_the_centre_of_mass():
    hammer = block(160, 30, 10) + block(40, 30, 40, (60, 0, -20))
    part = analysed(hammer, up=[0, 0, 1])
    assert tips(part)[0] == pytest.approx([*as_trimesh(hammer).center_mass[:2], 5], abs=0.01)
    assert part.grasps[0].lever < 1e-5 < part.grasps[-1].lever


def test_a_grasp_with_more_room_ranks_higher():
    part = analysed(block(60, 14, 40), max_grasps=6)
    assert np.abs(approaches(part)[:2, 1]) == pytest.approx(1)
    assert [1000 * grasp.margin for grasp in part.grasps] == pytest.approx([10, 10, 2, 2, 2, 2], abs=0.3)


def test_up_and_max_tilt_keep_what_a_robot_reaches():
    assert (approaches(analysed(BAR, up=np.array([0, -2, 0]))) == (0, 1, 0)).all()
    tilts = np.arccos(-approaches(analysed(Manifold.sphere(40, 64), up=(0, 0, 1), max_tilt=0.6))[:, 2])
    assert 0.4 < tilts.max() <= 0.6 + 1e-5
    none = analysed(PLATE, up=[1, 0, 0])
    assert (none.grasps, none.good.any()) == ([], True)
    assert "max_tilt" in none.cause


def test_mass_and_vacuum_leave_out_what_would_not_hold():
    # 60 kPa on a 10 mm cup is 4.71 N. With a safety factor of 2 it lifts 240 g, or half that with a 5 mm lever.
    part = analysed(BAR, up=[0, 0, 1], mass=0.12, vacuum=60_000)
    assert 0 < len(part.grasps) < len(analysed(BAR, up=[0, 0, 1]).grasps)
    assert np.linalg.norm(tips(part)[:, :2], axis=1).max() <= 5.01
    assert analysed(BAR, mass=0.235, vacuum=60_000).grasps
    assert "would hold" in analysed(BAR, mass=0.245, vacuum=60_000).cause
    # Hanging from its side, friction has to carry it.
    sideways = analysed(block(30, 30, 30), up=[0, 0, 1], max_tilt=1.6, mass=0.12, vacuum=60_000)
    assert (approaches(sideways)[:, 2] == -1).all()


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"cup_diameter": 0}, r"cup_diameter \(m\).*0\.002"),
        ({"cup_diameter": 10}, r"cup_diameter \(m\).*0\.1"),
        ({"cup_diameter": float("nan")}, "cup_diameter"),
        ({"method": "magic"}, "method.*'seal'"),
        ({"model": "nope"}, "neither shipped.*meshnet"),
        ({"model": "default"}, "task 'completion', not for suction"),
        ({"compliance": 0.2}, "use method seal"),
        ({"mass": 1}, "needs vacuum"),
        ({"mass": 1, "vacuum": 60}, "pascals"),
        ({"max_tilt": 0.2}, "needs up"),
        ({"up": [0, 0, 1], "max_tilt": 30}, r"max_tilt \(rad\)"),
        ({"cup_diamter": 0.01}, "did you mean 'cup_diameter'"),
    ],
)
def test_a_wrong_setting_is_named(settings, cause):
    with pytest.raises(PcnError, match=cause):
        SuctionAnalyzer(**settings)
