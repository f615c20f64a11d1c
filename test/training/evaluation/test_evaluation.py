import json
import shutil
import subprocess

import numpy as np
import pytest
import torch
from PIL import Image
from scipy.spatial import cKDTree
from support.common import BIN, run_cli, seen_object, wait_until
from support.shapes import tiny_recipe, write_tiny_recipe
from support.training import train_for_metrics

from pcn_ros import PcnError
from pcn_ros.geometry import rotate_z, yaw_matrix
from pcn_ros.io.kitti_cars import LabelledCar, read_cars
from pcn_ros.io.pairs import read_points, read_split
from pcn_ros.nn.ops.sampling import resample
from pcn_ros.nn.recognition import RecognitionConfig, RecognitionModel
from pcn_ros.nn.road.model import build_completion_model
from pcn_ros.nn.runtime.model_folder import load_model
from pcn_ros.settings import EvaluationSettings
from pcn_ros.training.data.classification_sources import LabelledCloud
from pcn_ros.training.evaluation.cars import read_references, score_cars
from pcn_ros.training.evaluation.evaluate import evaluate
from pcn_ros.training.evaluation.recognition import score_clouds
from pcn_ros.training.evaluation.registration import register_icp
from pcn_ros.training.evaluation.report import markdown_table


@pytest.fixture(scope="module")
def aligned_model(pairs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("aligned")
    train_for_metrics(tiny_recipe("pcn", folder), pairs, folder / "run")
    return folder / "run"


@pytest.fixture
def drive(tmp_path):
    """A KITTI drive with three scans of one car, which comes nearer and turns. It is also labelled as a van."""
    folder = tmp_path / "drive"
    scan_folder = folder / "velodyne_points/data"
    scan_folder.mkdir(parents=True)
    poses = ""
    for frame in range(3):
        points, box = seen_object(x=12.0 - frame, yaw=0.7 + 0.05 * frame)
        x, y, z, length, width, height, yaw = box
        with_reflectance = np.pad(points, ((0, 0), (0, 1)))
        with_reflectance.astype("<f4").tofile(scan_folder / f"{frame + 4:010}.bin")
        poses += f"<item><tx>{x}</tx><ty>{y}</ty><tz>{z - height / 2}</tz><rz>{yaw}</rz></item>"
    track = f"<h>{height}</h><w>{width}</w><l>{length}</l><first_frame>4</first_frame><poses>{poses}</poses>"
    tracklets = "".join(f"<item><objectType>{label}</objectType>{track}</item>" for label in ("Van", "Car"))
    (folder / "tracklet_labels.xml").write_text(
        f"<boost_serialization><tracklets>{tracklets}</tracklets></boost_serialization>"
    )
    return folder


def scores_of(models, data, **settings):
    names = [str(model) for model in models]
    return evaluate(names, data, EvaluationSettings(**settings), lambda *_: None).scores


def scipy_chamfer(model_folder, shapes):
    """The mean Chamfer distance over the shapes' scans, computed independently of pcn_ros's own."""
    network = load_model(str(model_folder), {"completion": build_completion_model}).shape
    directed_means = []
    for shape in shapes:
        truth = read_points(shape.complete)
        for path in shape.partials:
            inputs = resample(read_points(path), 64, np.random.default_rng(0))
            output = network(torch.from_numpy(inputs)[None])[-1][0].numpy()
            directed_means.append(cKDTree(truth).query(output)[0].mean())
            directed_means.append(cKDTree(output).query(truth)[0].mean())
    return np.mean(directed_means)


def test_the_command_gives_tables_json_and_a_sheet_with_the_true_chamfer_distance(aligned_model, pairs, tmp_path):
    result = run_cli("evaluate", aligned_model, "--data", pairs, "-o", tmp_path / "report")
    assert result.returncode == 0
    assert result.stderr == ""
    assert result.stdout == (tmp_path / "report/tables.md").read_text()
    assert "unsquared" in result.stdout

    scores = json.loads((tmp_path / "report/report.json").read_text())["scores"][str(aligned_model)]
    assert list(scores) == ["car", "cone", "all scans"]
    cars = read_split(pairs, "test")[:2]
    assert scores["car"]["chamfer"] == pytest.approx(scipy_chamfer(aligned_model, cars), rel=1e-3)

    # Past its titles, the sheet has two rows and three columns of 200-pixel tiles.
    tiles = np.asarray(Image.open(tmp_path / "report/sheet.png"))[18:, 70:, 0].reshape(2, 200, 3, 200)
    drawn_pixels = (tiles < 200).sum(axis=(1, 3))
    assert (drawn_pixels > 100).all()


def test_a_model_that_does_not_fit_the_data_is_refused(aligned_model, pairs, tmp_path):
    newer_model = shutil.copytree(aligned_model, tmp_path / "newer")
    config = newer_model / "config.yaml"
    config.write_text(config.read_text().replace("format: 2", "format: 3"))
    (tmp_path / "empty").mkdir()
    for model, data, cause in (
        ("default", pairs, "road model"),
        ("meshnet", pairs, "task 'suction'"),
        (newer_model, pairs, "format 3"),
        (aligned_model, pairs / "train", "trained on these very shapes"),
        (aligned_model, tmp_path / "empty", "neither pairs"),
    ):
        with pytest.raises(PcnError, match=cause):
            scores_of([model], data)


def test_on_kitti_completion_brings_a_scan_nearer_to_a_whole_car(drive, aligned_model, pairs):
    cars = read_cars(drive)
    assert [car.frame for car in cars] == [4, 5, 6]
    assert all(len(car.points) > 500 for car in cars)

    scores = scores_of(["default", aligned_model], drive, cars=pairs.as_posix())
    raw, road, aligned = (by_category["all scans"] for by_category in scores.values())
    assert raw["fidelity"] < 1e-3 < road["fidelity"] < 0.1
    assert road["mmd"] < 0.6 * raw["mmd"]
    assert road["translation_error"] < 0.3
    assert aligned.keys() == road.keys()


def test_a_kitti_drive_without_labels_is_refused(drive):
    (drive / "tracklet_labels.xml").unlink()
    with pytest.raises(PcnError, match=r"tracklet_labels\.xml: no such file"):
        scores_of(["default"], drive)


def test_a_perfect_completion_has_no_error_and_a_declined_scan_has_no_other_scores(pairs):
    references = read_references(read_split(pairs, "train"))
    true_shape = 4 * references[3].numpy()
    boxes = [np.array([10, 3, -1, 4, 2, 1.5, 0.4]), np.array([9, 2, -1, 4, 2, 1.5, 0.5]), np.ones(7)]
    outputs = [rotate_z(true_shape, box[6]) + box[:3] for box in boxes]
    cars = [
        LabelledCar(output[:100], box, "a", frame)
        for frame, (output, box) in enumerate(zip(outputs, boxes, strict=True))
    ]
    outputs[2] = None

    paired, unpaired, declined = score_cars(cars, outputs, references, frame_gap=1)
    assert paired.pop("completed") == 1
    assert len(paired) == 5
    assert max(paired.values()) < 0.01
    assert set(unpaired) == {"completed", "fidelity", "mmd"}
    assert declined == {"completed": 0}


def test_labelling_scores_match_a_worked_example():
    network = {"code": 64, "input_points": 128, "neighbours": 6, "resolution": 16}
    model = RecognitionModel("labelling", RecognitionConfig(network=network, names=["a", "b", "c"]))
    # This model gives every point the label 0.
    model.head.load_state_dict({"weight": torch.zeros_like(model.head.weight), "bias": torch.tensor([1.0, 0, 0])})
    points = np.random.default_rng(0).random((4, 3))
    clouds = [LabelledCloud("x", "", True, points, np.array(labels)) for labels in ([0, 0, 0, 1], [0, 0, 0, 0])]
    expected = {"overall_accuracy": 7 / 8, "mean_class_accuracy": 0.5, "mean_iou": (0.75 / 2 + 1) / 2}
    assert score_clouds(model, clouds, "none")["all scans"] == pytest.approx(expected)


def test_registration_recovers_a_known_motion():
    points = seen_object()[0].astype(float)
    true_translation = np.array([3, -1, 0.2])
    rotation, translation = register_icp(points, rotate_z(points, 0.1) + true_translation)
    assert np.allclose(rotation, yaw_matrix(0.1), atol=5e-3)
    assert np.allclose(translation, true_translation, atol=0.05)


def test_markup_in_a_table_cell_is_escaped():
    assert markdown_table(["a"], [["x|y\n<b>"]]).splitlines()[2] == r"| x\|y \<b> |"


def test_one_command_rebuilds_a_table_and_refuses_runs_of_another_size(pairs, tmp_path):
    command = ["tables", "--data", pairs, "-o", tmp_path / "runs", "--table", "10a", "--seeds", 2, "--size"]
    result = run_cli(*command, write_tiny_recipe(tmp_path))
    assert result.returncode == 0, result.stderr

    distances = []
    for seed in range(2):
        report = json.loads((tmp_path / f"runs/pcn-{seed}/test/report.json").read_text())
        (by_category,) = report["scores"].values()
        distances.append(by_category["all scans"]["chamfer"])
    assert distances[0] != distances[1]

    baseline_row, capsule_row = ([cell.strip() for cell in line.split("|")] for line in result.stdout.splitlines()[2:4])
    assert baseline_row[2:5] == ["pcn", "0.0099", f"{np.mean(distances):.4f} ± {np.std(distances, ddof=1):.4f}"]
    assert capsule_row[2] == "capsule_coarse (*)"
    assert capsule_row[6] == "0.0654"  # the thesis's EMD
    assert "another size" in run_cli(*command, "small").stderr


def test_stopping_the_tables_command_stops_its_runs(pairs, tmp_path):
    endless_recipe = write_tiny_recipe(tmp_path, shape={"steps": 10**6})
    command = [BIN / "pcn_ros", "tables", "--data", pairs, "-o", tmp_path / "runs", "--size", endless_recipe]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    wait_until((tmp_path / "runs/pcn-0/checkpoint.pt").exists, "a checkpoint", 120)
    process.terminate()
    # The pipe closes only when every worker has exited.
    _, stderr = process.communicate(timeout=60)
    assert "Traceback" not in stderr
