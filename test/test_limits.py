import numpy as np
import pytest
from support.common import cloud, seen_object

from pcn_ros import PcnError, Pipeline, Segmenter
from pcn_ros.io.clouds import read_cloud
from pcn_ros.io.files import read_mapping
from pcn_ros.limits import CLOUD_BYTES, CLUSTERS, POINTS, TEXT_BYTES


def test_too_many_points():
    points = np.broadcast_to(np.float32([1, 2, 3]), (POINTS.most + 1, 3))
    for work in (Segmenter().label, Segmenter().step, Pipeline().step):
        with pytest.raises(PcnError, match="limit is 20,000,000"):
            work(points)


def test_too_many_clusters_and_the_pipeline_goes_on():
    pipeline, count = Pipeline(), CLUSTERS.most + 1
    with pytest.raises(PcnError, match=r"100,001 clusters.*id_field"):
        pipeline.step(cloud(np.ones((count, 3), "f4"), cluster_id=(np.arange(count), "i4")))
    assert len(pipeline.step(seen_object()[0]).boxes) == 1


@pytest.mark.parametrize(
    ("name", "start", "size", "read", "cause"),
    [
        ("a.ply", b"ply\n", CLOUD_BYTES.most + 1, read_cloud, "bytes in one cloud file"),
        ("a.bin", b"", 16 * (POINTS.most + 1), read_cloud, "points in one cloud"),
        ("a.pcd", b"FIELDS x\nSIZE 4\nTYPE F\nWIDTH 30000000\nDATA ascii\n", 99, read_cloud, "points in one cloud"),
        ("a.yaml", b"a: 1\n", TEXT_BYTES.most + 1, read_mapping, "file of settings"),
    ],
)
def test_too_large_a_file(tmp_path, name, start, size, read, cause):
    with (tmp_path / name).open("wb") as file:
        file.write(start)
        file.truncate(size)
    with pytest.raises(PcnError, match=f"{name}: .*{cause}"):
        read(tmp_path / name)
