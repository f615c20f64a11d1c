import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from pcn_ros.lidar.segmentation.instances import Votes, group_votes

CAR = (4.4, 1.8)
PERSON = (0.7, 0.6)
TRUCK = (16, 2.5)


def votes_for(objects, rng, count=60):
    """Each object is (x, y, size, yaw, spread along, spread across). Also returns each vote's object."""
    centres, sizes, yaws = [], [], []
    for x, y, size, yaw, *spreads in objects:
        along, across = rng.normal(0, spreads, (count, 2)).clip(-2 * np.array(spreads), 2 * np.array(spreads)).T
        cos, sin = np.cos(yaw), np.sin(yaw)
        centres.append(np.column_stack([x + cos * along - sin * across, y + sin * along + cos * across]))
        sizes += [size] * count
        yaws += [yaw] * count
    sizes, yaws = np.array(sizes), np.array(yaws)
    axes = np.column_stack([np.cos(2 * yaws), np.sin(2 * yaws)])
    votes = Votes(np.ones(len(yaws)), sizes[:, 0] < 1, np.vstack(centres), np.log(sizes), axes)
    return votes, np.repeat(np.arange(len(objects)), count)


def assert_grouped_as(groups, truth):
    assert len(set(zip(groups, truth, strict=True))) == len(set(groups)) == len(set(truth))


@given(yaw=st.floats(0, 3.2), seed=st.integers(0, 99))
def test_cars_side_by_side_stay_apart_though_their_votes_spread_further_than_the_gap(yaw, seed):
    cars = [(10 - 2.1 * place * np.sin(yaw), 2.1 * place * np.cos(yaw), CAR, yaw, 0.6, 0.1) for place in range(3)]
    votes, truth = votes_for(cars, np.random.default_rng(seed))
    assert_grouped_as(group_votes(votes), truth)


def test_people_abreast_and_beside_a_car_stay_apart():
    people = [(10, 1.2 + 0.6 * place, PERSON, 0, 0.05, 0.05) for place in range(3)]
    votes, truth = votes_for([(10, 0, CAR, 0, 0.3, 0.08), *people], np.random.default_rng(0))
    assert_grouped_as(group_votes(votes), truth)


def test_the_two_ends_of_a_long_truck_are_joined():
    votes, _ = votes_for([(x, 4, TRUCK, 0, 0.2, 0.1) for x in (8, 13)], np.random.default_rng(0))
    assert not group_votes(votes).any()


def test_no_votes_give_no_groups():
    assert group_votes(Votes(np.zeros(0), np.zeros(0, bool), *np.zeros((3, 0, 2)))).shape == (0,)
