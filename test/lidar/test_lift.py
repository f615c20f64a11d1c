import numpy as np
import pytest

from pcn_ros.geometry import Clusters
from pcn_ros.lidar.ground_map import GroundMap
from pcn_ros.lidar.lift import lift_to_usual_height

ROAD_Z = -1.7  # m, in the sensor's frame
NO_GROUND = GroundMap(np.zeros((3, 0)))


def lift_of(clusters, ground):
    return lift_to_usual_height(clusters, ground, np.ones(len(clusters), bool))


def posts_on_ground(count, ground_z, slope=0.0, radius=15):
    """A ring of clusters as a segmenter gives them, with their lowest points a little above the ground."""
    azimuth = np.linspace(0, 2 * np.pi, count, endpoint=False)
    x, y = radius * np.cos(azimuth), radius * np.sin(azimuth)
    feet = np.column_stack([x, y, ground_z + slope * x])
    return Clusters.join([np.add(foot, [(0, 0, 0.35), (0, 0, 1.5)]) for foot in feet])


@pytest.mark.parametrize(("ground_z", "lift"), [(-6, 3.8), (ROAD_Z, 0), (-0.4, -0.6)])
def test_the_lift_brings_the_ground_between_1_and_2_2_m_under_the_sensor(ground_z, lift):
    assert lift_of(posts_on_ground(20, ground_z), NO_GROUND) == pytest.approx(lift, abs=0.01)


def test_the_lift_follows_a_slope():
    posts = posts_on_ground(40, ground_z=-6, slope=0.05)
    low, _ = posts.bounds
    assert lift_of(posts, NO_GROUND) == pytest.approx(3.8 - 0.05 * low[:, 0], abs=0.03)


@pytest.mark.parametrize(("count", "radius"), [(19, 15), (40, 110)])
def test_few_or_distant_clusters_are_not_lifted(count, radius):
    assert not lift_of(posts_on_ground(count, ground_z=-6, radius=radius), NO_GROUND).any()


def test_ground_that_was_seen_gives_each_cluster_its_own_lift_in_spite_of_specks():
    x, y = (axis.ravel() for axis in np.meshgrid(*[np.arange(-20, 20, 0.4)] * 2))
    z = ROAD_Z + 0.12 * x.clip(5) - 0.6
    z[::50] += 3
    posts = posts_on_ground(2, ROAD_Z)
    assert lift_of(posts, GroundMap(np.stack([x, y, z]))) == pytest.approx([-1.05, 0], abs=0.08)
