"""The ground under ray-cast scenes whose true heights are known."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np
import pytest

from pcn_ros.geometry import Array
from pcn_ros.lidar.segmentation.ground import height_over_ground

Terrain = Callable[[Array, Array], Array]
Box = tuple[float, float, float, float, float]  # x, y, length, width, height

CLEARANCE = 0.2  # m; what is lower counts as ground
CAR = (4.4, 1.8, 1.5)  # m
BEAMS_16 = np.linspace(-15, 15, 16)  # degrees
BEAMS_64 = np.linspace(-24.8, 2, 64)  # degrees
BEAMS_128 = np.linspace(-22.5, 22.5, 128)  # degrees


@dataclass(frozen=True)
class Scan:
    points: Array  # (3, N)
    height: Array  # (N,) over the true ground


def level(x: Array, y: Array) -> Array:
    return np.zeros_like(x)


def ramp(grade: float, foot: float, heading: float = 0.0, length: float = np.inf) -> Terrain:
    return lambda x, y: grade * np.clip(x * np.cos(heading) + y * np.sin(heading) - foot, 0, length)


def cast(
    beams: Array,
    mount: float,
    terrain: Terrain = level,
    boxes: Sequence[Box] = (),
    ceiling: float = np.inf,
    max_range: float = 80.0,
) -> Scan:
    elevation, azimuth = (np.radians(grid).ravel() for grid in np.meshgrid(beams, np.arange(0.1, 360, 0.8)))
    rays = np.stack([np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth), np.sin(elevation)])
    ranges = range_to_terrain(rays, mount, terrain, max_range)
    ranges = np.minimum(ranges, np.where(rays[2] > 0, (ceiling - mount) / rays[2], np.inf))
    for x, y, length, width, height in boxes:
        bottom = float(terrain(np.array(x), np.array(y))) - mount
        corners = np.array([[x - length / 2, y - width / 2, bottom], [x + length / 2, y + width / 2, bottom + height]])
        crossings = corners[:, :, None] / rays
        enter, leave = crossings.min(axis=0).max(axis=0), crossings.max(axis=0).min(axis=0)
        ranges = np.minimum(ranges, np.where((enter > 0) & (enter < leave), enter, np.inf))
    hit = ranges < max_range
    points = rays[:, hit] * ranges[hit]
    return Scan(points.astype(np.float32), points[2] + mount - terrain(points[0], points[1]))


def range_to_terrain(rays: Array, mount: float, terrain: Terrain, max_range: float) -> Array:
    def underground(ranges: Array) -> Array:
        x, y, z = rays * ranges
        return np.asarray(z + mount < terrain(x, y))

    step = max_range / 40
    ranges = np.full(rays.shape[1], 2 * max_range)
    for probe in np.arange(max_range, 0, -step):
        ranges[underground(probe)] = probe
    hit = ranges <= max_range
    for _ in range(12):
        step /= 2
        ranges -= step * underground(ranges - step)
    return np.where(hit, ranges, np.inf)


def assert_separates(scan: Scan, within: float = 50.0) -> None:
    """Nearly all of the ground comes out as ground, and nearly nothing else does."""
    near = np.hypot(*scan.points[:2]) < within
    low = height_over_ground(*scan.points) < CLEARANCE
    assert low[near & (scan.height < 0.01)].mean() > 0.98
    assert low[near & (scan.height > 0.4)].mean() < 0.01


@pytest.mark.parametrize("heading", [0.0, 0.8, 4.0])
@pytest.mark.parametrize(("beams", "mount"), [(BEAMS_16, 0.35), (BEAMS_16, 1.8), (BEAMS_64, 1.7), (BEAMS_128, 3.0)])
def test_follows_a_sharp_climb_with_a_car_on_it(beams: Array, mount: float, heading: float) -> None:
    car = (15 * np.cos(heading), 15 * np.sin(heading), *CAR)
    assert_separates(cast(beams, mount, ramp(0.15, 6, heading), [car]))


@pytest.mark.parametrize(
    "terrain",
    [
        pytest.param(ramp(-0.15, 3), id="descent"),
        pytest.param(ramp(0.15, 25), id="far climb"),
        pytest.param(ramp(0.12, 5, length=15), id="climb to a plateau"),
        pytest.param(lambda x, y: 0.15 * x, id="even slope"),
        pytest.param(lambda x, y: 0.15 * (np.hypot(x, 10) - 10), id="dip"),
        pytest.param(lambda x, y: -0.15 * (np.hypot(x, 10) - 10), id="crest"),
    ],
)
def test_follows_other_terrain(terrain: Terrain) -> None:
    assert_separates(cast(BEAMS_128, 2.0, terrain, [(12, 4, *CAR), (-9, -3, *CAR)]))


@pytest.mark.parametrize("ceiling", [2.3, 4.0])
@pytest.mark.parametrize(("beams", "mount"), [(BEAMS_16, 0.35), (BEAMS_16, 1.8), (BEAMS_128, 0.5)])
def test_ignores_the_ceiling_of_a_full_car_park(beams: Array, mount: float, ceiling: float) -> None:
    cars = [(float(x), y, 1.8, 4.4, 1.5) for x in np.arange(-20, 20, 2.5) for y in (-4.5, 4.5)]
    assert_separates(cast(beams, mount, boxes=cars, ceiling=ceiling))


@pytest.mark.parametrize("ceiling", [np.inf, 3.0])
@pytest.mark.parametrize("box", [(35, 5, *CAR), (30, 0, 1, 60, 1.2)], ids=["car", "hedge"])
def test_does_not_climb_onto_what_one_beam_hits_beyond_the_last_ground(box: Box, ceiling: float) -> None:
    scan = cast(BEAMS_16, 0.35, boxes=[box], ceiling=ceiling)
    on_box = (scan.height > 0.4) & (scan.height < 2)
    assert on_box.any()
    np.testing.assert_allclose(height_over_ground(*scan.points)[on_box], scan.height[on_box], atol=0.1)


def test_reflections_do_not_pull_the_road_down() -> None:
    scan = cast(BEAMS_64, 1.7, boxes=[(10, 3, *CAR)])
    on_car = scan.height > 0.4
    mirrored = scan.points[:, on_car]
    mirrored[2] -= 2 * scan.height[on_car]
    strays = 1.8 * scan.points[:, ~on_car][:, ::301]
    heights = height_over_ground(*np.hstack([scan.points, mirrored, strays]))
    assert np.abs(heights[: len(scan.height)] - scan.height).max() < 0.15


def test_a_deep_flat_patch_of_reflections_behind_a_wall_changes_nothing() -> None:
    scan = cast(BEAMS_64, 1.7, boxes=[(0, -5, 100, 0.5, 3)])
    x, y = np.mgrid[10:12:0.4, -25:-23:0.4].reshape(2, -1)
    patch = np.stack([x, y, np.full_like(x, -10)])
    heights = height_over_ground(*np.hstack([scan.points, patch]))
    np.testing.assert_allclose(heights[: len(scan.height)], height_over_ground(*scan.points), atol=0.05)


def test_follows_a_climb_in_a_narrow_field_of_view() -> None:
    scan = cast(BEAMS_128, 1.7, ramp(0.1, 10), [(20, 2, *CAR)])
    ahead = np.abs(scan.points[1]) < 0.25 * scan.points[0]
    assert_separates(Scan(scan.points[:, ahead], scan.height[ahead]))


def test_reaches_300_metres() -> None:
    assert_separates(cast(BEAMS_128, 3.0, ramp(0.03, 40), [(150, 0, 10, 10, 4)], max_range=300.0), within=300)


@pytest.mark.parametrize(
    "points",
    [
        pytest.param([[0, 0, 0]], id="the origin"),
        pytest.param([[299, -3, 7]], id="one point"),
        pytest.param([[x, 0, -1.7] for x in np.arange(2, 40, 0.2)], id="a line away from the sensor"),
        pytest.param([[9, y, -1.7] for y in np.arange(-9, 9, 0.2)], id="a line across"),
    ],
)
def test_degenerate_level_clouds_are_ground(points: list[list[float]]) -> None:
    np.testing.assert_allclose(height_over_ground(*np.array(points, np.float32).T), 0, atol=0.01)


def test_a_lone_pole_is_measured_from_its_foot() -> None:
    z = np.linspace(-1, 2, 20)
    np.testing.assert_allclose(height_over_ground(np.full(20, 5.0), np.zeros(20), z), z + 1, atol=0.01)


def test_order_and_duplicates_change_nothing() -> None:
    points = cast(BEAMS_16, 1.8, ramp(0.1, 6), [(12, 2, *CAR)]).points
    count = points.shape[1]
    indices = np.random.default_rng(0).permutation(count + count // 2) % count
    np.testing.assert_array_equal(height_over_ground(*points[:, indices]), height_over_ground(*points)[indices])
