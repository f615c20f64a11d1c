import numpy as np
import pytest

from pcn_ros.geometry import Clusters
from pcn_ros.lidar.segmentation.ground import height_over_ground, lift_to_usual_height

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
    assert np.abs(heights).max() < 0.03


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


def posts_on_ground(count, ground_z, slope=0.0, radius=15):
    """A ring of clusters as a segmenter gives them, with their lowest points a little above the ground."""
    azimuth = np.linspace(0, 2 * np.pi, count, endpoint=False)
    x, y = radius * np.cos(azimuth), radius * np.sin(azimuth)
    feet = np.column_stack([x, y, ground_z + slope * x])
    return Clusters.join([np.add(foot, [(0, 0, 0.35), (0, 0, 1.5)]) for foot in feet])


@pytest.mark.parametrize(("ground_z", "lift"), [(-6, 3.8), (ROAD_Z, 0), (-0.4, -0.6)])
def test_the_lift_brings_the_ground_between_1_and_2_2_m_under_the_sensor(ground_z, lift):
    assert lift_to_usual_height(posts_on_ground(20, ground_z)) == pytest.approx(lift, abs=0.01)


def test_the_lift_follows_a_slope():
    posts = posts_on_ground(40, ground_z=-6, slope=0.05)
    low, _ = posts.bounds
    assert lift_to_usual_height(posts) == pytest.approx(3.8 - 0.05 * low[:, 0], abs=0.03)


@pytest.mark.parametrize(("count", "radius"), [(19, 15), (40, 110)])
def test_few_or_distant_clusters_are_not_lifted(count, radius):
    assert not lift_to_usual_height(posts_on_ground(count, ground_z=-6, radius=radius)).any()
