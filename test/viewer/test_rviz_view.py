import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pcn_ros.geometry import unit_vectors
from pcn_ros.viewer.rviz_view import part_view

HALF_FIELD_OF_VIEW = np.pi / 8


@given(st.integers(0, 999))
def test_any_part_fills_the_view_and_the_camera_is_on_the_best_grasp_s_side(seed):
    rng = np.random.default_rng(seed)
    size = 10 ** rng.uniform(-2.5, 0.5)
    vertices = rng.normal(0, 5, 3) + size * rng.random((50, 3)) * rng.uniform(0.1, 1, 3)
    approach = unit_vectors(rng.normal(size=3))
    view = part_view("world", "lid", vertices, approach)["Visualization Manager"]["Views"]["Current"]

    yaw, pitch = view["Yaw"], view["Pitch"]
    backwards = np.array([np.cos(yaw) * np.cos(pitch), np.sin(yaw) * np.cos(pitch), np.sin(pitch)])
    camera = np.array([view["Focal Point"][axis] for axis in "XYZ"]) + view["Distance"] * backwards
    angles = np.arccos(unit_vectors(camera - vertices) @ backwards)
    assert 0.1 * HALF_FIELD_OF_VIEW < angles.max() < HALF_FIELD_OF_VIEW
    assert 0.5 < -approach @ backwards < 0.99
