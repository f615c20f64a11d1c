"""The nodes' Fast DDS profiles. All are built from one template, config/fastdds.xml."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.resources import files
from pathlib import Path
from xml.dom import minidom

TEMPLATE = "config/fastdds.xml"
UDP_TRANSPORT_ID = "pcn_ros_udp"
# Fast DDS writes here itself, so it is writable even in a container with a read-only /tmp.
SHARED_MEMORY_FOLDER = "/dev/shm"
# With no delay, a reader asks again at once for a fragment that it lost.
READER_PROFILE = """<data_reader profile_name="pcn_ros_reader" is_default_profile="true">
  <times><{delay_tag}><sec>0</sec><nanosec>0</nanosec></{delay_tag}></times>
</data_reader>"""
# By the major version of Fast DDS.
DELAY_TAGS = {2: "heartbeatResponseDelay", 3: "heartbeat_response_delay"}


def profile_xml(version: int, with_udp: bool) -> bytes:
    """The template with READER_PROFILE added, for a major version of Fast DDS."""
    document = minidom.parseString((files("pcn_ros") / TEMPLATE).read_bytes())
    if not with_udp:
        _remove_transport(document, UDP_TRANSPORT_ID)
    reader_xml = READER_PROFILE.format(delay_tag=DELAY_TAGS[version])
    (reader,) = minidom.parseString(reader_xml).getElementsByTagName("data_reader")
    (profiles,) = document.getElementsByTagName("profiles")
    profiles.appendChild(document.importNode(reader, deep=True))
    return document.toxml(encoding="UTF-8")


@contextmanager
def profile_file(version: int, with_udp: bool) -> Iterator[Path]:
    """The profile as a file that lasts for this block, in a new folder that no other user can enter.

    Fast DDS wants a file with a real name, and the install may be read-only.
    """
    parent = SHARED_MEMORY_FOLDER if os.access(SHARED_MEMORY_FOLDER, os.W_OK) else None
    with tempfile.TemporaryDirectory(prefix="pcn_ros-dds-", dir=parent) as folder:
        path = Path(folder, "profile.xml")
        path.write_bytes(profile_xml(version, with_udp))
        yield path


def _remove_transport(document: minidom.Document, transport_id: str) -> None:
    """Remove both the transport's descriptor and the participant's reference to it."""
    id_element = f"<transport_id>{transport_id}</transport_id>"
    for list_tag in ("transport_descriptors", "userTransports"):
        (transports,) = document.getElementsByTagName(list_tag)
        for transport in list(transports.childNodes):
            if id_element in transport.toxml():
                transports.removeChild(transport)
