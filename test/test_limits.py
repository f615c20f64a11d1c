import numpy as np
import pytest
from support.common import cloud, seen_object

from pcn_ros import PcnError, Pipeline, Segmenter
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.files import read_yaml
from pcn_ros.limits import CLOUD_BYTES, CLUSTERS, GENERATED, POINTS, TEXT_BYTES

KITTI_BYTES_PER_POINT = 16


def test_too_many_points_are_refused():
    points = np.broadcast_to(np.float32([1, 2, 3]), (POINTS.maximum + 1, 3))
    for method in (Segmenter().label, Segmenter().step, Pipeline().step):
        with pytest.raises(PcnError, match="limit is 20,000,000"):
            method(points)


def test_too_many_clusters_are_refused_and_the_pipeline_still_works():
    pipeline = Pipeline()
    count = CLUSTERS.maximum + 1
    one_point_clusters = cloud(np.ones((count, 3), "f4"), cluster_id=(np.arange(count), "i4"))
    with pytest.raises(PcnError, match=r"100,001 clusters.*id_field"):
        pipeline.step(one_point_clusters)
    assert len(pipeline.step(seen_object()[0]).boxes) == 1


def test_too_many_generated_points_are_refused(completer):
    count = GENERATED.maximum // completer.settings.points + 1
    completer.check_limits(np.full(count, 9))  # clusters this small get no points
    with pytest.raises(PcnError, match="points asked for at once"):
        completer.check_limits(np.full(count, 10))


@pytest.mark.parametrize(
    ("name", "header", "size", "read", "message"),
    [
        ("a.ply", b"ply\n", CLOUD_BYTES.maximum + 1, read_cloud, "bytes in one cloud file"),
        ("a.bin", b"", KITTI_BYTES_PER_POINT * (POINTS.maximum + 1), read_cloud, "points in one cloud"),
        ("a.pcd", b"FIELDS x\nSIZE 4\nTYPE F\nWIDTH 30000000\nDATA ascii\n", 99, read_cloud, "points in one cloud"),
        ("a.yaml", b"a: 1\n", TEXT_BYTES.maximum + 1, read_yaml, "file of settings"),
    ],
)
def test_too_large_a_file_is_refused(tmp_path, name, header, size, read, message):
    path = tmp_path / name
    with path.open("wb") as file:
        file.write(header)
        file.truncate(size)  # a sparse file, which takes no disk space
    with pytest.raises(PcnError, match=f"{name}: .*{message}"):
        read(path)
