import sqlite3
from contextlib import closing
from functools import partial

import numpy as np
import pytest
import yaml
from rclpy.serialization import deserialize_message
from rosbags import rosbag1
from rosbags.typesys import Stores, get_typestore
from sensor_msgs.msg import PointCloud2
from support.common import FIRST_KITTI_STAMP, cloud

from pcn_ros.cloud import Scan, as_table
from pcn_ros.errors import InputError
from pcn_ros.io.bags import write_bag
from pcn_ros.io.pointcloud2 import encode
from pcn_ros.io.recording import Transforms
from pcn_ros.sources import open_source


def play(source, content_type=Scan, **options):
    events = open_source(str(source), **options).play()
    return [event.content for event in events if isinstance(event.content, content_type)]


def write_ros1_bag(path, topics):
    typestore = get_typestore(Stores.ROS1_NOETIC)

    def types(name):
        message_class = typestore.types[name]
        # Only ROS 1 headers have a sequence number.
        return partial(message_class, seq=0) if name.endswith("Header") else message_class

    with rosbag1.Writer(path) as bag:
        for number, topic in enumerate(topics):
            scan = Scan(cloud(np.full((3, 3), number + 1, "f4"), i=(0.5, "f4")), 7, "velo_link")
            message = encode(scan, types, lambda data: np.frombuffer(data, np.uint8))
            connection = bag.add_connection(topic, message.__msgtype__, typestore=typestore)
            bag.write(connection, 7, typestore.serialize_ros1(message, message.__msgtype__))


def test_a_raw_drive_has_its_times_and_poses(kitti, scans):
    played = play(kitti)
    assert [scan.stamp - FIRST_KITTI_STAMP for scan in played] == [0, 200_000_000, 400_000_000]
    assert all(np.array_equal(as_table(actual.rows), expected) for actual, expected in zip(played, scans, strict=True))
    mount, *poses = (transforms.items[0] for transforms in play(kitti, Transforms))
    assert (mount.parent, mount.child) == ("base_link", "velo_link")
    assert mount.translation == pytest.approx((0.8, -0.3, 0.8))
    assert poses[2].translation == pytest.approx((0, 2.226, 0), abs=0.01)
    assert poses[2].rotation == pytest.approx((0, 0, 0.7071, 0.7071), abs=1e-3)


def test_each_scan_keeps_its_time_when_others_were_removed(kitti):
    next(kitti.rglob("0000000001.bin")).unlink()
    times = next(kitti.rglob("timestamps.txt"))
    times.write_bytes(b"\xef\xbb\xbf" + times.read_bytes().replace(b"\n", b"\r\n"))
    assert [scan.stamp - FIRST_KITTI_STAMP for scan in play(kitti)] == [0, 400_000_000]


@pytest.mark.parametrize("layout", ["training/velodyne", "training/velodyne/0007", "."])
def test_object_and_tracking_folders_play_in_order_at_10_hz(tmp_path, layout):
    (tmp_path / layout).mkdir(parents=True, exist_ok=True)
    for number in (10, 2):
        np.full((1, 4), number, "<f4").tofile(tmp_path / layout / f"{number}.bin")
    first, second = play(tmp_path)
    assert (first.rows["x"][0], second.rows["x"][0]) == (2, 10)
    assert second.stamp - first.stamp == 10**8


def test_the_error_for_a_folder_with_several_sequences_lists_them(kitti):
    (kitti / "velodyne").mkdir()
    (kitti / "velodyne/0.bin").touch()
    with pytest.raises(InputError, match=r"2 sequences.*velodyne_points"):
        open_source(str(kitti))


def test_a_truncated_scan_is_refused_before_any_is_played(kitti):
    last = next(kitti.rglob("0000000002.bin"))
    last.write_bytes(last.read_bytes()[:-3])
    with pytest.raises(InputError, match=r"0000000002\.bin.*truncated"):
        open_source(str(kitti))


def test_a_written_bag_holds_the_drive_in_the_form_that_humble_plays(kitti, tmp_path):
    bag = tmp_path / "bag"
    write_bag(bag, open_source(str(kitti)).play(), "/points")
    assert play(bag, Transforms) == play(kitti, Transforms)
    for actual, expected in zip(play(bag), play(kitti), strict=True):
        assert actual.stamp == expected.stamp
        assert actual.frame == expected.frame
        assert actual.rows.tobytes() == expected.rows.tobytes()

    metadata = yaml.safe_load((bag / "metadata.yaml").read_text())["rosbag2_bagfile_information"]
    assert metadata["version"] == 8
    assert metadata["storage_identifier"] == "sqlite3"
    topics = [entry["topic_metadata"] for entry in metadata["topics_with_message_count"]]
    durability = {topic["name"]: yaml.safe_load(topic["offered_qos_profiles"])[0]["durability"] for topic in topics}
    assert durability["/tf_static"] == 1  # transient local
    assert durability["/points"] == 2  # volatile


def test_a_ros1_bag_with_two_cloud_topics_needs_bag_topic(tmp_path):
    path = tmp_path / "two.bag"
    write_ros1_bag(path, ["/front", "/back"])
    with pytest.raises(InputError, match=r"bag_topic.*/back, /front"):
        open_source(str(path))
    assert play(path, bag_topic="back")[0].rows.tolist() == [(2, 2, 2, 0.5)] * 3


@pytest.mark.parametrize("name", ["run#1", "what?", "a%20b", "dir#3/out é"])
def test_a_bag_name_may_hold_characters_that_are_special_in_a_uri(kitti, tmp_path, name):
    home = tmp_path / "home"
    home.mkdir()
    bag = home / name
    write_bag(bag, open_source(str(kitti)).play(), "/points")
    written_files = [path for path in home.rglob("*") if path.is_file()]
    database, metadata = sorted(written_files, key=lambda path: path.suffix)
    assert database.parent == metadata.parent == bag
    assert len(play(bag)) == 3
    upper_case_database = database.rename(database.with_suffix(".DB3"))
    assert len(play(upper_case_database)) == 3


def test_the_suffix_of_a_ros1_bag_may_be_in_capitals(tmp_path):
    write_ros1_bag(tmp_path / "A.BAG", ["/front"])
    assert len(play(tmp_path / "A.BAG")) == 1


def test_the_error_for_a_truncated_bag_names_it(tmp_path):
    path = tmp_path / "cut.bag"
    write_ros1_bag(path, ["/front"])
    path.write_bytes(path.read_bytes()[:4500])
    with pytest.raises(InputError, match=r"cut\.bag"):
        play(path)


@pytest.mark.parametrize(
    ("name", "scan_count", "point_count"),
    [
        ("luminar.bag", 5, None),
        ("ouster_os1_64", 1, 131072),
        ("packed26", 1, 64000),
        ("nuscenes/scan.pcd.bin", 1, 34688),
        ("sustech/000950.pcd", 1, 68242),
    ],
)
def test_real_files_of_other_sensors_are_read(shared, name, scan_count, point_count):
    played = play(shared / "data/clouds" / name)
    assert len(played) == scan_count
    if point_count is not None:
        assert len(played[0].rows) == point_count
    assert 5 < np.abs(played[0].rows["x"]).max() < 300


def test_rclpy_reads_the_messages_in_a_written_bag(kitti, scans, tmp_path):
    write_bag(tmp_path / "bag", open_source(str(kitti)).play(), "/points")
    query = "SELECT data FROM messages JOIN topics ON topic_id = topics.id WHERE name = '/points' ORDER BY timestamp"
    with closing(sqlite3.connect(tmp_path / "bag/bag.db3")) as database:
        messages = [deserialize_message(data, PointCloud2) for (data,) in database.execute(query)]
    assert [message.data.tobytes() for message in messages] == [scan.tobytes() for scan in scans]
