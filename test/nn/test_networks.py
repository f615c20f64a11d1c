import numpy as np
import pytest
import torch
import yaml
from scipy.spatial import cKDTree
from support.common import ROOT, seen_object
from support.shapes import DEVICES, NETWORKS, ROAD_MODELS, tiny

from pcn_ros import Completer, PcnError
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.ops.graph import interpolate
from pcn_ros.nn.ops.routing import route
from pcn_ros.training.recipe import NetworkRecipe, load_recipe


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize("name", NETWORKS)
def test_a_network_ignores_order_and_batch_and_every_parameter_learns(name, device, tmp_path):
    torch.manual_seed(0)
    network, points = CompletionNetwork(tiny(name, tmp_path).network).to(device), torch.rand(3, 64, 3).to(device) - 0.5
    outputs = network(points)
    assert [each.shape for each in outputs] == [(3, count, 3) for count in network.plan.counts]
    alone = network(points[1:2, torch.randperm(64)])
    assert torch.allclose(alone[-1][0], outputs[-1][1], atol=1e-3)
    assert not torch.allclose(outputs[-1][0], outputs[-1][1], atol=1e-3)
    sum(each.square().sum() for each in outputs).backward()
    assert [key for key, value in network.named_parameters() if value.grad is None or not value.grad.any()] == []
    assert network(points, count=1000)[-1].shape == (3, 1000, 3) or network.plan.outputs == ["coarse"]


@pytest.mark.parametrize(
    ("name", "counts"),
    [("pcn", [1024, 16384]), ("anchor_pcn", [1024, 16384]), ("edgeconv_pcn", [1024, 4096, 16384])],
)
def test_full_size_recipes_give_the_thesis_s_point_counts(name, counts):
    with torch.no_grad():
        outputs = CompletionNetwork(load_recipe(name).network)(torch.rand(1, 2048, 3) - 0.5)
    assert [each.shape[1] for each in outputs] == counts


def test_many_objects_go_through_a_road_model_in_parts_and_keep_their_order():
    clusters = [seen_object(label)[0] for label in ("car", "pedestrian", "van")] * 3
    completer = Completer("pcn", "cpu", points=16384)
    assert np.allclose(completer.complete(clusters)[7].points, completer.complete(clusters[1:2])[0].points, atol=1e-3)


def test_routing_follows_the_published_procedure():
    votes = np.random.default_rng(0).normal(size=(4, 7, 5))
    logits = np.zeros((4, 7))
    for _ in range(3):
        coupling = np.exp(logits) / np.exp(logits).sum(axis=0)
        sums = np.einsum("ji,jid->jd", coupling, votes)
        squared = (sums**2).sum(axis=1, keepdims=True)
        capsules = squared / (1 + squared) * sums / np.sqrt(squared)
        logits += np.einsum("jid,jd->ji", votes, capsules)
    assert np.allclose(route(torch.from_numpy(votes)[None])[0], capsules)


def test_interpolation_weighs_three_neighbours_by_inverse_distance():
    torch.manual_seed(0)
    features, known, wanted = torch.randn(2, 30, 5), torch.randn(2, 30, 3), torch.randn(2, 50, 3)
    gaps, rows = cKDTree(known[1]).query(wanted[1], 3)
    expected = (features[1].numpy()[rows] / gaps[..., None]).sum(axis=1) / (1 / gaps).sum(axis=1, keepdims=True)
    assert np.allclose(interpolate(features, known, wanted)[1], expected, atol=1e-4)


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
def test_a_wrong_recipe_is_refused_by_name(text, cause, tmp_path):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(PcnError, match=rf"mine\.yaml.*{cause}"):
        load_recipe(str(tmp_path / "mine.yaml"))


@pytest.mark.parametrize("name", ROAD_MODELS)
def test_a_shipped_road_model_came_from_its_recipe_and_completes_a_car_at_any_count(name, completer):
    folder = ROOT / "models" / name
    assert NetworkRecipe(**yaml.safe_load((folder / "run.yaml").read_text())["recipe"]) == load_recipe(name, "road")
    assert sum(path.stat().st_size for path in folder.iterdir()) < 15e6
    clusters = [seen_object()[0], seen_object("pedestrian")[0]]
    usual = Completer(device="cpu", points=16384).complete(clusters)
    for count in (256, 3001, 16384):
        for ours, theirs in zip(Completer(name, "cpu", count).complete(clusters), usual, strict=True):
            assert (ours.label, len(np.unique(ours.points, axis=0))) == (theirs.label, count)
            assert np.array_equal(ours.box, theirs.box)
            assert cKDTree(theirs.points).query(ours.points)[0].mean() < 0.08
