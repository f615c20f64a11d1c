import numpy as np
import pytest

from pcn_ros import PcnError
from pcn_ros.classes import CLASSES
from pcn_ros.io.labelled_scans import BACKGROUND, IGNORED, find_labelled_scans, read_labelled_scan

POINTS = np.array([[10, 0, -1], [10, 1.05, -1], [10, 3, -1], [20, 0, -1], [30, 0, -1]], "f4")
ARRAYS = {
    "box": [[10, 0, -1, 4, 1.8, 1.5, 0], [20, 0, -1, 2, 1, 1.5, 0], [30, 0, -1, 0.4, 0.4, 1, 0]],
    "label": [" Car", "other", "other"],
    "source_label": ["Pickup", "Motorcycle", "Traffic cone"],
}


@pytest.mark.parametrize("packed", [False, True])
def test_a_point_is_an_object_s_or_ignored_or_background(tmp_path, packed):
    steps = np.rint(POINTS.T * 100).astype("i2")
    points = {"packed": np.diff(steps, prepend=0).astype("i2"), "scale": 0.01} if packed else {"points": POINTS}
    np.savez(tmp_path / "scan.npz", **ARRAYS, **points)
    scan = read_labelled_scan(tmp_path / "scan.npz")
    assert scan.points == pytest.approx(POINTS)
    assert scan.owners.tolist() == [0, IGNORED, BACKGROUND, IGNORED, BACKGROUND]
    assert scan.class_ids.tolist() == [CLASSES.index("car")]


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"points": None}, "needs the arrays"),
        ({"points": POINTS[:, :2]}, r"\(N, 3\)"),
        ({"points": POINTS * np.nan}, "no point"),
        ({"label": ["car"]}, "one row for each label"),
        ({"box": np.zeros((3, 7))}, "no size"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(tmp_path, change, cause):
    arrays = {name: values for name, values in ({"points": POINTS} | ARRAYS | change).items() if values is not None}
    np.savez(tmp_path / "scan.npz", **arrays)
    with pytest.raises(PcnError, match=f"scan.npz.*{cause}"):
        read_labelled_scan(tmp_path / "scan.npz")


def test_a_folder_with_no_scan_is_refused(tmp_path):
    with pytest.raises(PcnError, match="no labelled scan"):
        find_labelled_scans(tmp_path)
