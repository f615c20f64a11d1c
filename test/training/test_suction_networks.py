import numpy as np
import pytest
import torch
import yaml
from hypothesis import given
from hypothesis import strategies as st
from support.common import ROOT, run_cli
from support.parts import PLATE, analysed, arrays, block, good_area, rod

from pcn_ros import PcnError, SuctionAnalyzer
from pcn_ros.io.labels import FaceLabels
from pcn_ros.nn.ops.convolution import EdgeConv
from pcn_ros.nn.ops.graph import gather, nearest
from pcn_ros.nn.suction.faces import ARCHITECTURES
from pcn_ros.nn.suction.model import SuctionConfig, SuctionModel
from pcn_ros.suction.annotation import Annotation, starting_labels
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.surface import Surface
from pcn_ros.training.recipe import SuctionRecipe, is_same_recipe, load_recipe
from pcn_ros.training.run import train

UP = np.array([0, 0, 1])


def patchwork_of(solid, config):
    surface = Surface.of(*arrays(solid), 5)
    return Patchwork.of(surface, lattice(surface), config)


@given(st.integers(0, 1000), st.integers(2, 300), st.integers(1, 40))
def test_nearest_agrees_with_brute_force(seed, size, channels):
    points = torch.randn(3, size, channels, generator=torch.Generator().manual_seed(seed))
    count = min(size, 9)
    found = (gather(points, nearest(points, points, count)) - points[:, :, None]).square().sum(-1)
    exact = (points[:, None] - points[:, :, None]).square().sum(-1).topk(count, largest=False).values
    assert torch.allclose(found.sort().values, exact, rtol=1e-3, atol=1e-4)


@pytest.mark.parametrize("training", [True, False])
def test_edgeconv_is_the_maximum_of_a_layer_on_each_edge(training):
    torch.manual_seed(0)
    layer, points = EdgeConv(5, 8).requires_grad_(training), torch.randn(2, 40, 5)
    graph = nearest(points, points, 6)
    edges = layer.own(points)[:, :, None] + layer.offset(gather(points, graph) - points[:, :, None])
    assert torch.allclose(layer(points, graph), edges.relu().amax(2), atol=1e-5)


@pytest.mark.parametrize("solid", [block(4, 4, 4), PLATE, rod(30, 200)])
def test_every_face_is_in_the_core_of_a_patch(solid):
    patchwork = patchwork_of(solid, SuctionConfig())
    assert set(patchwork.members[patchwork.depths > 0]) == set(range(len(patchwork.faces)))


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_patch_s_result_does_not_depend_on_its_batch_and_every_weight_learns(name):
    model = SuctionModel.load(name).requires_grad_(True)
    patchwork = patchwork_of(PLATE, model.config)
    together = model(patchwork.patches(slice(0, 5)))
    assert (together[2] - model(patchwork.patches(slice(2, 3)))[0]).abs().median() < 1e-3
    together.sum().backward()
    assert [key for key, value in model.named_parameters() if value.grad is None or not value.grad.any()] == ["facing"]


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.parametrize("cup", [2, 10, 100])
def test_each_shipped_network_finds_a_plate_s_good_area_at_any_cup_size(name, cup):
    plate = (block(120, 80, 5) - rod(20, 10)).scale((cup / 10,) * 3)
    network, seal = (analysed(plate, method, model=name, cup_diameter=cup / 1000) for method in ("network", "seal"))
    assert good_area(network) == pytest.approx(good_area(seal), rel=0.08)
    assert len(network.grasps) == 50


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_shipped_model_is_what_its_recipe_gives(name):
    recipe = load_recipe(name)
    assert is_same_recipe(yaml.safe_load((ROOT / "models" / name / "run.yaml").read_text())["recipe"], recipe)
    assert SuctionModel.load(name).config == SuctionConfig(**recipe.model)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_cuda_agrees_with_the_cpu(name):
    on_gpu, on_cpu = (analysed(PLATE, "network", model=name, device=device) for device in ("cuda", "cpu"))
    assert good_area(on_gpu) == pytest.approx(good_area(on_cpu), rel=0.02)


def test_fine_tuning_learns_a_rule_that_geometry_does_not_give(tmp_path):
    """The rule: a part's top face is on show, so no cup may touch it."""
    analyzer, rng = SuctionAnalyzer(method="seal"), np.random.default_rng(0)
    for number in range(4):
        vertices, faces = arrays(block(*rng.uniform((50, 40, 15), (90, 70, 30))) - rod(8, 50, (12, 9, 0)))
        path = tmp_path / f"labels/{number}.labels.npz"
        starting_labels(analyzer.analyze_mesh(vertices, faces, "mm"), analyzer, "block").save(path)
        annotation = Annotation(path)
        annotation.mark(annotation.region(annotation.pick(UP, -UP)[0], 0.3), False)
    done = run_cli("train", "finetune", "--data", tmp_path / "labels", "-o", tmp_path / "mine")
    assert done.returncode == 0, done.stderr

    unseen = rod(70, 25) + block(100, 30, 25)
    before, after = (analysed(unseen, "verified", model=model) for model in ("dgcnn_center", tmp_path / "mine"))
    assert good_area(after, UP) < 0.01 * good_area(before, UP)
    assert good_area(after, -UP) > 0.9 * good_area(before, -UP)
    assert after.grasps and all(grasp.approach @ UP > -0.5 for grasp in after.grasps)


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts") / "set"
    assert run_cli("data", "--parts", 6, "--seed", 1, "-o", folder).returncode == 0
    return folder


def test_parts_follow_from_the_seed_alone(parts, tmp_path):
    run_cli("data", "--parts", 3, "--seed", 1, "--workers", 1, "-o", tmp_path / "again")
    for path in (tmp_path / "again").iterdir():
        again, first = FaceLabels.load(path), FaceLabels.load(parts / path.name)
        assert np.array_equal(again.good, first.good) and again.computed_by == "the seal model"
    assert len(list((tmp_path / "again").iterdir())) == 3


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_training_lowers_the_loss_and_resumes_exactly(parts, tmp_path, name):
    faces = {"steps": 80, "batch": 8, "learning_rate": 0.02}
    recipe = SuctionRecipe(checkpoint_every=30, model={"architecture": name, "width": 16, "patch": 64}, faces=faces)
    losses = []
    train(recipe, parts, tmp_path / "whole", "cpu", False, lambda *told: losses.extend(filter(None, told[3:])))
    assert np.mean(losses[-10:]) < 0.85 * np.mean(losses[:5])

    def kill(part, step, steps, loss):
        if step == 40:
            raise PcnError("killed")

    with pytest.raises(PcnError, match="killed"):
        train(recipe, parts, tmp_path / "cut", "cpu", False, kill)
    train(recipe, parts, tmp_path / "cut", "cpu", True, lambda *_: None)
    assert len({(tmp_path / run / "weights.safetensors").read_bytes() for run in ("whole", "cut")}) == 1


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("task: suction\nmodel: {widht: 8}", "did you mean 'width'"),
        ("task: sucking", "task 'sucking' is unknown"),
        ("task: suction\nstart_from: meshnet\nmodel: {width: 8}", "cannot change its architecture or width"),
        ("task: suction\nstart_from: default", "not for suction"),
        ("task: suction", "no label files"),
    ],
)
def test_a_wrong_recipe_or_folder_is_refused_before_any_work(tmp_path, text, cause):
    (tmp_path / "mine.yaml").write_text(text)
    with pytest.raises(PcnError, match=cause):
        train(load_recipe(str(tmp_path / "mine.yaml")), tmp_path, tmp_path / "run", "cpu", False, print)
    assert not (tmp_path / "run").exists()
