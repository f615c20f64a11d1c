import numpy as np
import pytest
from support.common import scan_scene, seen_object

from pcn_ros.classes import CLASSES
from pcn_ros.geometry import rotate_z
from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.scene import CLUTTER, GROUND, Scene
from pcn_ros.simulate.solids import Material, block
from pcn_ros.simulate.street import Street, procedural_shapes
from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.training.data.mesh_folder import LIMITS


def test_shapes_of_every_class_have_real_and_varied_sizes():
    shapes = procedural_shapes(300, np.random.default_rng(0))
    for label in CLASSES[1:]:
        sizes = np.array([shape.size for shape in shapes if shape.label == label])
        (shortest, longest), (lowest, highest) = LIMITS[label]
        assert shortest <= sizes[:, 0].min() < 0.9 * sizes[:, 0].max() <= longest
        assert lowest <= sizes[:, 2].min() < sizes[:, 2].max() <= highest


def test_an_outer_surface_spans_the_box_and_has_no_seats_or_floor():
    rng = np.random.default_rng(0)
    surface = vehicle("car", rng).outer_surface(2048, rng)
    assert np.ptp(surface, axis=0) == pytest.approx(1, abs=0.05)
    assert not ((np.abs(surface[:, :2]) < (0.1, 0.25)).all(axis=1) & (surface[:, 2] < 0.2)).any()


@pytest.mark.parametrize("label", CLASSES[1:])
def test_an_object_s_points_lie_in_its_box(label):
    points, box = seen_object(label)
    assert len(points) > 50
    assert (np.abs(rotate_z(points - box[:3], -box[6])) < box[3:6] / 2 + 0.2).all(axis=1).mean() > 0.97


@pytest.mark.parametrize("beams", [16, 128])
def test_the_lidar_has_its_beams_height_and_noise(beams):
    lidar = Lidar(np.linspace(-25, -5, beams), height=2.2, noise=0.03, miscalibration=0, reach=np.inf)
    scan = scan_scene(Scene(np.random.default_rng(0)), lidar)
    ranges = np.linalg.norm(scan.points, axis=1)
    assert (
        len(np.unique(np.degrees(np.arcsin(scan.points[:, 2] / ranges)).astype(float).round(2).round(1))) >= 0.9 * beams
    )
    assert np.median(scan.points[ranges < 7, 2]) == pytest.approx(-2.2, abs=0.05)
    assert np.diff(ranges[:2000]).std() == pytest.approx(0.03 * np.sqrt(2), rel=0.1)


def test_glass_returns_little_and_a_wall_hides_what_is_behind_it():
    def hits(material, seed):
        scene = Scene(np.random.default_rng(seed))
        scene.add(block((15, -3, -1), (15.1, 3, 4), material))
        scan = scan_scene(scene)
        behind = (scan.owner == GROUND) & (scan.points[:, 0] > 16) & (np.abs(scan.points[:, 1]) < 2)
        return (scan.owner == CLUTTER).sum(), behind.sum()

    wall, glass = (
        np.sum([hits(material, seed) for seed in range(8)], axis=0) for material in (Material.MATTE, Material.GLASS)
    )
    assert glass[0] < 0.6 * wall[0]
    assert wall[1] == 0 < glass[1]


def test_a_street_follows_from_its_seed():
    def points(seed):
        rng = np.random.default_rng(seed)
        return scan_scene(Street(procedural_shapes(10, rng), rng).scene, Lidar(HDL64_ELEVATIONS[::8])).points

    assert np.array_equal(points(1), points(1))
    assert not np.array_equal(points(1), points(2))
