"""Accuracy on real KITTI data, unseen meshes and real CAD parts, as the outside referees measure it."""

import importlib

import pytest
from support.shapes import ROAD_MODELS

from pcn_ros import Completer


@pytest.fixture
def referee(shared, monkeypatch):
    monkeypatch.syspath_prepend(shared / "referee")
    return importlib.import_module


def test_vehicles(referee, completer):
    completion = referee("completion")
    cases = completion.load(completion.DEFAULT)
    done = completer.complete([case[1] for case in cases])
    table = completion.score(cases, [(each.points, each.box[6]) for each in done])
    assert sum(each.completed for each in done) >= 0.92 * len(done)
    assert table["30+"][1] >= 0.78
    assert table["30+"][2] <= 15
    assert table["10-29"][1] >= 0.55


@pytest.mark.parametrize("model", ROAD_MODELS)
def test_each_road_model_beats_the_grown_l_shape(referee, model):
    completion = referee("completion")
    cases = completion.load(completion.DEFAULT)
    done = Completer(model).complete([case[1] for case in cases])
    _, iou, unseen = completion.score(cases, [(each.points, each.box[6]) for each in done])["30+"]
    assert iou > 0.675
    assert unseen <= 15


@pytest.mark.parametrize("label", ["Pedestrian", "Cyclist"])
def test_people_beat_the_box_round_their_points(referee, completer, label):
    completion = referee("completion")
    cases = completion.load(completion.DEFAULT, (label,))
    ours = completion.score(
        cases, [(each.points, each.box[6]) for each in completer.complete([case[1] for case in cases])]
    )
    plain = completion.score(cases, [completion.l_shape(case[1]) for case in cases])
    assert ours["30+"][1] > plain["30+"][1]
    assert ours["10-29"][1] > plain["10-29"][1]


def test_clutter(referee, shared):
    assert referee("clutter").measure(shared / "data/kitti")[0] <= 0.10


def test_shapes(referee, shared):
    chamfer, f_score = referee("shape").measure(shared / "data/shapes/road")["pcn_ros"]
    assert chamfer <= 9
    assert f_score >= 0.66


@pytest.mark.parametrize(
    ("method", "model", "leaks", "missed"),
    [
        ("seal", "dgcnn_center", 0.01, 0.03),
        ("verified", "dgcnn_center", 0.01, 0.03),
        ("network", "dgcnn_center", 0.05, 0.10),
        ("network", "meshnet", 0.05, 0.10),
    ],
)
def test_suction(referee, shared, method, model, leaks, missed):
    figures = referee("suction").measure(shared / "data/parts", every=3, method=method, model=model)
    assert figures["leaks"] <= leaks
    assert figures["missed"] <= missed
    assert (figures["bad grasps"], figures["parts with a fault"]) == (0, 0)
