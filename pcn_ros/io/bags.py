"""Read ROS 1 and ROS 2 bags, and write ones that every ROS 2 distribution plays."""

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Any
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
from pcn_ros.io.recording import Event, Recording, Transforms
from pcn_ros.io.transforms import TF, TF_STATIC, TF_TYPE, decode_transforms, encode_transforms


class _BagPath(type(Path())):  # type: ignore[misc]
    """rosbags tells formats by a lower-case suffix, and formats paths into SQLite's URIs without escaping them."""

    @property
    def suffix(self) -> str:
        return str(super().suffix).lower()

    def __format__(self, spec: str) -> str:
        return str(self).translate({ord(mark): quote(mark) for mark in "%#?"})


def open_bag(path: Path, topic: str, skip: Callable[[str], None] | None) -> Recording:
    def reader() -> AnyReader:
        return AnyReader([_BagPath(path)], default_typestore=get_typestore(Stores.ROS2_HUMBLE))

    with reading(path, "bag"), reader() as bag:
        clouds = {
            name: info.msgcount for name, info in bag.topics.items() if info.msgtype == CLOUD_TYPE and info.msgcount
        }
        chosen = _choose(list(clouds), topic)

    def play() -> Iterator[Event]:
        with reading(path, "bag"), reader() as bag:
            wanted = [
                c for c in bag.connections if c.topic == chosen or (c.topic in (TF, TF_STATIC) and c.msgtype == TF_TYPE)
            ]
            scans = 0
            for connection, time, data in bag.messages(wanted):
                message = bag.deserialize(data, connection.msgtype)
                if connection.topic == chosen:
                    scans += 1
                    try:
                        yield Event(time, decode(message))
                    except InputError as error:
                        if skip is None:
                            raise InputError(f"cloud {scans}: {error}") from None
                        skip(f"skipped cloud {scans}: {error}")
                else:
                    yield Event(time, Transforms(decode_transforms(message), connection.topic == TF_STATIC))
            if scans < clouds[chosen]:
                raise InputError(f"it holds {scans} of the {clouds[chosen]} scans that it lists: is it truncated?")

    return Recording(clouds[chosen], play)


def _choose(topics: list[str], wanted: str) -> str:
    if not topics:
        raise InputError("this bag has no PointCloud2 messages")
    matches = [topic for topic in topics if not wanted or topic.lstrip("/") == wanted.lstrip("/")]
    if len(matches) != 1:
        problem = f"no clouds on '{wanted}'" if wanted else "several cloud topics"
        raise InputError(f"this bag has {problem}; set bag_topic (--bag-topic) to one of: {', '.join(topics)}")
    return matches[0]


def write_bag(folder: Path, events: Iterable[Event], topic: str) -> None:
    """sqlite3, metadata version 8 and Humble's types: the oldest form, which the newer distributions read too."""
    store = get_typestore(Stores.ROS2_HUMBLE)
    types = store.types.__getitem__
    connections: dict[str, Any] = {}
    bag = Writer(folder, version=8)
    bag.path = _BagPath(folder)
    with bag:
        for event in events:
            if isinstance(event.content, Scan):
                name, message = topic, encode(event.content, types, lambda data: np.frombuffer(data, np.uint8))
            else:
                name, message = TF_STATIC if event.content.static else TF, encode_transforms(event.content.items, types)
            if name not in connections:
                qos = [_qos(latched=name == TF_STATIC)]
                connections[name] = bag.add_connection(
                    name, message.__msgtype__, typestore=store, offered_qos_profiles=qos
                )
            bag.write(connections[name], event.time, store.serialize_cdr(message, message.__msgtype__))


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
