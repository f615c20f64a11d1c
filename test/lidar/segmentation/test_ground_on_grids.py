import numpy as np
import pytest

from pcn_ros.lidar.segmentation.ground import height_over_ground

ROAD_Z = -1.7  # m, in the sensor's frame
# One sample in each cell of the estimator's grid, over 60 x 60 m.
X, Y = (grid.ravel() for grid in np.meshgrid(*[np.arange(-30, 30, 0.7501)] * 2))


@pytest.mark.parametrize(("slope_x", "slope_y", "z"), [(0, 0, -8), (0.15, 0, ROAD_Z), (-0.1, 0.1, -0.3)])
def test_a_plane_is_found_at_any_height_and_slope(slope_x, slope_y, z):
    heights = height_over_ground(X, Y, z + slope_x * X + slope_y * Y)
    assert np.abs(heights).max() < 0.01


@pytest.mark.parametrize(("wavelength", "amplitude"), [(120, 2.0), (40, 0.5), (20, 0.3)])
def test_the_ground_follows_rolling_terrain(wavelength, amplitude):
    """The hills of 40 m need every one of the refinements."""
    heights = height_over_ground(X, Y, ROAD_Z + amplitude * np.cos(2 * np.pi * X / wavelength))
    assert np.abs(heights).max() < 0.05


@pytest.mark.parametrize(("width", "height"), [(10, 1.5), (1.6, 0.32), (1.6, -3)])
def test_a_roof_a_low_bush_or_a_reflection_that_hides_the_road_is_not_ground(width, height):
    on_patch = (np.abs(X - 8) < width / 2) & (np.abs(Y) < width / 2)
    true_heights = np.where(on_patch, height, 0)
    assert height_over_ground(X, Y, ROAD_Z + true_heights) == pytest.approx(true_heights, abs=0.01)


def test_rows_of_low_crops_are_not_ground_even_where_they_cover_most_of_it():
    row_indices = np.unique(X, return_inverse=True)[1]
    true_heights = np.where(row_indices % 3 == 0, 0, 0.35)
    assert height_over_ground(X, Y, ROAD_Z + true_heights) == pytest.approx(true_heights, abs=0.01)


def test_the_ground_is_smoothed_and_does_not_climb_every_tuft_of_grass():
    is_tuft = np.random.default_rng(0).random(len(X)) < 0.1
    true_heights = np.where(is_tuft, 0.12, 0)
    assert height_over_ground(X, Y, ROAD_Z + true_heights) == pytest.approx(true_heights, abs=0.08)
