import numpy as np
import pytest
from support.common import scan_scene, seen_object

from pcn_ros.classes import CLASSES
from pcn_ros.geometry import rotate_z
from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.occupancy import OccupancyGrid
from pcn_ros.simulate.scene import CLUTTER, GROUND, Scene
from pcn_ros.simulate.solids import Material, cuboid
from pcn_ros.simulate.street import Street, procedural_shapes
from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.training.data.mesh_folder import MESH_SIZE_LIMITS

ROAD_USER_CLASSES = CLASSES[1:]


def test_shapes_of_every_class_have_realistic_and_varied_sizes():
    shapes = procedural_shapes(300, np.random.default_rng(0))
    for label in ROAD_USER_CLASSES:
        lengths, _, heights = np.array([shape.size for shape in shapes if shape.label == label]).T
        (min_length, max_length), (min_height, max_height) = MESH_SIZE_LIMITS[label]
        assert min_length <= lengths.min() < 0.9 * lengths.max() <= max_length
        assert min_height <= heights.min() < heights.max() <= max_height


def test_an_outer_surface_spans_the_box_and_has_no_seats_or_floor():
    rng = np.random.default_rng(0)
    surface = vehicle("car", rng).outer_surface(2048, rng)
    assert np.ptp(surface, axis=0) == pytest.approx(1, abs=0.05)
    is_central = (np.abs(surface[:, :2]) < (0.1, 0.25)).all(axis=1)
    is_below_roof = surface[:, 2] < 0.2
    assert not (is_central & is_below_roof).any()


@pytest.mark.parametrize("label", ROAD_USER_CLASSES)
def test_the_points_of_an_object_lie_in_its_box(label):
    points, box = seen_object(label)
    assert len(points) > 50
    local_points = rotate_z(points - box[:3], -box[6])
    is_inside = (np.abs(local_points) < box[3:6] / 2 + 0.2).all(axis=1)
    assert is_inside.mean() > 0.97


@pytest.mark.parametrize("beams", [16, 128])
def test_a_scan_shows_the_beam_count_height_and_noise_of_its_lidar(beams):
    lidar = Lidar(np.linspace(-25, -5, beams), height=2.2, noise=0.03, miscalibration=0, reach=np.inf)
    points = scan_scene(Scene(np.random.default_rng(0)), lidar).points
    ranges = np.linalg.norm(points, axis=1)

    elevations = np.degrees(np.arcsin(points[:, 2] / ranges)).astype(float)
    assert len(np.unique(elevations.round(2).round(1))) >= 0.9 * beams
    assert np.median(points[ranges < 7, 2]) == pytest.approx(-2.2, abs=0.05)
    # Neighbouring rays of one beam differ by two independent errors.
    first_beam = ranges[:2000]
    assert np.diff(first_beam).std() == pytest.approx(0.03 * np.sqrt(2), rel=0.1)


def count_returns_on_and_behind_a_wall(material):
    on_wall = 0
    behind_wall = 0
    for seed in range(8):
        scene = Scene(np.random.default_rng(seed))
        scene.add(cuboid((15, -3, -1), (15.1, 3, 4), material))
        scan = scan_scene(scene)
        is_behind = (scan.points[:, 0] > 16) & (np.abs(scan.points[:, 1]) < 2)
        on_wall += (scan.instance_ids == CLUTTER).sum()
        behind_wall += (is_behind & (scan.instance_ids == GROUND)).sum()
    return on_wall, behind_wall


def test_glass_returns_little_and_a_wall_hides_what_is_behind_it():
    on_matte, behind_matte = count_returns_on_and_behind_a_wall(Material.MATTE)
    on_glass, behind_glass = count_returns_on_and_behind_a_wall(Material.GLASS)
    assert on_glass < 0.6 * on_matte
    assert behind_matte == 0
    assert behind_glass > 0


def test_only_occupying_a_footprint_blocks_the_ones_that_overlap_it():
    grid = OccupancyGrid()
    car_size = (4, 1.8)
    assert grid.is_free(np.array([10, 0]), 0, car_size)
    assert grid.try_occupy(np.array([10, 0]), 0, car_size)
    assert not grid.is_free(np.array([10, 2.5]), np.pi / 2, car_size)
    assert not grid.try_occupy(np.array([10, 2.5]), np.pi / 2, car_size)
    assert grid.try_occupy(np.array([10, 2.5]), 0, car_size)


def test_the_seed_determines_the_street():
    def scan_street(seed):
        rng = np.random.default_rng(seed)
        scene = Street(procedural_shapes(10, rng), rng).scene
        return scan_scene(scene, Lidar(HDL64_ELEVATIONS[::8])).points

    assert np.array_equal(scan_street(1), scan_street(1))
    assert not np.array_equal(scan_street(1), scan_street(2))
