import json
import shutil
import subprocess

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial import cKDTree
from support.common import BIN, run_cli, seen_object, wait_until
from support.shapes import tiny, tiny_file

from pcn_ros import PcnError
from pcn_ros.geometry import rotate_z, yaw_matrix
from pcn_ros.io.kitti_cars import Car, read_cars
from pcn_ros.io.pairs import read_points, read_split
from pcn_ros.nn.ops.sampling import resample
from pcn_ros.nn.road.model import build_either
from pcn_ros.nn.runtime.model_folder import load_model
from pcn_ros.settings import EvaluationSettings
from pcn_ros.training.evaluation.cars import read_references, score_cars
from pcn_ros.training.evaluation.evaluate import evaluate
from pcn_ros.training.evaluation.registration import register
from pcn_ros.training.evaluation.report import markdown_table
from pcn_ros.training.run import train


@pytest.fixture(scope="module")
def model(pairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("aligned")
    train(tiny("pcn", folder), pairs, folder / "run", "cpu", False, lambda *_: None)
    return folder / "run"


@pytest.fixture
def drive(tmp_path):
    """Three scans of one car, which comes nearer and turns, and a labelled van."""
    folder, poses = tmp_path / "drive", ""
    (folder / "velodyne_points/data").mkdir(parents=True)
    for frame in range(3):
        points, (x, y, z, length, width, height, yaw) = seen_object(x=12.0 - frame, yaw=0.7 + 0.05 * frame)
        np.pad(points, ((0, 0), (0, 1))).astype("<f4").tofile(folder / f"velodyne_points/data/{frame + 4:010}.bin")
        poses += f"<item><tx>{x}</tx><ty>{y}</ty><tz>{z - height / 2}</tz><rz>{yaw}</rz></item>"
    body = f"<h>{height}</h><w>{width}</w><l>{length}</l><first_frame>4</first_frame><poses>{poses}</poses>"
    items = "".join(f"<item><objectType>{kind}</objectType>{body}</item>" for kind in ("Van", "Car"))
    (folder / "tracklet_labels.xml").write_text(
        f"<boost_serialization><tracklets>{items}</tracklets></boost_serialization>"
    )
    return folder


def scores_of(models, data, **settings):
    return evaluate(list(map(str, models)), data, EvaluationSettings(**settings), lambda *_: None).scores


def test_the_command_gives_tables_json_and_a_sheet_with_the_true_chamfer_distance(model, pairs, tmp_path):
    done = run_cli("evaluate", model, "--data", pairs, "-o", tmp_path / "report")
    assert (done.returncode, done.stderr) == (0, "")
    assert done.stdout == (tmp_path / "report/tables.md").read_text()
    assert "unsquared" in done.stdout
    scores = json.loads((tmp_path / "report/report.json").read_text())["scores"][str(model)]
    assert list(scores) == ["car", "cone", "all scans"]

    network, distances = load_model(str(model), {"completion": build_either}).shape, []
    for shape in read_split(pairs, "test")[:2]:
        for path in shape.partials:
            seen = resample(read_points(path), 64, np.random.default_rng(0))
            output, truth = network(torch.from_numpy(seen)[None])[-1][0].numpy(), read_points(shape.complete)
            distances += [cKDTree(truth).query(output)[0].mean(), cKDTree(output).query(truth)[0].mean()]
    assert scores["car"]["chamfer"] == pytest.approx(np.mean(distances), rel=1e-3)

    sheet = np.asarray(Image.open(tmp_path / "report/sheet.png"))[18:, 70:, 0].reshape(2, 200, 3, 200)
    assert ((sheet < 200).sum(axis=(1, 3)) > 100).all()


def test_a_model_that_does_not_fit_the_data_is_refused(model, pairs, tmp_path):
    shutil.copytree(model, tmp_path / "newer")
    (tmp_path / "newer/config.yaml").write_text((model / "config.yaml").read_text().replace("format: 1", "format: 2"))
    (tmp_path / "empty").mkdir()
    for name, data, cause in (
        ("default", pairs, "road model"),
        ("meshnet", pairs, "task 'suction'"),
        (tmp_path / "newer", pairs, "format 2"),
        (model, pairs / "train", "trained on these very shapes"),
        (model, tmp_path / "empty", "neither pairs"),
    ):
        with pytest.raises(PcnError, match=cause):
            scores_of([name], data)


def test_on_kitti_completion_brings_a_scan_nearer_to_a_whole_car(drive, model, pairs):
    assert [(car.frame, len(car.points) > 500) for car in read_cars(drive)] == [(4, True), (5, True), (6, True)]
    raw, road, aligned = (
        each["all scans"] for each in scores_of(["default", model], drive, cars=pairs.as_posix()).values()
    )
    assert raw["fidelity"] < 1e-3 < road["fidelity"] < 0.1
    assert road["mmd"] < 0.6 * raw["mmd"]
    assert road["translation_error"] < 0.3
    assert aligned.keys() == road.keys()
    (drive / "tracklet_labels.xml").unlink()
    with pytest.raises(PcnError, match=r"tracklet_labels\.xml: no such file"):
        scores_of(["default"], drive)


def test_a_perfect_completion_scores_zero_and_a_declined_one_counts_for_nothing_else(pairs):
    references = read_references(read_split(pairs, "train"))
    whole = 4 * references[3].numpy()
    boxes = [np.array([10, 3, -1, 4, 2, 1.5, 0.4]), np.array([9, 2, -1, 4, 2, 1.5, 0.5]), np.ones(7)]
    outputs = [rotate_z(whole, box[6]) + box[:3] for box in boxes]
    cars = [Car(output[:100], box, "a", frame) for frame, (output, box) in enumerate(zip(outputs, boxes, strict=True))]
    first, second, third = score_cars(cars, [*outputs[:2], None], references, gap=1)
    assert first.pop("completed") == 1
    assert (len(first), max(first.values()) < 0.01) == (5, True)
    assert (set(second), third) == ({"completed", "fidelity", "mmd"}, {"completed": 0})


def test_registration_recovers_a_known_motion():
    points = seen_object()[0].astype(float)
    rotation, shift = register(points, rotate_z(points, 0.1) + np.array([3, -1, 0.2]))
    assert np.allclose(rotation, yaw_matrix(0.1), atol=5e-3)
    assert np.allclose(shift, [3, -1, 0.2], atol=0.05)


def test_a_name_stays_text_in_a_table():
    assert markdown_table(["a"], [["x|y\n<b>"]]).splitlines()[2] == r"| x\|y \<b> |"


def test_one_command_rebuilds_a_table_and_reuses_its_runs(pairs, tmp_path):
    command = ["tables", "--data", pairs, "-o", tmp_path / "runs", "--table", "10a", "--seeds", 2, "--size"]
    done = run_cli(*command, tiny_file(tmp_path))
    assert done.returncode == 0, done.stderr
    baseline, capsules = ([cell.strip() for cell in line.split("|")] for line in done.stdout.splitlines()[2:4])
    reports = [json.loads((tmp_path / f"runs/pcn-{seed}/test/report.json").read_text()) for seed in range(2)]
    distances = [next(iter(each["scores"].values()))["all scans"]["chamfer"] for each in reports]
    assert distances[0] != distances[1]
    assert baseline[2:5] == ["pcn", "0.0099", f"{np.mean(distances):.4f} ± {np.std(distances, ddof=1):.4f}"]
    assert (capsules[2], capsules[6]) == ("capsule_coarse (*)", "0.0654")
    assert "another size" in run_cli(*command, "small").stderr


def test_stopping_the_tables_stops_their_runs(pairs, tmp_path):
    size = tiny_file(tmp_path, shape={"steps": 10**6})
    command = [BIN / "pcn_ros", "tables", "--data", pairs, "-o", tmp_path / "runs", "--size", size]
    tables = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    wait_until((tmp_path / "runs/pcn-0/checkpoint.pt").exists, "a checkpoint", 120)
    tables.terminate()
    # The pipe closes only when every worker has gone.
    assert "Traceback" not in tables.communicate(timeout=60)[1]


def test_the_models_command_lists_what_is_shipped():
    rows = [json.loads(line) for line in run_cli("models", "--json").stdout.splitlines()]
    assert {("default", "completion"), ("ms_pcn", "completion"), ("meshnet", "suction")} <= {
        (row["name"], row["task"]) for row in rows
    }
    assert "capsules decoder" in run_cli("models").stdout
