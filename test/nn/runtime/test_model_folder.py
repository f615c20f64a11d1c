import shutil

import numpy as np
import pytest
import yaml
from support.common import ROOT, seen_object

from pcn_ros import Completer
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


def test_an_unknown_name_lists_the_shipped_ones():
    with pytest.raises(ModelError, match=r"'nope'.*default"):
        Completer("nope")


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"format": 2}, "format 2"),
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
