import numpy as np
import pytest
import trimesh
from support.common import run_cli
from support.parts import analysed, arrays, block, good_area, rod
from support.training import loss_ratio, train_for_losses, train_for_metrics, weights_of

from pcn_ros import PcnError, SuctionAnalyzer
from pcn_ros.io.labels import FaceLabels
from pcn_ros.nn import ENCODERS
from pcn_ros.nn.suction.faces import ARCHITECTURES
from pcn_ros.suction.annotation import LabelEditor, initial_labels
from pcn_ros.training.data.classification import read_classification_data
from pcn_ros.training.recipe import RecognitionRecipe, SuctionRecipe, load_recipe

UP = np.array([0, 0, 1])


@pytest.fixture(scope="module")
def parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parts") / "set"
    assert run_cli("data", "--parts", 6, "--seed", 1, "-o", folder).returncode == 0
    return folder


@pytest.fixture(scope="module")
def three_parts(tmp_path_factory):
    folder = tmp_path_factory.mktemp("three parts") / "set"
    assert run_cli("data", "--parts", 3, "-o", folder).returncode == 0
    return folder


def assert_resumes_exactly(recipe, data, uninterrupted, interrupt_at):
    resumed = uninterrupted.with_name("resumed")
    with pytest.raises(InterruptedError):
        train_for_losses(recipe, data, resumed, interrupt_at=interrupt_at)
    train_for_losses(recipe, data, resumed)
    assert weights_of(resumed) == weights_of(uninterrupted)


def test_parts_depend_only_on_the_seed(parts, tmp_path):
    run_cli("data", "--parts", 3, "--seed", 1, "--workers", 1, "-o", tmp_path / "again")
    paths = list((tmp_path / "again").iterdir())
    assert len(paths) == 3
    for path in paths:
        labels = FaceLabels.load(path)
        assert np.array_equal(labels.good, FaceLabels.load(parts / path.name).good)
        assert labels.computed_by == "the seal model"


def test_label_files_are_also_data_for_a_labelling_model(three_parts):
    dataset = read_classification_data(three_parts, RecognitionRecipe(task="labelling"), print)
    assert dataset.names == ["bad", "good"]


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_training_lowers_the_loss_and_resumes_exactly(parts, tmp_path, name):
    recipe = SuctionRecipe(
        checkpoint_every=30,
        model={"architecture": name, "width": 16, "patch": 64},
        faces={"steps": 80, "batch": 8, "learning_rate": 0.02},
    )
    losses = train_for_losses(recipe, parts, tmp_path / "run")
    assert loss_ratio(losses["faces"], first=5, last=10) < 0.85
    assert_resumes_exactly(recipe, parts, tmp_path / "run", interrupt_at=("faces", 40))


def test_the_pretext_lowers_its_loss_and_resumes_exactly(three_parts, tmp_path):
    recipe = SuctionRecipe(faces={"steps": 120, "batch": 2}, pretext_steps=0.75, share=0.5, checkpoint_every=10)
    losses = train_for_losses(recipe, three_parts, tmp_path / "run")
    assert loss_ratio(losses["pretext"], first=20, last=20) < 0.85
    assert_resumes_exactly(recipe, three_parts, tmp_path / "run", interrupt_at=("pretext", 35))


def test_every_encoder_can_be_trained_as_a_suction_network(three_parts, tmp_path):
    for name in ENCODERS:
        recipe = SuctionRecipe(model={"architecture": name, "width": 8, "patch": 64}, faces={"steps": 2, "batch": 2})
        train_for_metrics(recipe, three_parts, tmp_path / name)
    trimesh.creation.box((0.02, 0.02, 0.004)).export(tmp_path / "plate.stl")
    analyzer = SuctionAnalyzer(model=str(tmp_path / "monet"), method="network")
    part = analyzer.analyze(tmp_path / "plate.stl", unit="m")
    assert 0 < part.score.max() < 1


def test_fine_tuning_learns_a_rule_that_geometry_does_not_give(tmp_path):
    """The rule: a part's top face is visible in the finished product, so no cup may touch it."""
    analyzer = SuctionAnalyzer(method="seal")
    rng = np.random.default_rng(0)
    for number in range(4):
        size = rng.uniform((50, 40, 15), (90, 70, 30))
        vertices, faces = arrays(block(*size) - rod(8, 50, (12, 9, 0)))
        path = tmp_path / f"labels/{number}.labels.npz"
        initial_labels(analyzer.analyze_mesh(vertices, faces, "mm"), analyzer, "block").save(path)
        annotation = LabelEditor(path)
        top_face = annotation.pick(UP, -UP)[0]
        annotation.mark(annotation.smooth_region(top_face, 0.3), False)
    result = run_cli("train", "finetune", "--data", tmp_path / "labels", "-o", tmp_path / "mine")
    assert result.returncode == 0, result.stderr

    unseen_part = rod(70, 25) + block(100, 30, 25)
    before = analysed(unseen_part, "verified", model="dgcnn_center")
    after = analysed(unseen_part, "verified", model=tmp_path / "mine")
    assert good_area(after, UP) < 0.01 * good_area(before, UP)
    assert good_area(after, -UP) > 0.9 * good_area(before, -UP)
    assert after.grasps
    assert all(grasp.approach @ UP > -0.5 for grasp in after.grasps)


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
        train_for_metrics(load_recipe(str(tmp_path / "mine.yaml")), tmp_path, tmp_path / "run")
    assert not (tmp_path / "run").exists()
