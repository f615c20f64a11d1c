import json

import numpy as np
import onnxruntime
import pytest
import torch
from support.common import ROOT, run_cli, seen_object
from support.parts import PLATE, arrays

from pcn_ros.nn.suction.model import SuctionModel
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.surface import Surface


def exported(model, path, *options):
    done = run_cli("export", model, "-o", path, *options)
    assert (done.returncode, done.stderr) == (0, "")
    assert str(ROOT).encode() not in path.read_bytes()
    session = onnxruntime.InferenceSession(path.read_bytes())
    assert {each.shape[0] for each in (*session.get_inputs(), *session.get_outputs())} == {"batch"}
    return session


def test_the_manual_s_own_code_completes_as_the_library_does(completer, tmp_path, monkeypatch):
    session = exported("default", tmp_path / "completion.onnx")
    assert session.get_inputs()[0].shape == ["batch", 128, 3]
    assert json.loads(session.get_modelmeta().custom_metadata_map["pcn_ros"])["classes"][1] == "car"
    monkeypatch.chdir(tmp_path)
    code, names = (ROOT / "docs/export.md").read_text().split("```python")[1].split("```")[0], {}
    exec(code, names)
    for label, every in (("car", 1), ("car", 15), ("cyclist", 1)):
        points = seen_object(label, x=-12.0)[0][::every]
        (ours,), (class_id, box, surface) = completer.complete([points]), names["complete"](points)
        assert class_id == {"car": 1, "cyclist": 6}[ours.label]
        assert box == pytest.approx(ours.box, abs=1e-3)
        assert np.abs(surface - ours.points).max() < 1e-3


@pytest.mark.parametrize("name", ["dgcnn_center", "meshnet"])
def test_a_suction_model_labels_a_real_part_as_pytorch_does(name, tmp_path):
    session, model = exported(name, tmp_path / "my model é.ONNX"), SuctionModel.load(name)
    assert json.loads(session.get_modelmeta().custom_metadata_map["pcn_ros"])["patch"] == model.config.patch
    surface = Surface.of(*arrays(PLATE), 5)
    patchwork = Patchwork.of(surface, lattice(surface), model.config)
    patches = patchwork.patches(slice(None))
    (good,) = session.run(None, {each.name: getattr(patches, each.name).numpy() for each in session.get_inputs()})
    with torch.inference_mode():
        wanted = model(patches).sigmoid().numpy() > 0.5
    assert 0.1 < wanted.mean() < 0.9
    assert ((good > 0.5) == wanted)[patchwork.depths > 0].mean() > 0.99


def test_a_thesis_network_exports_with_the_points_asked_for(tmp_path):
    assert exported("ms_pcn", tmp_path / "a.onnx", "--points", 300).get_outputs()[3].shape[1:] == [300, 3]


@pytest.mark.parametrize(("model", "name", "cause"), [("nope", "a.onnx", "nope"), ("default", "old.onnx", "--force")])
def test_a_wrong_export_gives_one_line_and_changes_nothing(tmp_path, model, name, cause):
    (tmp_path / "old.onnx").write_text("old")
    done = run_cli("export", model, "-o", tmp_path / name)
    assert (done.returncode, len(done.stderr.splitlines()), cause in done.stderr) == (1, 1, True)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
