import struct

import numpy as np
import open3d
import pytest
from support.common import cloud

from pcn_ros.cloud import points_of
from pcn_ros.errors import InputError
from pcn_ros.io.clouds import read_cloud, write_cloud

POINTS = np.random.default_rng(0).uniform(-20, 20, (101, 3)).astype("f4")
CLOUD = cloud(POINTS, intensity=(np.linspace(0, 1, 101), "f4"), ring=(np.arange(101), "u2"))
ASCII_PCD = (
    "# a comment\nVERSION .7\nFIELDS x y z\nSIZE 4 4 4\nTYPE F F F\nWIDTH 2\nHEIGHT 1\nDATA ascii\n1 2 3\nnan 5 6\n"
)


@pytest.mark.parametrize("name", ["a.pcd", "a.PLY", "a.npy", "a.bin", "a.pcd.bin"])
@pytest.mark.parametrize("count", [0, 1, 101])
def test_a_written_cloud_reads_back_unchanged(tmp_path, name, count):
    write_cloud(tmp_path / name, CLOUD[:count])
    loaded = read_cloud(tmp_path / name)
    assert np.array_equal(points_of(loaded), POINTS[:count])
    assert np.array_equal(loaded["intensity"], CLOUD["intensity"][:count])


@pytest.mark.parametrize("name", ["a.pcd", "a.ply"])
def test_open3d_reads_our_files(tmp_path, name):
    write_cloud(tmp_path / name, CLOUD)
    open3d_cloud = open3d.t.io.read_point_cloud(str(tmp_path / name)).point
    assert np.array_equal(open3d_cloud.positions.numpy(), POINTS)
    assert np.array_equal(open3d_cloud.intensity.numpy()[:, 0], CLOUD["intensity"])


@pytest.mark.parametrize("name", ["a.pcd", "a.ply"])
@pytest.mark.parametrize("options", [{}, {"write_ascii": True}, {"compressed": True}])
def test_open3d_files_are_read_whole_and_refused_when_truncated(tmp_path, name, options):
    open3d_cloud = open3d.t.geometry.PointCloud(POINTS)
    open3d_cloud.point.label = np.arange(101, dtype="i4")[:, None]
    path = tmp_path / name
    open3d.t.io.write_point_cloud(str(path), open3d_cloud, **options)
    loaded = read_cloud(path)
    assert np.allclose(points_of(loaded), POINTS, atol=1e-4)
    assert loaded["label"].tolist() == list(range(101))
    path.write_bytes(path.read_bytes()[:-300])
    with pytest.raises(InputError, match=name):
        read_cloud(path)


@pytest.mark.parametrize(
    "text", [ASCII_PCD, "\ufeff" + ASCII_PCD.replace("\n", "\r\n"), ASCII_PCD.replace(" ", "\t") + "\n\n"]
)
def test_a_text_pcd_may_have_a_bom_windows_line_ends_or_tabs(tmp_path, text):
    (tmp_path / "a.pcd").write_bytes(text.encode())
    assert np.array_equal(points_of(read_cloud(tmp_path / "a.pcd")), [[1, 2, 3], [np.nan, 5, 6]], equal_nan=True)


@pytest.mark.parametrize(("bom", "line_end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_a_text_ply_may_have_a_bom_and_windows_line_ends(tmp_path, bom, line_end):
    lines = ["ply", "format ascii 1.0", "comment é", "element vertex 2", *(f"property float {axis}" for axis in "xyz")]
    path = tmp_path / "mon nuage é.PLY"
    path.write_bytes((bom + line_end.join([*lines, "end_header", "1 2 3", "4 5 6", "", ""])).encode())
    assert read_cloud(path).tolist() == [(1, 2, 3), (4, 5, 6)]


def test_pcl_padding_is_skipped(tmp_path):
    header = b"FIELDS x y z _ ring _\nSIZE 4 4 4 1 2 1\nTYPE F F F U U U\nCOUNT 1 1 1 4 1 0\nWIDTH 1\nDATA binary\n"
    (tmp_path / "a.pcd").write_bytes(header + struct.pack("<3f4xH", 1, 2, 3, 7) + bytes(40))
    assert read_cloud(tmp_path / "a.pcd").tolist() == [(1, 2, 3, 7)]


def test_a_ply_comment_may_be_in_a_windows_code_page(tmp_path):
    path = tmp_path / "a.ply"
    write_cloud(path, cloud(np.float32([[1, 2, 3]])))
    path.write_bytes(path.read_bytes().replace(b"element", "comment é\nelement".encode("cp1252")))
    assert read_cloud(path).tolist() == [(1, 2, 3)]


def test_the_error_for_a_ply_without_x_names_that_property(tmp_path):
    path = tmp_path / "a.ply"
    path.write_text("ply\nformat ascii 1.0\nelement vertex 1\nproperty float X\nend_header\n1\n")
    with pytest.raises(InputError, match="'x' is missing from its header"):
        read_cloud(path)


@pytest.mark.parametrize("name", ["a.pcd", "a.ply", "a.npy", "a.bin", "a.txt"])
@pytest.mark.parametrize(
    "content",
    [None, np.random.default_rng(0).bytes(1600), b"<html>Not found</html>\n"],
    ids=["missing", "noise", "text"],
)
def test_a_missing_file_or_one_of_another_format_gives_a_one_line_error_with_its_name(tmp_path, name, content):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=name) as caught:
        read_cloud(tmp_path / name)
    assert "\n" not in str(caught.value)


@pytest.mark.parametrize("columns", [3, 5])
def test_a_bin_file_with_other_columns_is_refused(tmp_path, columns):
    table = np.column_stack([POINTS, np.ones((101, 2))])
    table[:100, :columns].astype("<f4").tofile(tmp_path / "a.bin")
    with pytest.raises(InputError, match="four values a point"):
        read_cloud(tmp_path / "a.bin")


def test_the_field_i_of_kitti2bag_is_written_as_the_intensity_of_a_bin_file(tmp_path):
    write_cloud(tmp_path / "a.bin", cloud(POINTS, i=(0.5, "f4")))
    assert (read_cloud(tmp_path / "a.bin")["intensity"] == 0.5).all()


def test_a_pickle_is_never_loaded(tmp_path):
    np.save(tmp_path / "a.npy", np.array([{}], object))
    with pytest.raises(InputError, match="pickle"):
        read_cloud(tmp_path / "a.npy")
