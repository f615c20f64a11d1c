import json

import numpy as np
import pytest
import torch
import trimesh
import yaml
from support.common import cloud, run_cli
from support.shapes import write_meshes

from pcn_ros import Completer, PcnError, Recogniser, SuctionAnalyzer
from pcn_ros.io.clouds import read_cloud, write_cloud
from pcn_ros.io.part_sets import read_part_file
from pcn_ros.nn import ENCODERS
from pcn_ros.nn.recognition import RecognitionConfig, RecognitionModel
from pcn_ros.simulate.solids import Material
from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.training.data.classification import Specimen, read_specimens
from pcn_ros.training.evaluation.recognition import score_specimens
from pcn_ros.training.recipe import RecognitionRecipe, SuctionRecipe, load_recipe
from pcn_ros.training.run import train

NETWORK = {"code": 64, "input_points": 128, "neighbours": 6, "resolution": 16}


def recipe_for(task, encoder="pointnet2", steps=60, attributes=0, **more):
    network = {**NETWORK, "encoder": encoder, "attributes": attributes}
    return RecognitionRecipe(
        task=task, network=network, shape={"steps": steps, "batch": 4, "learning_rate": 0.01}, **more
    )


def trained(recipe, data, folder):
    return train(recipe, data, folder, "cpu", False, lambda *_: None)[1]


@pytest.fixture(scope="module")
def vehicles(tmp_path_factory):
    folder = tmp_path_factory.mktemp("vehicles") / "set"
    assert run_cli("data", "--vehicles", 20, "-o", folder).returncode == 0
    return folder


@pytest.mark.parametrize("encoder", ENCODERS)
def test_each_encoder_learns_to_classify_and_to_label(encoder, pairs, vehicles, tmp_path):
    assert trained(recipe_for("classification", encoder, 40), pairs, tmp_path / "classes")["overall_accuracy"] == 1
    # Calling everything the body gives a third.
    assert trained(recipe_for("labelling", encoder), vehicles, tmp_path / "labels")["mean_class_accuracy"] > 0.45
    assert load_recipe("modelnet40", encoder, "quick").network.encoder == encoder


def test_every_encoder_serves_for_suction_faces_and_a_pretext_resumes_exactly(tmp_path):
    assert run_cli("data", "--parts", 3, "-o", tmp_path / "parts").returncode == 0
    for name in ENCODERS:
        model = {"architecture": name, "width": 8, "patch": 64}
        trained(SuctionRecipe(model=model, faces={"steps": 2, "batch": 2}), tmp_path / "parts", tmp_path / name)
    trimesh.creation.box((0.02, 0.02, 0.004)).export(tmp_path / "plate.stl")
    part = SuctionAnalyzer(model=str(tmp_path / "monet"), method="network").analyze(tmp_path / "plate.stl", unit="m")
    assert 0 < part.score.max() < 1
    assert read_specimens(tmp_path / "parts", recipe_for("labelling"), print).names == ["bad", "good"]

    recipe, losses = (
        SuctionRecipe(faces={"steps": 120, "batch": 2}, pretext_steps=0.75, share=0.5, checkpoint_every=10),
        [],
    )
    train(recipe, tmp_path / "parts", tmp_path / "whole", "cpu", False, lambda *heard: losses.append(heard[3]))
    assert np.mean(losses[-50:-30]) < 0.85 * np.mean(losses[3:23])

    def interrupt(part, step, *_):
        if (part, step) == ("pretext", 35):
            raise InterruptedError

    with pytest.raises(InterruptedError):
        train(recipe, tmp_path / "parts", tmp_path / "cut", "cpu", False, interrupt)
    train(recipe, tmp_path / "parts", tmp_path / "cut", "cpu", True, lambda *_: None)
    assert (tmp_path / "cut/weights.safetensors").read_bytes() == (tmp_path / "whole/weights.safetensors").read_bytes()


def test_a_modelnet_folder_trains_a_classifier_that_the_commands_judge_and_use(tmp_path):
    for path in sorted(write_meshes(tmp_path / "plain").glob("*/*")):
        target = (
            tmp_path / "net" / path.parent.name / ("test" if path.stem[-1] in "12" else "train") / f"{path.stem}.off"
        )
        target.parent.mkdir(parents=True, exist_ok=True)
        target.write_text(trimesh.load(path).export(file_type="off").replace("OFF\n", "OFF", 1))
    (tmp_path / "net/car/train/broken.off").write_text("OFF")
    (tmp_path / "mine.yaml").write_text(
        yaml.safe_dump({"network": NETWORK, "shape": {"steps": 40, "batch": 4, "learning_rate": 0.01}})
    )
    done = run_cli(
        "train", "modelnet40", "pointnet", tmp_path / "mine.yaml", "--data", tmp_path / "net", "-o", tmp_path / "run"
    )
    assert "broken.off" in done.stderr
    assert "on 4 held-out clouds, overall_accuracy 1.0" in done.stdout
    report = json.loads(run_cli("evaluate", tmp_path / "run", "--data", tmp_path / "net", "--json").stdout)
    assert report["scores"][str(tmp_path / "run")]["cone"] == {"overall_accuracy": 1, "mean_class_accuracy": 1}

    cone = trimesh.creation.cone(0.3, 1).sample(5000) * 7 + 1e6
    np.save(tmp_path / "cone.npy", np.vstack([cone, np.full((1, 3), np.nan)]))
    done = run_cli("predict", tmp_path / "run", tmp_path / "plain/car/car.1.ply", tmp_path / "cone.npy", "--json")
    assert [json.loads(line)["class"] for line in done.stdout.splitlines()] == ["car", "cone"]
    with pytest.raises(PcnError, match="not for labelling"):
        Recogniser(tmp_path / "run").label(cone)
    with pytest.raises(PcnError, match="task 'classification'"):
        Completer(tmp_path / "run")


def test_a_labelling_model_labels_a_cloud_s_points_and_a_mesh_s_faces(vehicles, tmp_path):
    trained(recipe_for("labelling", steps=250, attributes=3, stretch=0.1), vehicles, tmp_path / "run")
    points, truth = read_part_file(vehicles / "car/000000.txt")
    normals = {f"normal_{axis}": (points[:, 3 + i], "f4") for i, axis in enumerate("xyz")}
    write_cloud(tmp_path / "car.pcd", cloud(points[:, :3], **normals))
    assert run_cli("predict", tmp_path / "run", tmp_path / "car.pcd", "-o", tmp_path / "out.pcd").returncode == 0
    judged = score_specimens(
        RecognitionModel.load(str(tmp_path / "run")), [Specimen("car", "", True, points, truth)], "none"
    )
    accuracy = (read_cloud(tmp_path / "out.pcd")["part_label"] == truth).mean()
    assert accuracy == pytest.approx(judged["car"]["overall_accuracy"], abs=0.03)
    assert accuracy > np.bincount(truth).max() / len(truth) + 0.1

    recogniser, solid = Recogniser(tmp_path / "run"), vehicle("car", np.random.default_rng(99)).solid
    labels = recogniser.label_faces(solid.vertices[:, [0, 2, 1]] * [1, 1, -1], solid.faces)
    assert (
        (labels == 2)[solid.material == Material.RUBBER].mean()
        > 0.6
        > 0.3
        > (labels == 2)[solid.material == Material.PAINT].mean()
    )
    holed = np.vstack([np.full((1, 6), np.nan), points[:20]])
    assert recogniser.label(holed).tolist() == [-1, *recogniser.label(points[19::-1])[::-1]]
    for bad, cause in ((points[:, :3], "and a normal"), (holed[:1], "0 finite points"), ("text", "numbers")):
        with pytest.raises(PcnError, match=cause):
            recogniser.label(bad)


def test_both_shapenet_part_layouts_give_the_same_clouds(tmp_path):
    rng, read = np.random.default_rng(0), []
    clouds = {(synset, f"s{i}"): rng.random((30, 3)).round(4) for synset in ("0269", "0300") for i in range(3)}
    for layout in ("normal", "plain"):
        root = tmp_path / layout
        (root / "train_test_split").mkdir(parents=True)
        (root / "synsetoffset2category.txt").write_bytes(b"\xef\xbb\xbfAir plane\t0269\r\nChair\t0300\r\n\r\n")
        (root / "train_test_split/shuffled_test_file_list.json").write_text(
            '["shape_data/0269/s1", "shape_data/0300/s0"]'
        )
        for (synset, name), points in clouds.items():
            labels = np.arange(30) % 2
            for folder in ("points", "points_label"):
                (root / synset / folder).mkdir(parents=True, exist_ok=True)
            if layout == "normal":
                np.savetxt(
                    root / synset / f"{name}.txt", np.column_stack([points, points, labels + 12 * (synset == "0300")])
                )
            else:
                np.savetxt(root / synset / f"points/{name}.pts", points, newline="\r\n")
                np.savetxt(root / synset / f"points_label/{name}.seg", labels + 1, "%d")
        read.append(read_specimens(root, recipe_for("labelling"), print))
    assert read[0].names == ["Air plane 0", "Air plane 1", "Chair 12", "Chair 13"]
    assert [(each.category, each.name) for each in read[0].tested] == [("Air plane", "s1"), ("Chair", "s0")]
    for first, second in zip(read[0].taught, read[1].taught, strict=True):
        assert np.array_equal(first.points, second.points)
        assert np.array_equal(first.labels, second.labels)
    with pytest.raises(PcnError, match="no normals"):
        read_specimens(tmp_path / "plain", recipe_for("labelling", attributes=3), print)
    (tmp_path / "plain/0269/points_label/s1.seg").write_text("1\n2\n")
    with pytest.raises(PcnError, match=r"s1\.pts: each point needs one label"):
        read_specimens(tmp_path / "plain", recipe_for("labelling"), print)


def test_five_folds_test_each_shape_once_and_keep_its_scans_together(pairs):
    folds = [read_specimens(pairs, recipe_for("classification", fold=fold, scans=True), print) for fold in range(1, 6)]
    tested = [{each.name for each in fold.tested} for fold in folds]
    assert sum(map(len, tested)) == len(set.union(*tested)) == 20
    assert all(not names & {each.name for each in fold.taught} for names, fold in zip(tested, folds, strict=True))


def test_streets_give_clusters_to_classify(tmp_path):
    assert run_cli("data", "--streets", 2, "-o", tmp_path / "streets").returncode == 0
    taught, tested, names = read_specimens(tmp_path / "streets", recipe_for("classification"), print)
    assert {"car", "declined"} <= set(names)
    assert min(len(taught), len(tested)) > 50
    assert all(np.linalg.norm(each.points, axis=1).max() == pytest.approx(1) for each in taught)


def test_a_folder_that_does_not_fit_the_task_is_refused(pairs, tmp_path):
    for task, data, cause in (
        ("labelling", pairs, "no labelled"),
        ("labelling", tmp_path, "no labelled"),
        ("classification", tmp_path, "no mesh"),
    ):
        with pytest.raises(PcnError, match=cause):
            read_specimens(data, recipe_for(task), print)


def test_the_measures_are_those_worked_out_by_hand():
    model = RecognitionModel("labelling", RecognitionConfig(network=NETWORK, names=["a", "b", "c"]))
    model.head.load_state_dict({"weight": 0 * model.head.weight, "bias": torch.tensor([1.0, 0, 0])})
    points = np.random.default_rng(0).random((4, 3))
    tested = [Specimen("x", "", True, points, np.array(labels)) for labels in ([0, 0, 0, 1], [0, 0, 0, 0])]
    expected = {"overall_accuracy": 7 / 8, "mean_class_accuracy": 0.5, "mean_iou": (0.75 / 2 + 1) / 2}
    assert score_specimens(model, tested, "none")["all scans"] == pytest.approx(expected)
