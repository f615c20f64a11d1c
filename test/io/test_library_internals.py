"""pcn_ros.io relies on these undocumented details of trimesh and rosbags. A failure here means that one has changed."""

from io import BytesIO

import pytest
import trimesh
from rosbags import rosbag1, rosbag2
from rosbags.highlevel import AnyReader, AnyReaderError
from rosbags.typesys import Stores, get_typestore
from trimesh.exchange.ply import load_ply

from pcn_ros.io.mesh_quirks import normalise_obj, normalise_off, normalise_ply

CORNERS = ["0 0 0", "2 0 0", "3 1 0", "1 3 0", "0 1 0"]


def test_trimesh_keeps_all_ply_properties_under_a_private_key():
    """Used by ply.read_ply."""
    header = ["ply", "format ascii 1.0", "element vertex 1", *(f"property float {axis}" for axis in "xyz")]
    text = "\n".join([*header, "property ushort ring", "property list uchar int tags", "end_header", "1 2 3 7 1 9"])
    vertices = load_ply(BytesIO(text.encode()), skip_materials=True)["metadata"]["_ply_raw"]["vertex"]
    assert vertices["length"] == 1
    assert vertices["properties"]["ring"] == "<u2"
    assert "LIST" in vertices["properties"]["tags"]
    assert vertices["data"]["ring"].ravel().tolist() == [7]


def polygon_file(file_type, corner_count):
    corners = CORNERS[:corner_count]
    if file_type == "obj":
        face = " ".join(str(index + 1) for index in range(corner_count))
        return normalise_obj("\n".join([*(f"v {corner}" for corner in corners), f"f {face}"]).encode())
    body = [*corners, " ".join(map(str, [corner_count, *range(corner_count)]))]
    if file_type == "off":
        return normalise_off("\n".join(["OFF", f"{corner_count} 1 0", *body]).encode())
    header = ["ply", "format ascii 1.0", f"element vertex {corner_count}"]
    header += [f"property float {axis}" for axis in "xyz"]
    header += ["element face 1", "property list uchar int vertex_indices", "end_header"]
    return normalise_ply("\n".join(header + body).encode())


@pytest.mark.parametrize("file_type", ["obj", "off", "ply"])
@pytest.mark.parametrize(
    ("corner_count", "expected_faces"), [(4, [[0, 1, 2], [2, 3, 0]]), (5, [[0, 1, 2], [0, 2, 3], [0, 3, 4]])]
)
def test_trimesh_lists_the_triangles_of_a_polygon_in_a_known_order(file_type, corner_count, expected_faces):
    """Used by polygons.retriangulate_concave_polygons."""
    mesh = trimesh.load_mesh(BytesIO(polygon_file(file_type, corner_count)), file_type=file_type, process=False)
    assert mesh.faces.tolist() == expected_faces


def test_rosbags_formats_its_writer_path_into_a_uri_unescaped(tmp_path):
    """Used by bags._BagPath.__format__, which would otherwise escape a name twice, and by bags.write_bag."""
    writer = rosbag2.Writer(tmp_path / "unused", version=8)
    writer.path = tmp_path / "run#1"
    writer.metapath = writer.path / "metadata.yaml"
    with writer:
        pass
    # SQLite takes the rest of the path for a URI fragment.
    assert (tmp_path / "run").is_file()


def test_rosbags_formats_its_reader_path_into_a_uri_unescaped(tmp_path):
    """Used by bags._BagPath.__format__."""
    with rosbag2.Writer(tmp_path / "bag", version=8):
        pass
    (tmp_path / "bag/bag.db3").rename(tmp_path / "a b.db3")
    (tmp_path / "a%20b.db3").touch()
    # The empty file would be refused, but SQLite decodes its name into the other's.
    with AnyReader([tmp_path / "a%20b.db3"], default_typestore=get_typestore(Stores.EMPTY)) as bag:
        assert bag.message_count == 0


def test_rosbags_recognises_only_lower_case_suffixes(tmp_path):
    """Used by bags._BagPath.suffix, which can go when this fails."""
    with rosbag1.Writer(tmp_path / "A.BAG"):
        pass
    with pytest.raises(AnyReaderError, match="Unrecognized storage format"):
        AnyReader([tmp_path / "A.BAG"])
