import numpy as np
import pytest
from support.common import run_cli

from pcn_ros import PcnError
from pcn_ros.training.data.classification import read_classification_data
from pcn_ros.training.recipe import RecognitionRecipe

# The first label of each synset, in the layout that numbers labels across all categories.
FIRST_LABELS = {"0269": 0, "0300": 12}


def read(folder, task, attributes=0, **settings):
    recipe = RecognitionRecipe(task=task, network={"input_points": 128, "attributes": attributes}, **settings)
    return read_classification_data(folder, recipe, print)


def write_shapenet_part(root, with_normals):
    """The same six clouds, in either of the ShapeNet part layouts."""
    (root / "train_test_split").mkdir(parents=True)
    (root / "synsetoffset2category.txt").write_bytes(b"\xef\xbb\xbfAir plane\t0269\r\nChair\t0300\r\n\r\n")
    (root / "train_test_split/shuffled_test_file_list.json").write_text('["shape_data/0269/s1", "shape_data/0300/s0"]')
    rng = np.random.default_rng(0)
    labels = np.arange(30) % 2
    for synset, first_label in FIRST_LABELS.items():
        folder = root / synset
        (folder / "points").mkdir(parents=True)
        (folder / "points_label").mkdir()
        for name in ("s0", "s1", "s2"):
            points = rng.random((30, 3)).round(4)
            if with_normals:
                np.savetxt(folder / f"{name}.txt", np.column_stack([points, points, labels + first_label]))
            else:
                np.savetxt(folder / f"points/{name}.pts", points, newline="\r\n")
                np.savetxt(folder / f"points_label/{name}.seg", labels + 1, "%d")
    return root


def test_both_shapenet_part_layouts_give_the_same_clouds(tmp_path):
    with_normals = read(write_shapenet_part(tmp_path / "normals", with_normals=True), "labelling")
    plain = read(write_shapenet_part(tmp_path / "plain", with_normals=False), "labelling")
    assert with_normals.names == ["Air plane 0", "Air plane 1", "Chair 12", "Chair 13"]
    assert [(cloud.category, cloud.name) for cloud in with_normals.test] == [("Air plane", "s1"), ("Chair", "s0")]
    for first, second in zip(with_normals.train, plain.train, strict=True):
        assert np.array_equal(first.points, second.points)
        assert np.array_equal(first.labels, second.labels)


def test_missing_normals_and_missing_labels_are_refused(tmp_path):
    write_shapenet_part(tmp_path, with_normals=False)
    with pytest.raises(PcnError, match="no normals"):
        read(tmp_path, "labelling", attributes=3)
    (tmp_path / "0269/points_label/s1.seg").write_text("1\n2\n")
    with pytest.raises(PcnError, match=r"s1\.pts: each point needs one label"):
        read(tmp_path, "labelling")


def test_five_folds_test_each_shape_once_and_keep_its_scans_together(pairs):
    tested_names = []
    for fold in range(1, 6):
        dataset = read(pairs, "classification", fold=fold, scans=True)
        test_names = {cloud.name for cloud in dataset.test}
        assert test_names.isdisjoint(cloud.name for cloud in dataset.train)
        tested_names += test_names
    assert len(tested_names) == len(set(tested_names)) == 20


def test_streets_give_clusters_to_classify(tmp_path):
    assert run_cli("data", "--streets", 2, "-o", tmp_path / "streets").returncode == 0
    dataset = read(tmp_path / "streets", "classification")
    assert {"car", "declined"} <= set(dataset.names)
    assert len(dataset.train) > 50
    assert len(dataset.test) > 50
    for cloud in dataset.train:
        assert np.linalg.norm(cloud.points, axis=1).max() == pytest.approx(1)


def test_a_folder_that_does_not_fit_the_task_is_refused(pairs, tmp_path):
    for task, folder, cause in (
        ("labelling", pairs, "no labelled"),
        ("labelling", tmp_path, "no labelled"),
        ("classification", tmp_path, "no mesh"),
    ):
        with pytest.raises(PcnError, match=cause):
            read(folder, task)
