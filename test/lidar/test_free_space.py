import numpy as np
import pytest
from scipy.spatial import cKDTree
from support.common import cloud_of_clusters, generated_points, seen_object

from pcn_ros import Pipeline
from pcn_ros.lidar.free_space import clear_free_space
from pcn_ros.lidar.range_image import PIXELS_PER_RADIAN, RangeImage

SENSOR_HEIGHT = 1.73  # m


@pytest.fixture
def cut_car():
    """A car seen from the side, 12 m ahead, with its left end missing."""
    points, _ = seen_object(x=12.0, y=0.0, yaw=np.pi / 2)
    return points[points[:, 1] < 0.8]


def in_pixel(row, column, distance):
    """A point in the middle of a pixel of the range image. Pixel (0, 0) is straight ahead."""
    elevation, azimuth = (np.array([row, column]) + 0.5) / PIXELS_PER_RADIAN
    horizontal = distance * np.cos(elevation)
    return [horizontal * np.cos(azimuth), horizontal * np.sin(azimuth), distance * np.sin(elevation)]


def test_no_generated_point_is_in_front_of_a_wall_that_was_seen(monkeypatch, cut_car):
    """Beams reached the wall through the space where the car's missing end would be."""
    y, z = np.meshgrid(np.arange(1.7, 8, 0.04), np.arange(-4, 1, 0.04))
    wall = np.column_stack([np.full(y.size, 20), y.ravel(), z.ravel()])

    def count_in_front_of_wall(points):
        return (points[:, 1] / points[:, 0] > 1.8 / 20).sum()

    cleared = generated_points(Pipeline().step(cloud_of_clusters([cut_car, wall])))
    monkeypatch.setattr("pcn_ros.lidar.pipeline.clear_free_space", lambda *_: None)
    uncleared = generated_points(Pipeline().step(cloud_of_clusters([cut_car, wall])))
    assert count_in_front_of_wall(uncleared) > 30
    assert count_in_front_of_wall(cleared) == 0
    # The moved points are distinct, and still on the car's surface.
    assert len(np.unique(cleared, axis=0)) > 0.99 * 2048
    distances, _ = cKDTree(uncleared).query(cleared)
    assert distances.max() < 0.02


def test_no_generated_point_is_in_front_of_ground_that_was_seen(cut_car):
    azimuth, depression = (
        grid.ravel() for grid in np.meshgrid(np.arange(0.085, 0.4, 0.003), np.arange(0.02, 0.2, 0.003))
    )
    directions = np.column_stack([np.cos(azimuth), np.sin(azimuth), -depression])
    road = directions * SENSOR_HEIGHT / depression[:, None]

    def count_in_front_of_road(result):
        x, y, z = generated_points(result).T
        return ((y / x > 0.092) & (z / x < -0.03) & (z > -1.6)).sum()

    assert count_in_front_of_road(Pipeline().step(cut_car)) > 100
    assert count_in_front_of_road(Pipeline().step(cut_car, ground=road)) == 0


@pytest.mark.parametrize(
    ("returns", "is_moved"),
    [
        pytest.param([(0, 10.4)], True, id="the beam went past"),
        pytest.param([(0, 10.2)], False, id="the beam ended within the clearance"),
        pytest.param([(0, 9.0), (0, 20.0)], False, id="one of the pixel's beams ended sooner"),
        pytest.param([(-1, 20.0), (1, 20.0)], True, id="the scan lines below and above went past"),
        pytest.param([(-1, 20.0), (1, 9.0)], False, id="only one of those lines went past"),
        pytest.param([(-1, 20.0)], False, id="only one of those lines returned"),
        pytest.param([(30, 20.0)], False, id="no return nearby"),
    ],
)
def test_a_point_10_m_away_moves_only_if_beams_went_past_it(returns, is_moved):
    """Each return is (row, range), in the point's column of the range image."""
    point = in_pixel(0, 0, 10)
    point_out_of_view = in_pixel(0, 50, 10)
    surfaces = np.float32([[point, point_out_of_view]])
    clear_free_space(surfaces, RangeImage([np.transpose([in_pixel(row, 0, distance) for row, distance in returns])]))
    assert surfaces[0, 0] == pytest.approx(point_out_of_view if is_moved else point, abs=0.01)


def test_moved_points_stay_on_their_own_object_and_one_wholly_in_free_space_is_left():
    free = in_pixel(0, 0, 10)
    left = in_pixel(0, 50, 10)
    right = in_pixel(0, -50, 10)
    surfaces = np.float32([[free, left], [free, free], [right, free]])
    clear_free_space(surfaces, RangeImage([np.transpose([in_pixel(0, 0, 20)])]))
    np.testing.assert_allclose(surfaces, [[left, left], [free, free], [right, right]], atol=0.01)
