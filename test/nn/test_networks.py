import numpy as np
import pytest
import torch
import yaml
from scipy.spatial import cKDTree
from support.common import ROOT, seen_object
from support.shapes import DEVICES, NETWORKS, ROAD_MODELS, parameters_without_gradient, tiny_recipe

from pcn_ros import Completer, PcnError
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.training.recipe import NetworkRecipe, load_recipe


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_ignores_point_order_and_batch_and_every_parameter_learns(name, device, tmp_path):
    torch.manual_seed(0)
    config = tiny_recipe(name, tmp_path).network
    network = CompletionNetwork(config).to(device)
    points = torch.rand(3, 64, 3).to(device) - 0.5
    outputs = network(points)
    assert [cloud.shape for cloud in outputs] == [(3, count, 3) for count in config.counts]

    finest = outputs[-1]
    shuffled_and_alone = network(points[1:2, torch.randperm(64)])[-1]
    assert torch.allclose(shuffled_and_alone[0], finest[1], atol=1e-3)
    assert not torch.allclose(finest[0], finest[1], atol=1e-3)

    sum(cloud.square().sum() for cloud in outputs).backward()
    assert parameters_without_gradient(network) == []
    assert network(points, count=1000)[-1].shape == (3, 1000, 3)


@pytest.mark.parametrize(
    ("name", "counts"),
    [("pcn", [1024, 16384]), ("anchor_pcn", [1024, 16384]), ("edgeconv_pcn", [1024, 4096, 16384])],
)
def test_full_size_recipes_give_the_thesis_s_point_counts(name, counts):
    network = CompletionNetwork(load_recipe(name).network)
    with torch.no_grad():
        outputs = network(torch.rand(1, 2048, 3) - 0.5)
    assert [cloud.shape[1] for cloud in outputs] == counts


def test_many_objects_go_through_a_road_model_in_chunks_and_keep_their_order():
    clusters = [seen_object(label)[0] for label in ("car", "pedestrian", "van")] * 3
    completer = Completer("pcn", "cpu", points=16384)
    in_second_chunk = completer.complete(clusters)[7]
    (alone,) = completer.complete([clusters[7]])
    # Rounding can move a point into the next cell of the surface fit.
    assert np.isclose(in_second_chunk.points, alone.points, atol=1e-3).mean() > 0.995


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("network: {encodr: pcn}", r"network\.encodr.*did you mean 'encoder'"),
        ("network: {encoder: pointnett}", "pointnett.*pointnet, pointnet2, dgcnn"),
        ("netwrk: {encoder: pcn}", "did you mean 'network'"),
        ("network: {decoder: plane}", r"can be \[fine\]"),
        ("network: {points: 2048}", "four times coarse_points"),
        ("network: {decoder: anchors}\nstaged: true", "staged needs"),
        ("model: {shape: {encoder: pcn}}", "under the key `network`"),
    ],
)
def test_a_wrong_recipe_is_refused_with_its_file_name_and_the_cause(text, cause, tmp_path):
    path = tmp_path / "mine.yaml"
    path.write_text(text)
    with pytest.raises(PcnError, match=rf"mine\.yaml.*{cause}"):
        load_recipe(str(path))


@pytest.mark.parametrize("name", ROAD_MODELS)
def test_a_shipped_road_model_is_small_and_came_from_its_recipe(name):
    folder = ROOT / "models" / name
    run = yaml.safe_load((folder / "run.yaml").read_text())
    assert NetworkRecipe(**run["recipe"]) == load_recipe(name, "road")
    assert sum(path.stat().st_size for path in folder.iterdir()) < 15e6


@pytest.mark.parametrize("name", ROAD_MODELS)
def test_a_shipped_road_model_agrees_with_the_default_one_at_any_point_count(name):
    clusters = [seen_object()[0], seen_object("pedestrian")[0]]
    references = Completer(device="cpu", points=16384).complete(clusters)
    for count in (256, 3001, 16384):
        completions = Completer(name, "cpu", count).complete(clusters)
        for completion, reference in zip(completions, references, strict=True):
            assert completion.label == reference.label
            assert np.array_equal(completion.box, reference.box)
            assert len(np.unique(completion.points, axis=0)) == count
            distances, _ = cKDTree(reference.points).query(completion.points)
            assert distances.mean() < 0.08
