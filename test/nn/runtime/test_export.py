import json

import numpy as np
import onnxruntime
import pytest
import torch
from support.common import ROOT, run_cli, seen_object
from support.parts import PLATE, arrays

from pcn_ros.classes import CLASSES
from pcn_ros.nn.road.pillars import build_pillars
from pcn_ros.nn.road.segmentation import SegmentationModel
from pcn_ros.nn.suction.model import SuctionModel
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.surface import Surface


def export_and_open(model, path, *options, first_axes=("batch",)):
    """Export through the command line, check what holds for every file, and return an ONNX Runtime session."""
    process = run_cli("export", model, "-o", path, *options)
    assert process.returncode == 0, process.stderr
    assert process.stderr == ""
    assert str(ROOT).encode() not in path.read_bytes()
    session = onnxruntime.InferenceSession(path.read_bytes())
    assert {tensor.shape[0] for tensor in (*session.get_inputs(), *session.get_outputs())} == set(first_axes)
    return session


def metadata_of(session):
    return json.loads(session.get_modelmeta().custom_metadata_map["pcn_ros"])


def complete_function_of_the_manual():
    source = (ROOT / "docs/export.md").read_text().split("```python")[1].split("```")[0]
    namespace = {}
    exec(source, namespace)
    return namespace["complete"]


def test_the_manual_s_example_gives_the_library_s_results(completer, tmp_path, monkeypatch):
    session = export_and_open("default", tmp_path / "completion.onnx")
    assert session.get_inputs()[0].shape == ["batch", 128, 3]
    assert metadata_of(session)["classes"][1] == "car"
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("pcn_ros.lidar.completer.fit_to_measurements", lambda *_: None)
    complete_with_onnx = complete_function_of_the_manual()
    for label, stride in (("car", 1), ("car", 15), ("cyclist", 1)):
        points = seen_object(label, x=-12.0)[0][::stride]
        (expected,) = completer.complete([points])
        class_id, box, surface = complete_with_onnx(points)
        assert CLASSES[class_id] == expected.label == label
        assert box == pytest.approx(expected.box, abs=1e-3)
        assert np.abs(surface - expected.points).max() < 1e-3


@pytest.mark.parametrize("name", ["dgcnn_center", "meshnet"])
def test_a_suction_model_labels_a_real_part_as_pytorch_does(name, tmp_path):
    session = export_and_open(name, tmp_path / "my model é.ONNX")
    model = SuctionModel.load(name)
    assert metadata_of(session)["patch"] == model.config.patch
    surface = Surface.of(*arrays(PLATE), 5)
    patchwork = Patchwork.of(surface, lattice(surface), model.config)
    patches = patchwork.patches(slice(None))

    feeds = {tensor.name: getattr(patches, tensor.name).numpy() for tensor in session.get_inputs()}
    (probabilities,) = session.run(None, feeds)
    with torch.inference_mode():
        expected_good = model(patches).sigmoid().numpy() > 0.5
    assert 0.1 < expected_good.mean() < 0.9
    agrees = (probabilities > 0.5) == expected_good
    in_core = patchwork.depths > 0
    assert agrees[in_core].mean() > 0.99


def test_the_segmenter_gives_a_scan_the_same_probabilities_as_pytorch(scans, tmp_path):
    session = export_and_open("segmenter", tmp_path / "a.onnx", first_axes=[f"cells_{depth}" for depth in range(5)])
    x, y, z = scans[0][scans[0][:, 2] > -1.3, :3].T
    grid = build_pillars(x, y, z + 1.73).grid
    feeds = {"features": grid.features.numpy()}
    for depth, level in enumerate(grid.levels):
        feeds |= {f"neighbours_{depth}": level.neighbours.numpy(), f"parents_{depth}": level.parents.numpy()}
    del feeds["parents_4"]
    probabilities = session.run(["chances"], feeds)[0]
    with torch.inference_mode():
        expected = SegmentationModel.load("segmenter")(grid).logits.softmax(1).numpy()
    assert set(expected.argmax(axis=1)) == {0, 1, 2}
    assert np.abs(probabilities - expected).max() < 1e-3


def test_a_thesis_network_exports_with_the_point_count_asked_for(tmp_path):
    session = export_and_open("ms_pcn", tmp_path / "a.onnx", "--points", 300)
    surface = session.get_outputs()[3]
    assert surface.shape[1:] == [300, 3]


@pytest.mark.parametrize(
    ("model", "file_name", "cause"), [("nope", "a.onnx", "nope"), ("default", "old.onnx", "--force")]
)
def test_a_refused_export_prints_one_line_and_changes_no_file(tmp_path, model, file_name, cause):
    (tmp_path / "old.onnx").write_text("old")
    process = run_cli("export", model, "-o", tmp_path / file_name)
    assert process.returncode == 1
    assert len(process.stderr.splitlines()) == 1
    assert cause in process.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]
