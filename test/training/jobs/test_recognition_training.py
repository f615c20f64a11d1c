import json

import numpy as np
import pytest
import trimesh
import yaml
from support.common import cloud, run_cli
from support.shapes import write_meshes
from support.training import train_for_metrics

from pcn_ros import Completer, PcnError, Recogniser
from pcn_ros.geometry import z_up_to_y_up
from pcn_ros.io.clouds import read_cloud, write_cloud
from pcn_ros.io.shapenet_part import read_part_file
from pcn_ros.nn import ENCODERS
from pcn_ros.nn.recognition import RecognitionModel
from pcn_ros.simulate.solids import Material
from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.training.data.classification_sources import LabelledCloud
from pcn_ros.training.evaluation.recognition import score_clouds
from pcn_ros.training.recipe import RecognitionRecipe, load_recipe

SMALL_NETWORK = {"code": 64, "input_points": 128, "neighbours": 6, "resolution": 16}
WHEEL_LABEL = 2


def small_recipe(task, encoder="pointnet2", steps=60, attributes=0, **settings):
    network = {**SMALL_NETWORK, "encoder": encoder, "attributes": attributes}
    stage = {"steps": steps, "batch": 4, "learning_rate": 0.01}
    return RecognitionRecipe(task=task, network=network, shape=stage, **settings)


def write_modelnet_folder(meshes, folder):
    """Copy meshes into ModelNet's layout, with its habit of omitting the line break after "OFF"."""
    for path in sorted(meshes.glob("*/*")):
        split = "test" if path.stem[-1] in "12" else "train"
        target = folder / path.parent.name / split / f"{path.stem}.off"
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(trimesh.load(path).export(file_type="off").replace("OFF\n", "OFF", 1))
    return folder


@pytest.fixture(scope="module")
def vehicles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vehicles") / "set"
    assert run_cli("data", "--vehicles", 20, "-o", folder).returncode == 0
    return folder


@pytest.fixture(scope="module")
def labelling_model(vehicles, tmp_path_factory):
    folder = tmp_path_factory.mktemp("labelling") / "run"
    train_for_metrics(small_recipe("labelling", steps=250, attributes=3, stretch=0.1), vehicles, folder)
    return folder


@pytest.mark.parametrize("encoder", ENCODERS)
def test_each_encoder_learns_to_classify_and_to_label(encoder, pairs, vehicles, tmp_path):
    metrics = train_for_metrics(small_recipe("classification", encoder, steps=40), pairs, tmp_path / "classes")
    assert metrics["overall_accuracy"] == 1
    metrics = train_for_metrics(small_recipe("labelling", encoder), vehicles, tmp_path / "labels")
    assert metrics["mean_class_accuracy"] > 0.45  # labelling every point as body scores a third
    assert load_recipe("modelnet40", encoder, "quick").network.encoder == encoder


def test_a_modelnet_folder_trains_a_classifier_for_the_evaluate_and_predict_commands(tmp_path):
    meshes = write_meshes(tmp_path / "meshes")
    data = write_modelnet_folder(meshes, tmp_path / "modelnet")
    (data / "car/train/broken.off").write_text("OFF")
    recipe_file = tmp_path / "mine.yaml"
    stage = {"steps": 40, "batch": 4, "learning_rate": 0.01}
    recipe_file.write_text(yaml.safe_dump({"network": SMALL_NETWORK, "shape": stage}))
    model = tmp_path / "run"
    result = run_cli("train", "modelnet40", "pointnet", recipe_file, "--data", data, "-o", model)
    assert "broken.off" in result.stderr
    assert "on 4 held-out clouds, overall_accuracy 1.0" in result.stdout

    report = json.loads(run_cli("evaluate", model, "--data", data, "--json").stdout)
    assert report["scores"][str(model)]["cone"] == {"overall_accuracy": 1, "mean_class_accuracy": 1}

    distant_cone = trimesh.creation.cone(0.3, 1).sample(5000) * 7 + 1e6
    np.save(tmp_path / "cone.npy", np.vstack([distant_cone, np.full((1, 3), np.nan)]))
    result = run_cli("predict", model, meshes / "car/car.1.ply", tmp_path / "cone.npy", "--json")
    assert [json.loads(line)["class"] for line in result.stdout.splitlines()] == ["car", "cone"]
    with pytest.raises(PcnError, match="not for labelling"):
        Recogniser(model).label(distant_cone)
    with pytest.raises(PcnError, match="task 'classification'"):
        Completer(model)


def test_the_predict_command_labels_points_as_accurately_as_evaluation_says(labelling_model, vehicles, tmp_path):
    points, truth = read_part_file(vehicles / "car/000000.txt")
    normals = {f"normal_{axis}": (points[:, 3 + column], "f4") for column, axis in enumerate("xyz")}
    write_cloud(tmp_path / "car.pcd", cloud(points[:, :3], **normals))
    assert run_cli("predict", labelling_model, tmp_path / "car.pcd", "-o", tmp_path / "out.pcd").returncode == 0
    accuracy = (read_cloud(tmp_path / "out.pcd")["part_label"] == truth).mean()

    model = RecognitionModel.load(str(labelling_model))
    scores = score_clouds(model, [LabelledCloud("car", "", True, points, truth)], "none")
    assert accuracy == pytest.approx(scores["car"]["overall_accuracy"], abs=0.03)
    commonest_label_share = np.bincount(truth).max() / len(truth)
    assert accuracy > commonest_label_share + 0.1


def test_a_labelling_model_finds_the_wheels_of_a_mesh(labelling_model):
    solid = vehicle("car", np.random.default_rng(99)).solid
    labels = Recogniser(labelling_model).label_faces(z_up_to_y_up(solid.vertices), solid.faces)
    is_wheel = labels == WHEEL_LABEL
    assert is_wheel[solid.material == Material.RUBBER].mean() > 0.6
    assert is_wheel[solid.material == Material.PAINT].mean() < 0.3


def test_a_labelling_model_skips_nan_points_and_refuses_unusable_input(labelling_model, vehicles):
    recogniser = Recogniser(labelling_model)
    points, _ = read_part_file(vehicles / "car/000000.txt")
    nan_point = np.full((1, 6), np.nan)
    labels = recogniser.label(np.vstack([nan_point, points[:20]]))
    labels_of_reversed = recogniser.label(points[:20][::-1])
    assert labels.tolist() == [-1, *labels_of_reversed[::-1]]
    for unusable, cause in ((points[:, :3], "and a normal"), (nan_point, "0 finite points"), ("text", "numbers")):
        with pytest.raises(PcnError, match=cause):
            recogniser.label(unusable)
