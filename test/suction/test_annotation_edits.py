"""Editing a label file, with no browser."""

import numpy as np
import pytest
from support.parts import arrays, block

from pcn_ros import PcnError
from pcn_ros.io.labels import FaceLabels
from pcn_ros.suction.annotation import LabelEditor


@pytest.fixture
def label_file(tmp_path):
    """A slab of 80 x 60 x 12 mm, with every face good."""
    vertices, faces = arrays(block(80, 60, 12).refine(20))
    good = np.ones(len(faces), bool)
    path = tmp_path / "a.labels.npz"
    FaceLabels(vertices / 1000, faces, good, good, "a test", 0.01, "slab", "").save(path)
    return path


def bad_faces(label_file):
    return list(np.flatnonzero(~FaceLabels.load(label_file).good))


def test_a_spot_near_an_edge_stays_on_the_clicked_side_and_a_reset_can_be_undone(label_file):
    annotation = LabelEditor(label_file)
    face, point = annotation.pick(np.array([0.038, 0, 1]), np.array([0, 0, -1]))
    annotation.mark(annotation.faces_under_cup(face, point), False)
    labels = FaceLabels.load(label_file)
    marked_corners = labels.vertices[labels.faces[~labels.good]]
    assert len(marked_corners) > 4
    assert marked_corners[..., 2] == pytest.approx(0.006)

    annotation.reset()
    assert bad_faces(label_file) == []
    annotation.undo()
    assert np.array_equal(FaceLabels.load(label_file).good, labels.good)


def test_two_editors_never_overwrite_each_other(label_file):
    first = LabelEditor(label_file)
    second = LabelEditor(label_file)
    first.mark(np.array([1]), False)
    with pytest.raises(PcnError, match="changed by another program"):
        second.mark(np.array([2]), False)
    assert not first.unsaved
    assert second.unsaved
    assert bad_faces(label_file) == [1]
    assert bad_faces(second.save_to_temporary_file()) == [2]


@pytest.mark.parametrize(
    ("change", "cause"),
    [({"format": 2}, "label format 2"), ({"good": [True]}, "`good` must be"), ({"cup_diameter": 0}, "cup_diameter")],
)
def test_a_damaged_or_newer_label_file_is_refused(label_file, change, cause):
    np.savez(label_file, **{**np.load(label_file), **change})
    with pytest.raises(PcnError, match=cause):
        FaceLabels.load(label_file)
    label_file.write_bytes(label_file.read_bytes()[:-200])
    with pytest.raises(PcnError, match="cut short"):
        FaceLabels.load(label_file)
