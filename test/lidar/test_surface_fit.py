import numpy as np
import pytest
from scipy.spatial import cKDTree

from pcn_ros.geometry import Array, Clusters, rotate_z
from pcn_ros.lidar.objects import fit_to_boxes
from pcn_ros.lidar.surface_fit import fit_to_measurements

CAR = np.array([12.0, 5.0, -0.9, 4.2, 1.8, 1.5, 0.6])
PERSON = np.array([6.0, -2.0, -0.8, 0.6, 0.6, 1.8, -2.0])
CYCLIST = np.array([-9.0, 3.0, -0.8, 1.8, 0.6, 1.7, 3.0])
BUS = np.array([20.0, -8.0, 0.0, 12.0, 2.6, 3.3, 1.2])
DENT = 0.08  # m


def dome(count: int, seed: int = 0) -> Array:
    """(3, count) points on a rounded box with no floor, which fill a box of side 1."""
    points = np.random.default_rng(seed).normal(size=(3, count))
    points[2] = np.abs(points[2])
    points /= np.linalg.norm(points, ord=4, axis=0)
    points -= points.min(axis=1, keepdims=True)
    return (points / points.max(axis=1, keepdims=True) - 0.5).astype(np.float32)


def to_sensor(local: Array, box: Array) -> Array:
    return rotate_z(local, box[6]) + box[:3]


def scan(box: Array, count: int = 1500) -> Array:
    """(count, 3) returns from the right side of a dome, which is DENT further in than the generated one."""
    local = dome(8 * count + 1000, seed=1).T * box[3:6]
    local = local[local[:, 1] < -0.3 * box[4]][:count]
    local[:, 1] += DENT
    return to_sensor(local, box)


def fitted(shape: Array, box: Array, measured: Array) -> Array:
    shapes = shape[None].copy()
    fit_to_measurements(shapes, box[None], Clusters.join([measured]))
    return shapes[0]


def fidelity(shape: Array, box: Array, measured: Array) -> float:
    return float(cKDTree(fit_to_boxes(shape[None], box[None])[0]).query(measured)[0].mean())


@pytest.mark.parametrize("box", [CAR, PERSON, CYCLIST, BUS])
@pytest.mark.parametrize(("points", "returns"), [(256, 10), (2048, 1500), (16384, 20000)])
def test_the_surface_comes_closer_and_still_fills_its_box(box, points, returns):
    before = dome(points)
    measured = scan(box, returns)
    after = fitted(before, box, measured)
    assert fidelity(after, box, measured) < 0.95 * fidelity(before, box, measured)
    assert after.min(axis=1).tolist() == [-0.5] * 3
    assert after.max(axis=1).tolist() == [0.5] * 3
    assert len(np.unique(after.T, axis=0)) == points


def test_the_seen_side_moves_as_one_layer_and_the_hidden_side_keeps_its_points():
    before = dome(8192)
    after = fitted(before, CAR, scan(CAR))
    door = (before[1] < -0.4) & (np.abs(before[0]) < 0.25) & (np.abs(before[2] + 0.2) < 0.15)
    moved = (after - before)[1, door] * CAR[4]
    assert np.percentile(moved, [2, 98]) == pytest.approx([DENT, DENT], abs=0.025)
    assert (after[1] > 0).sum() == pytest.approx((before[1] > 0).sum(), rel=0.01)


def test_seats_and_strays_leave_no_dent():
    before = dome(2048)
    rng = np.random.default_rng(0)
    seats = rng.uniform((-0.6, -0.4, 0.1), (0.6, 0.4, 0.45), (300, 3))
    strays = rng.uniform((-3, -3, -2), (3, -1.4, 2), (50, 3))
    after = fitted(before, CAR, to_sensor(np.vstack([seats, strays]), CAR))
    assert np.abs(after - before).max() < 0.01


def test_returns_just_outside_the_box_draw_no_point_out_of_it():
    before = dome(4096)
    after = fitted(before, CAR, to_sensor(dome(5000, seed=1).T * (CAR[3:6] + 0.3), CAR))
    assert np.abs(after).max() == 0.5
    assert len(np.unique(after.T, axis=0)) == 4096


def test_order_and_repeated_points_do_not_matter():
    before = dome(2048)
    measured = scan(CAR)
    rng = np.random.default_rng(0)
    order = rng.permutation(2048)
    repeated = rng.permutation(np.vstack([measured, np.repeat(measured[:100], 20, axis=0)]))
    assert np.allclose(fitted(before[:, order], CAR, repeated), fitted(before, CAR, measured)[:, order], atol=1e-5)


def test_other_objects_do_not_matter():
    boxes = np.array([CAR, PERSON, CYCLIST, BUS] * 7)
    scans = [scan(box, 20 * index) for index, box in enumerate(boxes)]
    shapes = np.stack([dome(1024, seed) for seed in range(len(boxes))])
    alone = [fitted(*each) for each in zip(shapes, boxes, scans, strict=True)]
    fit_to_measurements(shapes, boxes, Clusters.join(scans))
    assert np.allclose(shapes, alone, atol=1e-5)


def test_nothing_measured_changes_nothing():
    fit_to_measurements(np.empty((0, 3, 2048), np.float32), np.empty((0, 7)), Clusters.join([]))
    assert np.array_equal(fitted(dome(256), CAR, np.empty((0, 3))), dome(256))
