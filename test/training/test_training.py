import numpy as np
import pytest
import torch
import trimesh
import yaml
from support.common import ROOT, run_cli, seen_object
from support.shapes import tiny

from pcn_ros import Completer, PcnError
from pcn_ros.nn.road.cluster_encoder import pool
from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.training.data.dataset import load_split
from pcn_ros.training.data.mesh_folder import read_shapes
from pcn_ros.training.recipe import Recipe, load_recipe
from pcn_ros.training.run import train

SMALL = {
    "checkpoint_every": 20,
    "model": {"pose": {"first_width": 16, "width": 32, "code": 32}, "shape": {"width": 16, "code": 32}},
    "pose": {"steps": 120, "batch": 32, "learning_rate": 0.01},
    "shape": {"steps": 60, "batch": 8},
}


@pytest.fixture(scope="module")
def meshes(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meshes")
    solid = vehicle("car", np.random.default_rng(0)).solid
    for name, scale in {"car/mine.stl": 1, "car/theirs.ply": 1, "car/millimetres.obj": 1000, "boat/a.ply": 1}.items():
        (folder / name).parent.mkdir(exist_ok=True)
        trimesh.Trimesh(solid.vertices * scale, solid.faces).export(folder / name)
    (folder / "car/broken.ply").write_text("ply")
    (folder / "index.csv").write_bytes(b"\xef\xbb\xbfFile, Licence\r\ncar/theirs.ply, research-only\r\n")
    return folder


@pytest.fixture(scope="module")
def data(tmp_path_factory, meshes):
    folder = tmp_path_factory.mktemp("data") / "set"
    assert run_cli("data", "-o", folder, "--streets", 8, "--seed", 3, "--meshes", meshes).returncode == 0
    return folder


def test_only_usable_open_meshes_are_taken_and_the_rest_reported(meshes):
    reports = []
    assert list(read_shapes(meshes, reports.append)) == ["car/mine.stl"]
    for cause in ("research-only", "'boat'", "broken.ply", "in metres"):
        assert sum(cause in report for report in reports) == 1


def test_data_follows_from_the_seed_alone(data, meshes, tmp_path):
    for seed in (3, 4):
        run_cli("data", "-o", tmp_path / str(seed), "--streets", 8, "--seed", seed, "--meshes", meshes, "--workers", 1)
    first, same, other = (load_split(folder)[0] for folder in (data, tmp_path / "3", tmp_path / "4"))
    assert np.array_equal(first.points, same.points)
    assert np.array_equal(first.surfaces, same.surfaces)
    assert not np.array_equal(first.points, other.points)
    assert {0, 1, 5} <= set(first.class_ids)


def test_the_command_trains_a_model_that_loads_and_never_overwrites_it(data, tmp_path):
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(SMALL))
    command = ("train", tmp_path / "small.yaml", "--data", data, "-o", tmp_path / "run", "--device", "cpu")
    done = run_cli(*command)
    assert (done.returncode, done.stderr) == (0, "")
    (car,) = Completer(tmp_path / "run").complete([seen_object()[0]])
    assert np.linalg.norm(car.box[:3] - seen_object()[1][:3]) < 1.5
    assert "exists" in run_cli(*command, "--resume").stderr


def test_losses_fall_and_a_resumed_run_ends_with_the_same_weights(data, tmp_path):
    recipe, losses = Recipe(**SMALL), {"pose": [], "shape": []}
    train(recipe, data, tmp_path / "whole", "cpu", False, lambda part, step, steps, loss: losses[part].append(loss))
    for history in losses.values():
        assert np.mean(history[-15:]) < 0.9 * np.mean(history[:15])

    def cut_at(*moment):
        def progress(part, step, steps, loss):
            if (part, step) == moment:
                raise InterruptedError

        return progress

    for moment in (("pose", 50), ("shape", 30)):
        with pytest.raises(InterruptedError):
            train(recipe, data, tmp_path / "cut", "cpu", True, cut_at(*moment))
    with pytest.raises(PcnError, match="another recipe"):
        train(Recipe(**SMALL, seed=9), data, tmp_path / "cut", "cpu", True, cut_at())
    train(recipe, data, tmp_path / "cut", "cpu", True, cut_at())
    assert (tmp_path / "cut/weights.safetensors").read_bytes() == (tmp_path / "whole/weights.safetensors").read_bytes()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_model_trained_on_cuda_in_mixed_precision_runs_on_the_cpu(data, tmp_path):
    train(Recipe(**SMALL, precision="bf16-mixed"), data, tmp_path / "run", "cuda", False, lambda *_: None)
    (car,) = Completer(tmp_path / "run", "cpu").complete([seen_object()[0]])
    assert (car.completed, np.linalg.norm(car.box[:3] - seen_object()[1][:3]) < 1.5) == (True, True)


def test_a_thesis_network_trained_on_streets_is_a_road_model_with_the_default_s_boxes(data, tmp_path, completer):
    recipe, losses = tiny("ms_pcn", tmp_path, shape={"steps": 60}), []
    train(recipe, data, tmp_path / "run", "cpu", False, lambda *heard: losses.append(heard[3]))
    assert np.mean(losses[-10:]) < 0.8 * np.mean(losses[:10])
    ours, usual = (each.complete([seen_object()[0]])[0] for each in (Completer(tmp_path / "run", "cpu"), completer))
    assert (ours.label, ours.points.shape) == ("car", (2048, 3))
    assert np.array_equal(ours.box, usual.box)
    with pytest.raises(PcnError, match="holds streets"):
        train(tiny("pretrained_classes", tmp_path), data, tmp_path / "other", "cpu", False, print)
    with pytest.raises(PcnError, match="task 'suction'"):
        train(tiny("pcn", tmp_path, pose_from="meshnet"), data, tmp_path / "other", "cpu", False, print)
    assert not (tmp_path / "other").exists()


def test_a_misspelt_key_and_a_wrong_folder_are_refused_before_any_work(tmp_path):
    (tmp_path / "bad.yaml").write_text("pose: {stepz: 3}")
    with pytest.raises(PcnError, match=r"bad\.yaml.*pose\.stepz"):
        load_recipe(str(tmp_path / "bad.yaml"))
    with pytest.raises(PcnError, match="not a data set"):
        train(Recipe(), tmp_path, tmp_path / "run", "cpu", False, print)
    assert not (tmp_path / "run").exists()


def test_the_shipped_model_came_from_the_shipped_recipe():
    run = yaml.safe_load((ROOT / "models/default/run.yaml").read_text())
    config = yaml.safe_load((ROOT / "models/default/config.yaml").read_text())
    assert Recipe(**run["recipe"]) == load_recipe("default")
    assert run["recipe"]["model"].items() <= config.items()


def test_pooling_has_the_values_and_gradients_of_a_plain_maximum():
    torch.manual_seed(0)
    features, weights = torch.randn(5, 16, 8, requires_grad=True), torch.randn(2, 8)
    ours = pool(features.split(2), torch.tensor([0, 0, 1, 1, 1]), 2)
    plain = torch.stack([features[:2].amax((0, 1)), features[2:].amax((0, 1))])
    assert torch.equal(ours, plain)
    assert torch.equal(*(torch.autograd.grad((each * weights).sum(), features)[0] for each in (ours, plain)))
