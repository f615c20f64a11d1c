import struct

import numpy as np
import open3d
import pytest
from support.common import cloud

from pcn_ros.cloud import points_of
from pcn_ros.errors import InputError, OutputError
from pcn_ros.io.clouds import read_cloud, write_cloud
from pcn_ros.io.files import writing

POINTS = np.random.default_rng(0).uniform(-20, 20, (101, 3)).astype("f4")
ROWS = cloud(POINTS, intensity=(np.linspace(0, 1, 101), "f4"), ring=(np.arange(101), "u2"))
ASCII_PCD = (
    "# a comment\nVERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 2\nHEIGHT 1\nDATA ascii\n1 2 3\nnan 5 6\n"
)


@pytest.mark.parametrize("name", ["a.pcd", "a.PLY", "a.npy", "a.bin", "a.pcd.bin"])
@pytest.mark.parametrize("count", [0, 1, 101])
def test_what_is_written_reads_back(tmp_path, name, count):
    write_cloud(tmp_path / name, ROWS[:count])
    rows = read_cloud(tmp_path / name)
    assert np.array_equal(points_of(rows), POINTS[:count])
    assert np.array_equal(rows["intensity"], ROWS["intensity"][:count])


@pytest.mark.parametrize("name", ["a.pcd", "a.ply"])
def test_open3d_reads_our_files(tmp_path, name):
    write_cloud(tmp_path / name, ROWS)
    theirs = open3d.t.io.read_point_cloud(str(tmp_path / name)).point
    assert np.array_equal(theirs.positions.numpy(), POINTS)
    assert np.array_equal(theirs.intensity.numpy()[:, 0], ROWS["intensity"])


@pytest.mark.parametrize("name", ["a.pcd", "a.ply"])
@pytest.mark.parametrize("options", [{}, {"write_ascii": True}, {"compressed": True}])
def test_we_read_open3d_files_and_refuse_them_truncated(tmp_path, name, options):
    theirs = open3d.t.geometry.PointCloud(POINTS)
    theirs.point.label = np.arange(101, dtype="i4")[:, None]
    path = tmp_path / name
    open3d.t.io.write_point_cloud(str(path), theirs, **options)
    rows = read_cloud(path)
    assert np.allclose(points_of(rows), POINTS, atol=1e-4)
    assert rows["label"].tolist() == list(range(101))
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match=name):
        read_cloud(path)


@pytest.mark.parametrize(
    "text", [ASCII_PCD, "\ufeff" + ASCII_PCD.replace("\n", "\r\n"), ASCII_PCD.replace(" ", "\t") + "\n\n"]
)
def test_text_as_people_save_it(tmp_path, text):
    (tmp_path / "a.pcd").write_bytes(text.encode())
    assert np.array_equal(points_of(read_cloud(tmp_path / "a.pcd")), [[1, 2, 3], [np.nan, 5, 6]], equal_nan=True)


@pytest.mark.parametrize(("start", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_text_ply_as_people_save_it(tmp_path, start, end):
    lines = ["ply", "format ascii 1.0", "comment é", "element vertex 2", *(f"property float {axis}" for axis in "xyz")]
    path = tmp_path / "mon nuage é.PLY"
    path.write_bytes((start + end.join([*lines, "end_header", "1 2 3", "4 5 6", "", ""])).encode())
    assert read_cloud(path).tolist() == [(1, 2, 3), (4, 5, 6)]


def test_pcl_padding_is_skipped(tmp_path):
    header = b"FIELDS x y z _ ring _\nSIZE 4 4 4 1 2 1\nTYPE F F F U U U\nCOUNT 1 1 1 4 1 0\nWIDTH 1\nDATA binary\n"
    (tmp_path / "a.pcd").write_bytes(header + struct.pack("<3f4xH", 1, 2, 3, 7) + bytes(40))
    assert read_cloud(tmp_path / "a.pcd").tolist() == [(1, 2, 3, 7)]


def test_a_ply_s_comment_may_be_in_a_windows_code_page_and_a_missing_x_is_named(tmp_path):
    rows, path = cloud(np.float32([[1, 2, 3]])), tmp_path / "a.ply"
    write_cloud(path, rows)
    data = path.read_bytes()
    path.write_bytes(data.replace(b"element", "comment é\nelement".encode("cp1252")))
    assert read_cloud(path).tolist() == rows.tolist()
    path.write_text("ply\nformat ascii 1.0\nelement vertex 1\nproperty float X\nend_header\n1\n")
    with pytest.raises(InputError, match="'x' is missing from its header"):
        read_cloud(path)


@pytest.mark.parametrize("name", ["a.pcd", "a.ply", "a.npy", "a.bin", "a.txt"])
@pytest.mark.parametrize(
    "content",
    [None, np.random.default_rng(0).bytes(1600), b"<html>Not found</html>\n"],
    ids=["missing", "noise", "text"],
)
def test_a_missing_or_foreign_file_is_named_in_one_line(tmp_path, name, content):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name) as caught:
        read_cloud(tmp_path / name)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("columns", [3, 5])
def test_a_bin_file_with_other_columns_is_refused(tmp_path, columns):
    np.column_stack([POINTS, np.ones((101, 2))])[:100, :columns].astype("<f4").tofile(tmp_path / "a.bin")
    with pytest.raises(InputError, match="four values a point"):
        read_cloud(tmp_path / "a.bin")


def test_kitti2bag_s_intensity_reaches_a_bin_file(tmp_path):
    write_cloud(tmp_path / "a.bin", cloud(POINTS, i=(0.5, "f4")))
    assert (read_cloud(tmp_path / "a.bin")["intensity"] == 0.5).all()


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(InputError, match="pickle"):
        read_cloud(tmp_path / "a.npy")


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.pcd"
    path.write_text("old")
    with pytest.raises(OutputError, match="exists"), writing(path):
        pass
    with pytest.raises(KeyboardInterrupt), writing(path, overwrite=True) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
