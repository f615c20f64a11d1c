import shutil

import numpy as np
import pytest
import yaml
from support.common import ROOT, seen_object

from pcn_ros import Completer
from pcn_ros.errors import ModelError


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(ROOT / "models/default", tmp_path / "copy")


def test_a_folder_gives_what_its_name_gives(completer, folder):
    clusters = [seen_object()[0]]
    assert np.array_equal(Completer(folder, "cpu").complete(clusters)[0].points, completer.complete(clusters)[0].points)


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
    path.write_text(yaml.safe_dump(yaml.safe_load(path.read_text()) | change))
    with pytest.raises(ModelError, match=cause):
        Completer(folder)


@pytest.mark.parametrize("name", ["config.yaml", "weights.safetensors"])
def test_a_truncated_file_is_named(folder, name):
    data = (folder / name).read_bytes()
    (folder / name).write_bytes(data[: len(data) // 4])
    with pytest.raises(ModelError, match=name) as caught:
        Completer(folder)
    assert "\n" not in str(caught.value)


def test_a_folder_with_a_shipped_model_s_name_is_pointed_out(tmp_path, monkeypatch, caplog):
    shutil.copytree(ROOT / "models/default", tmp_path / "default")
    monkeypatch.chdir(tmp_path)
    Completer(model="./default")
    assert not caplog.text
    Completer(model="default")
    assert "write ./default" in caplog.text
