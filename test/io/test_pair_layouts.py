import numpy as np
import pytest

from pcn_ros import PcnError
from pcn_ros.io.pairs import read_points, read_split, write_shape

CAR = "02958343"  # ShapeNet's synset IDs
AIRPLANE = "02691156"
POINTS = np.random.default_rng(0).uniform(-0.4, 0.4, (50, 3))


@pytest.fixture
def pcn_folder(tmp_path):
    """`train` has a folder of scans for each shape. `valid` and `test` have one file for each."""
    write_shape(tmp_path / "train", CAR, "a1", POINTS, [POINTS[:10], POINTS[:20]])
    for split in ("valid", "test"):
        write_shape(tmp_path / split, AIRPLANE, "b2", POINTS, [POINTS[:30]])
        scans = tmp_path / split / "partial" / AIRPLANE
        (scans / "b2/00.pcd").rename(scans / "b2.pcd")
    return tmp_path


@pytest.mark.parametrize(
    ("subfolder", "split", "category", "name", "scan_sizes"),
    [
        (".", "train", "car", "a1", [10, 20]),
        (".", "val", "airplane", "b2", [30]),
        ("test", "test", "airplane", "b2", [30]),
    ],
)
def test_both_layouts_of_the_pcn_data_set_are_read(pcn_folder, subfolder, split, category, name, scan_sizes):
    (shape,) = read_split(pcn_folder / subfolder, split)
    assert shape.category == category
    assert shape.name == name
    assert [len(read_points(path)) for path in shape.partials] == scan_sizes


def test_a_missing_optional_split_is_empty(pcn_folder):
    assert read_split(pcn_folder / "train", "val", optional=True) == []


def test_a_scan_without_its_complete_cloud_is_refused(pcn_folder):
    (pcn_folder / f"test/complete/{AIRPLANE}/b2.pcd").unlink()
    with pytest.raises(PcnError, match=rf"no complete/{AIRPLANE}/b2\.pcd"):
        read_split(pcn_folder, "test")


def test_a_cloud_at_the_wrong_scale_is_refused(pcn_folder):
    write_shape(pcn_folder / "train", CAR, "a1", 1000 * POINTS, [])
    with pytest.raises(PcnError, match=r"a1\.pcd: not an aligned shape"):
        read_points(read_split(pcn_folder, "train")[0].complete)


def test_a_newer_format_is_refused(pcn_folder):
    (pcn_folder / "pairs.yaml").write_text("format: 2")
    with pytest.raises(PcnError, match="format 2"):
        read_split(pcn_folder, "train")
