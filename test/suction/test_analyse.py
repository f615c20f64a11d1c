"""`SuctionAnalyzer` as a whole: its settings, and parts at the edge of what it takes."""

import threading

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.transform import Rotation
from support.parts import METHODS, PLATE, UP, analysed, arrays, block, good_area, grasp_approaches, rod

from pcn_ros import PcnError, SuctionAnalyzer
from pcn_ros.suction.cancellation import Cancelled, cancellable


@given(st.tuples(*[st.floats(0, 360)] * 3), st.sampled_from([0, 50_000]))
def test_the_answer_does_not_depend_on_the_pose_of_the_part(angles, offset):
    rotation = Rotation.from_euler("xyz", angles, degrees=True)
    vertices, faces = arrays(PLATE)
    analysis = analysed((rotation.apply(vertices) + offset, faces), max_grasps=4)
    assert good_area(analysis) == pytest.approx(2 * (50 * 30 - np.pi * 8**2), rel=0.04)
    assert np.abs(grasp_approaches(analysis) @ rotation.apply(UP)) == pytest.approx(1)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("shape", [block(0.01, 0.01, 0.01), block(1, 1, 1), rod(0.5, 300, sides=5)])
def test_a_speck_or_a_wire_has_no_grasp(shape, method):
    analysis = analysed(shape, method)
    assert analysis.grasps == []
    if method != "network":
        assert not analysis.good.any()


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


def test_an_analysis_is_cancelled_only_by_a_set_event_and_only_inside_its_context():
    cube = block(15, 15, 15)
    stop = threading.Event()
    with cancellable(stop):
        assert analysed(cube).grasps
        stop.set()
        with pytest.raises(Cancelled):
            analysed(cube)
    assert analysed(cube).grasps
