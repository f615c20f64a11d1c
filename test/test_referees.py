"""Accuracy on real KITTI data, unseen meshes and real CAD parts, as the outside referees measure it."""

import importlib
from typing import NamedTuple

import pytest
from support.shapes import ROAD_MODELS

from pcn_ros import Completer

# The completion referee scores clusters in groups, by their number of points.
DENSE = "30+"
SPARSE = "10-29"


class Score(NamedTuple):
    """One row of the completion referee's table. Its docstring defines the figures."""

    object_count: int
    iou: float
    unseen_error: float  # cm


@pytest.fixture
def import_referee(shared, monkeypatch):
    monkeypatch.syspath_prepend(shared / "referee")
    return importlib.import_module


def clusters_of(cases):
    return [points for _, points, _, _ in cases]


def score(referee, cases, answers):
    """The Score of each group. An answer is (points, yaw)."""
    return {group: Score(*figures) for group, figures in referee.score(cases, answers).items()}


def as_answers(completions):
    return [(completion.points, completion.box[6]) for completion in completions]


def test_real_vehicles_are_completed_accurately(import_referee, completer):
    referee = import_referee("completion")
    cases = referee.load(referee.DEFAULT)
    completions = completer.complete(clusters_of(cases))
    scores = score(referee, cases, as_answers(completions))
    assert sum(completion.completed for completion in completions) >= 0.92 * len(completions)
    assert scores[DENSE].iou >= 0.78
    assert scores[DENSE].unseen_error <= 15
    assert scores[SPARSE].iou >= 0.55


@pytest.mark.parametrize("model", ROAD_MODELS)
def test_each_road_model_beats_the_l_shape_baseline(import_referee, model):
    referee = import_referee("completion")
    cases = referee.load(referee.DEFAULT)
    completions = Completer(model).complete(clusters_of(cases))
    scores = score(referee, cases, as_answers(completions))
    assert scores[DENSE].iou > 0.675
    assert scores[DENSE].unseen_error <= 15


@pytest.mark.parametrize("label", ["Pedestrian", "Cyclist"])
def test_completed_people_beat_the_box_round_their_points(import_referee, completer, label):
    referee = import_referee("completion")
    cases = referee.load(referee.DEFAULT, (label,))
    clusters = clusters_of(cases)
    scores = score(referee, cases, as_answers(completer.complete(clusters)))
    baseline = score(referee, cases, [referee.l_shape(points) for points in clusters])
    assert scores[DENSE].iou > baseline[DENSE].iou
    assert scores[SPARSE].iou > baseline[SPARSE].iou


def test_whole_real_scans_give_their_road_users_and_little_else(import_referee, shared):
    figures = import_referee("scenes").measure(shared / "data/scenes/check/kitti_object")
    assert figures["vehicles found"] >= 0.92
    assert figures["vehicles iou"] >= 0.74
    assert figures["people found"] >= 0.75
    assert figures["invented"] <= 0.06


def test_little_real_clutter_is_completed(import_referee, shared):
    completed_share, _ = import_referee("clutter").measure(shared / "data/kitti")
    assert completed_share <= 0.10


def test_the_surfaces_of_unseen_meshes_are_accurate(import_referee, shared):
    chamfer, f_score = import_referee("shape").measure(shared / "data/shapes/road")["pcn_ros"]
    assert chamfer <= 9
    assert f_score >= 0.66


@pytest.mark.parametrize(
    ("method", "model", "max_leaks", "max_missed"),
    [
        ("seal", "dgcnn_center", 0.01, 0.03),
        ("verified", "dgcnn_center", 0.01, 0.03),
        ("network", "dgcnn_center", 0.05, 0.10),
        ("network", "meshnet", 0.05, 0.10),
    ],
)
def test_suction_labels_on_real_parts_are_accurate(import_referee, shared, method, model, max_leaks, max_missed):
    figures = import_referee("suction").measure(shared / "data/parts", every=3, method=method, model=model)
    assert figures["leaks"] <= max_leaks
    assert figures["missed"] <= max_missed
    assert figures["bad grasps"] == 0
    assert figures["parts with a fault"] == 0
