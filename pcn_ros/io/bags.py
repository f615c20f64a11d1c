"""Read ROS 1 and ROS 2 bags, and write bags that every ROS 2 distribution plays."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from urllib.parse import quote

import numpy as np
from rosbags import interfaces
from rosbags.highlevel import AnyReader
from rosbags.rosbag2 import Writer
from rosbags.typesys import Stores, get_typestore

from pcn_ros.cloud import Scan
from pcn_ros.errors import InputError
from pcn_ros.io.files import reading
from pcn_ros.io.pointcloud2 import CLOUD_TYPE, decode, encode
from pcn_ros.io.recording import RecordedMessage, Recording, Transforms
from pcn_ros.io.transforms import TF_STATIC_TOPIC, TF_TOPIC, TF_TYPE, decode_transforms, encode_transforms


class _BagPath(type(Path())):  # type: ignore[misc]
    """A path that works around two faults of rosbags, which has no option for either.

    test/io/test_library_internals.py fails when rosbags changes them.
    """

    @property
    def suffix(self) -> str:
        """rosbags recognises only lower-case suffixes."""
        return str(super().suffix).lower()

    def __format__(self, spec: str) -> str:
        """rosbags puts a path into an SQLite URI with an f-string, without escaping it."""
        return str(self).translate({ord(character): quote(character) for character in "%#?"})


def open_bag(path: Path, topic: str, skip: Callable[[str], None] | None) -> Recording:
    """The clouds on `topic`, and TF. `topic` may be empty if the bag has only one cloud topic.

    A malformed cloud is an error, unless `skip` is given: it is then skipped, and `skip` is called with the reason.
    """
    with reading(path, "bag"), _reader(path) as bag:
        cloud_counts = {
            name: info.msgcount for name, info in bag.topics.items() if info.msgtype == CLOUD_TYPE and info.msgcount
        }
        cloud_topic = _choose_topic(list(cloud_counts), topic)
    scan_count = cloud_counts[cloud_topic]
    return Recording(scan_count, lambda: _play(path, cloud_topic, scan_count, skip))


def _reader(path: Path) -> AnyReader:
    return AnyReader([_BagPath(path)], default_typestore=get_typestore(Stores.ROS2_HUMBLE))


def _choose_topic(cloud_topics: list[str], requested: str) -> str:
    if not cloud_topics:
        raise InputError("this bag has no PointCloud2 messages")
    matches = [topic for topic in cloud_topics if not requested or topic.lstrip("/") == requested.lstrip("/")]
    if len(matches) != 1:
        problem = f"no clouds on '{requested}'" if requested else "several cloud topics"
        raise InputError(f"this bag has {problem}; set bag_topic (--bag-topic) to one of: {', '.join(cloud_topics)}")
    return matches[0]


def _play(
    path: Path, cloud_topic: str, scan_count: int, skip: Callable[[str], None] | None
) -> Iterator[RecordedMessage]:
    with reading(path, "bag"), _reader(path) as bag:
        connections = [
            connection for connection in bag.connections if connection.topic == cloud_topic or _is_tf(connection)
        ]
        scans_read = 0
        for connection, time, data in bag.messages(connections):
            message = bag.deserialize(data, connection.msgtype)
            if connection.topic != cloud_topic:
                yield RecordedMessage(
                    time, Transforms(decode_transforms(message), static=connection.topic == TF_STATIC_TOPIC)
                )
                continue
            scans_read += 1
            try:
                scan = decode(message)
            except InputError as error:
                if skip is None:
                    raise InputError(f"cloud {scans_read}: {error}") from None
                skip(f"skipped cloud {scans_read}: {error}")
            else:
                yield RecordedMessage(time, scan)
        if scans_read < scan_count:
            raise InputError(f"it holds {scans_read} of the {scan_count} scans that it lists: is it truncated?")


def _is_tf(connection: interfaces.Connection) -> bool:
    return connection.topic in (TF_TOPIC, TF_STATIC_TOPIC) and connection.msgtype == TF_TYPE


def write_bag(folder: Path, events: Iterable[RecordedMessage], topic: str) -> None:
    """Write scans on `topic`, and TF, in the form that Humble writes: later distributions read that too."""
    typestore = get_typestore(Stores.ROS2_HUMBLE)
    types = typestore.types.__getitem__
    connections: dict[str, interfaces.Connection] = {}
    bag = Writer(folder, version=8)
    # The constructor converts its argument to a plain Path.
    bag.path = _BagPath(folder)
    with bag:
        for event in events:
            if isinstance(event.content, Scan):
                event_topic = topic
                message = encode(event.content, types, lambda data: np.frombuffer(data, np.uint8))
            else:
                event_topic = TF_STATIC_TOPIC if event.content.static else TF_TOPIC
                message = encode_transforms(event.content.items, types)
            if event_topic not in connections:
                qos = _qos(latched=event_topic == TF_STATIC_TOPIC)
                connections[event_topic] = bag.add_connection(
                    event_topic, message.__msgtype__, typestore=typestore, offered_qos_profiles=[qos]
                )
            bag.write(connections[event_topic], event.time, typestore.serialize_cdr(message, message.__msgtype__))


def _qos(latched: bool) -> interfaces.Qos:
    unset = interfaces.QosTime(0, 0)
    return interfaces.Qos(
        history=interfaces.QosHistory.KEEP_LAST,
        depth=10,
        reliability=interfaces.QosReliability.RELIABLE,
        durability=interfaces.QosDurability.TRANSIENT_LOCAL if latched else interfaces.QosDurability.VOLATILE,
        deadline=unset,
        lifespan=unset,
        liveliness=interfaces.QosLiveliness.AUTOMATIC,
        liveliness_lease_duration=unset,
        avoid_ros_namespace_conventions=False,
    )
