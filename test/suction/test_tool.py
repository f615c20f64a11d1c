"""Whether the tool behind the cup has room."""

import numpy as np
import pytest
from support.parts import UP, analysed, block, good_area, good_vertices, grasp_positions, rod

CHANNEL = block(60, 60, 48) - block(50, 70, 40, (10, 0, 0))  # its roof is 40 mm above its floor
CHANNEL_FLOOR = -20
WELL = block(60, 60, 30) - rod(24, 40, (0, 0, 10))
WELL_FLOOR = -10


def has_grasp_at_height(analysis, height):
    return np.isclose(grasp_positions(analysis)[:, 2], height).any()


def test_only_a_short_tool_fits_under_an_overhang():
    assert not has_grasp_at_height(analysed(CHANNEL), CHANNEL_FLOOR)
    assert has_grasp_at_height(analysed(CHANNEL, tool_length=0.03), CHANNEL_FLOOR)
    assert not has_grasp_at_height(analysed(CHANNEL, tool_length=0.045), CHANNEL_FLOOR)


def test_only_a_narrow_tool_fits_into_a_well():
    assert has_grasp_at_height(analysed(WELL, tool_diameter=0.02), WELL_FLOOR)
    too_wide = analysed(WELL, tool_diameter=0.025)
    assert not has_grasp_at_height(too_wide, WELL_FLOOR)
    assert good_area(too_wide, UP) == pytest.approx(50**2 - np.pi * 17**2, rel=0.05)


@pytest.mark.parametrize("method", ["seal", "network"])
def test_a_short_tool_never_grasps_inside_a_closed_part(method):
    analysis = analysed(block(80, 80, 80) - block(70, 70, 70), method, tool_length=0.02)
    assert np.abs(good_vertices(analysis)).max(axis=1).min() == pytest.approx(40)
