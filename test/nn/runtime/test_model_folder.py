import shutil

import numpy as np
import pytest
import yaml
from safetensors.numpy import load_file, save_file
from support.common import ROOT, seen_object
from support.shapes import ROAD_MODELS

from pcn_ros import Completer, Pipeline, Segmenter
from pcn_ros.errors import ModelError


@pytest.fixture
def folder(tmp_path):
    """A copy of the default model's folder."""
    return shutil.copytree(ROOT / "models/default", tmp_path / "copy")


def test_a_model_loaded_by_folder_equals_the_one_loaded_by_name(completer, folder):
    clusters = [seen_object()[0]]
    (by_folder,) = Completer(folder, "cpu").complete(clusters)
    (by_name,) = completer.complete(clusters)
    assert np.array_equal(by_folder.points, by_name.points)


def test_the_shipped_model_is_small_and_has_a_card(folder):
    assert sum(path.stat().st_size for path in folder.iterdir()) < 25e6
    assert "CC BY" in (folder / "README.md").read_text()


def test_a_model_of_format_1_has_no_surroundings_network_and_still_completes_scans(completer, folder, scans):
    config = yaml.safe_load((folder / "config.yaml").read_text())
    del config["surroundings"]
    (folder / "config.yaml").write_text(yaml.safe_dump(config | {"format": 1}))
    weights = load_file(folder / "weights.safetensors")
    save_file({key: weights[key] for key in weights if "surroundings" not in key}, folder / "weights.safetensors")
    clusters = [seen_object()[0]]
    assert np.array_equal(Completer(folder, "cpu").complete(clusters)[0].box, completer.complete(clusters)[0].box)
    assert len(Pipeline(model=folder, points=256).step(Segmenter().step(scans[0])).boxes) > 5


@pytest.mark.parametrize("name", ROAD_MODELS)
def test_a_thesis_model_holds_only_its_shape_network_and_gives_the_default_s_boxes(completer, name):
    assert {key.partition(".")[0] for key in load_file(ROOT / "models" / name / "weights.safetensors")} == {"shape"}
    clusters = [seen_object()[0]]
    assert np.array_equal(Completer(name, "cpu").complete(clusters)[0].box, completer.complete(clusters)[0].box)


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(ModelError, match=r"'nope'.*default"):
        Completer("nope")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 3}, "format 3"),
        ({"pose_from": "default"}, "unknown setting"),
        ({"task": "suction"}, "suction"),
        ({"pose": None}, "no pose part"),
        ({"pose": {"width": 16}}, "not those of the network"),
        ({"classes": ["declined", "boat"]}, "classes"),
        ({"treshold": 0.5}, "did you mean 'threshold'"),
    ],
)
def test_a_wrong_configuration_is_refused(folder, change, cause):
    path = folder / "config.yaml"
    config = yaml.safe_load(path.read_text())
    path.write_text(yaml.safe_dump(config | change))
    with pytest.raises(ModelError, match=cause):
        Completer(folder)


@pytest.mark.parametrize("name", ["config.yaml", "weights.safetensors"])
def test_a_truncated_file_is_named_in_a_one_line_error(folder, name):
    data = (folder / name).read_bytes()
    (folder / name).write_bytes(data[: len(data) // 4])
    with pytest.raises(ModelError, match=name) as caught:
        Completer(folder)
    assert "\n" not in str(caught.value)


def test_a_shipped_name_that_hides_a_local_folder_gives_a_warning(tmp_path, monkeypatch, caplog):
    shutil.copytree(ROOT / "models/default", tmp_path / "default")
    monkeypatch.chdir(tmp_path)
    Completer(model="./default")
    assert not caplog.text
    Completer(model="default")
    assert "write ./default" in caplog.text
