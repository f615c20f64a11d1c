"""Simulated streets, and the road models that train on them."""

import numpy as np
import pytest
import torch
import trimesh
import yaml
from support.common import run_cli, seen_object
from support.drives import simulate_scan
from support.shapes import tiny_recipe
from support.training import loss_ratio, train_for_losses, train_for_metrics, weights_of

from pcn_ros import Completer, PcnError, Pipeline, Segmenter
from pcn_ros.classes import CLASSES
from pcn_ros.io.labelled_scans import NO_SURFACE
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.simulate.vehicles import vehicle
from pcn_ros.training.data.clusters import load_clusters
from pcn_ros.training.data.dataset import StreetDataset, read_scans
from pcn_ros.training.data.mesh_folder import read_road_users
from pcn_ros.training.jobs.completion import CompletionJob
from pcn_ros.training.recipe import CompletionRecipe, SegmentationRecipe, load_recipe

SMALL_RECIPE = {
    "checkpoint_every": 20,
    "model": {"pose": {"first_width": 16, "width": 32, "code": 32}, "shape": {"width": 16, "code": 32}},
    "pose": {"steps": 120, "batch": 32, "learning_rate": 0.01},
    "shape": {"steps": 60, "batch": 8},
}


@pytest.fixture(scope="module")
def meshes(tmp_path_factory):
    """One usable mesh, and four that are each left out for a different reason."""
    folder = tmp_path_factory.mktemp("meshes")
    solid = vehicle("car", np.random.default_rng(0)).solid
    scales = {"car/mine.stl": 1, "car/theirs.ply": 1, "car/millimetres.obj": 1000, "boat/a.ply": 1}
    for name, scale in scales.items():
        (folder / name).parent.mkdir(exist_ok=True)
        trimesh.Trimesh(solid.vertices * scale, solid.faces).export(folder / name)
    (folder / "car/broken.ply").write_text("ply")
    (folder / "index.csv").write_bytes(b"\xef\xbb\xbfFile, Licence\r\ncar/theirs.ply, research-only\r\n")
    return folder


@pytest.fixture(scope="module")
def streets(tmp_path_factory, meshes):
    folder = tmp_path_factory.mktemp("data") / "set"
    assert run_cli("data", "-o", folder, "--streets", 8, "--seed", 3, "--meshes", meshes).returncode == 0
    return folder


def complete_a_car(completer):
    """The result for one simulated car, and the error of its centre in metres."""
    points, true_box = seen_object()
    (car,) = completer.complete([points])
    return car, np.linalg.norm(car.box[:3] - true_box[:3])


def test_only_usable_openly_licensed_meshes_are_read_and_the_rest_are_reported(meshes):
    warnings = []
    assert list(read_road_users(meshes, warnings.append)) == ["car/mine.stl"]
    for cause in ("research-only", "'boat'", "broken.ply", "in metres"):
        assert sum(cause in warning for warning in warnings) == 1


def test_streets_depend_only_on_the_seed(streets, meshes, tmp_path):
    run_cli("data", "-o", tmp_path / "3", "--streets", 8, "--seed", 3, "--meshes", meshes, "--workers", 1)
    run_cli("data", "-o", tmp_path / "4", "--streets", 2, "--seed", 4, "--meshes", meshes, "--workers", 1)
    original, same_seed, other_seed = (
        np.load(folder / "shard-00001.npz") for folder in (streets, tmp_path / "3", tmp_path / "4")
    )
    assert all(np.array_equal(original[name], same_seed[name]) for name in original)
    assert not np.array_equal(original["points"][:100], other_seed["points"][:100])
    assert {"car", "pedestrian"} <= {CLASSES[class_id] for class_id in original["class_ids"]}


def test_given_scans_become_backgrounds_and_lend_their_objects_to_the_simulated_ones(tmp_path):
    scan = simulate_scan([("car", 10, 4, 0.5), ("pedestrian", 7, -3, 0)])
    (tmp_path / "mine/drive").mkdir(parents=True)
    np.savez(tmp_path / "mine/drive/0.npz", points=scan.points, box=scan.boxes, label=["car", "pedestrian"])
    result = run_cli("data", "-o", tmp_path / "set", "--streets", 4, "--scans", tmp_path / "mine", "--workers", 1)
    assert "10 labelled scans" in result.stdout
    dataset = StreetDataset(tmp_path / "set")
    assert dataset.index["scans"] == {"drive": 1}
    *simulated, mixed = read_scans(dataset.training_shards)
    assert any((scan.surface_ids == NO_SURFACE).any() for scan in simulated)
    assert (mixed.surface_ids[:2] == NO_SURFACE).all()
    assert (mixed.surface_ids != NO_SURFACE).any()


def test_a_data_set_of_format_1_trains_the_pose_and_shape_networks_only(streets, tmp_path):
    clusters, _ = load_clusters(StreetDataset(streets), "none")
    names = ("points", "counts", "class_ids", "boxes", "surface_ids", "surfaces")
    (tmp_path / "old").mkdir()
    for shard in range(2):
        np.savez(tmp_path / f"old/shard-0000{shard}.npz", **{name: getattr(clusters, name) for name in names})
    (tmp_path / "old/dataset.yaml").write_text("format: 1\nshards: 2\n")
    short = {"pose": {"steps": 3, "batch": 8}, "shape": {"steps": 3, "batch": 8}}
    assert set(train_for_losses(CompletionRecipe(**SMALL_RECIPE | short), tmp_path / "old", tmp_path / "a")) == {*short}
    for recipe in (SegmentationRecipe(), CompletionRecipe(model={"surroundings": {}})):
        with pytest.raises(PcnError, match="needs whole scans"):
            train_for_metrics(recipe, tmp_path / "old", tmp_path / "b")


def test_a_segmenter_trains_resumes_to_the_same_weights_and_loads(streets, tmp_path, scans):
    recipe = SegmentationRecipe(
        checkpoint_every=20, model={"widths": [16] * 5, "depths": [1] * 5}, pillars={"steps": 70, "batch": 1}
    )
    losses = train_for_losses(recipe, streets, tmp_path / "whole")
    assert loss_ratio(losses["pillars"], first=15, last=15) < 0.85
    with pytest.raises(InterruptedError):
        train_for_losses(recipe, streets, tmp_path / "resumed", interrupt_at=("pillars", 45))
    train_for_losses(recipe, streets, tmp_path / "resumed")
    assert weights_of(tmp_path / "resumed") == weights_of(tmp_path / "whole")
    assert Segmenter(model=tmp_path / "whole").step(scans[0])["segmenter_objectness"].std() > 0.01


def test_the_surroundings_network_trains_after_the_others_and_the_pipeline_uses_it(streets, tmp_path):
    model = SMALL_RECIPE["model"] | {"surroundings": {"width": 32, "depth": 1}}
    stages = {"shape": {"steps": 2, "batch": 8}, "surroundings": {"steps": 200, "batch": 32}}
    losses = train_for_losses(CompletionRecipe(**SMALL_RECIPE | stages | {"model": model}), streets, tmp_path / "run")
    assert loss_ratio(losses["surroundings"], first=10, last=10) < 0.8
    assert Pipeline(model=tmp_path / "run").completer.surroundings_network.config.width == 32


def test_the_command_trains_a_model_that_loads_and_never_overwrites_it(streets, tmp_path):
    (tmp_path / "small.yaml").write_text(yaml.safe_dump(SMALL_RECIPE))
    command = ("train", tmp_path / "small.yaml", "--data", streets, "-o", tmp_path / "run", "--device", "cpu")
    result = run_cli(*command)
    assert result.returncode == 0
    assert result.stderr == ""
    _, centre_error = complete_a_car(Completer(tmp_path / "run"))
    assert centre_error < 1.5
    assert "exists" in run_cli(*command, "--resume").stderr


def test_losses_fall_and_a_resumed_run_ends_with_the_same_weights(streets, tmp_path):
    recipe = CompletionRecipe(**SMALL_RECIPE)
    losses = train_for_losses(recipe, streets, tmp_path / "uninterrupted")
    assert loss_ratio(losses["pose"], first=15, last=15) < 0.9
    assert loss_ratio(losses["shape"], first=15, last=15) < 0.9

    for interrupt_at in (("pose", 50), ("shape", 30)):
        with pytest.raises(InterruptedError):
            train_for_losses(recipe, streets, tmp_path / "resumed", interrupt_at=interrupt_at)
    with pytest.raises(PcnError, match="another recipe"):
        train_for_losses(CompletionRecipe(**SMALL_RECIPE, seed=9), streets, tmp_path / "resumed")
    train_for_losses(recipe, streets, tmp_path / "resumed")
    assert weights_of(tmp_path / "resumed") == weights_of(tmp_path / "uninterrupted")


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
def test_a_model_trained_on_cuda_in_mixed_precision_runs_on_the_cpu(streets, tmp_path):
    train_for_metrics(CompletionRecipe(**SMALL_RECIPE, precision="bf16-mixed"), streets, tmp_path / "run", "cuda")
    car, centre_error = complete_a_car(Completer(tmp_path / "run", "cpu"))
    assert car.completed
    assert centre_error < 1.5


def test_a_thesis_network_trained_on_streets_gives_the_default_model_s_boxes(streets, tmp_path, completer):
    losses = train_for_losses(tiny_recipe("ms_pcn", tmp_path, shape={"steps": 60}), streets, tmp_path / "run")
    assert loss_ratio(losses["shape"], first=10, last=10) < 0.8
    car, _ = complete_a_car(Completer(tmp_path / "run", "cpu"))
    default_car, _ = complete_a_car(completer)
    assert car.label == "car"
    assert car.points.shape == (2048, 3)
    assert np.array_equal(car.box, default_car.box)
    assert yaml.safe_load((tmp_path / "run/config.yaml").read_text())["pose_from"] == "default"


def test_a_recipe_that_cannot_train_on_streets_is_refused_before_any_work(streets, tmp_path):
    with pytest.raises(PcnError, match="holds streets"):
        train_for_metrics(tiny_recipe("pretrained_classes", tmp_path), streets, tmp_path / "run")
    with pytest.raises(PcnError, match="task 'suction'"):
        train_for_metrics(tiny_recipe("pcn", tmp_path, pose_from="meshnet"), streets, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_folder_without_streets_is_refused_before_any_work(tmp_path):
    with pytest.raises(PcnError, match="not a data set"):
        train_for_metrics(CompletionRecipe(), tmp_path, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_a_run_can_start_from_a_model_of_the_same_sizes(streets):
    job = CompletionJob(load_recipe("default", "refine"), streets)
    assert torch.equal(job.model.pose.head.weight, CompletionModel.load("default").pose.head.weight)
    with pytest.raises(PcnError, match="pose settings of 'default' differ"):
        CompletionJob(CompletionRecipe.checked(start_from="default", model={"pose": {"width": 16}}), streets)
