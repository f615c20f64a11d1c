"""One request to the gripper node, and the loading of its mesh from a file or a message."""

import threading
import time
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from std_msgs.msg import Header

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array
from pcn_ros.io.meshes import check_mesh
from pcn_ros.io.parts import Part, file_hash, mesh_hash, read_part
from pcn_ros.ros.cdr import deserialise_mesh


@dataclass(frozen=True, eq=False)
class ReceivedMesh:
    """A mesh from the topic, in metres. It is hashed once, on arrival, and not checked until it is loaded."""

    vertices: Array  # (V, 3)
    faces: Array  # (F, 3)
    sha256: str

    @classmethod
    def from_bytes(cls, serialised: bytes) -> "ReceivedMesh":
        vertices, faces = deserialise_mesh(serialised)
        return cls(vertices, faces, mesh_hash(vertices, faces))

    def to_part(self) -> Part:
        try:
            mesh = check_mesh(self.vertices, self.faces)
        except InputError as error:
            raise InputError(f"mesh: {error}") from None
        return Part("mesh", mesh.vertices, mesh.faces, "m", "given", self.sha256)


MeshSource = str | ReceivedMesh  # A string is a file's path or URI.
NO_MESH = ""


@dataclass
class GraspRequest:
    number: int
    source: MeshSource
    header: Header
    answered: bool = False  # its result or its error has been published
    cancelled: threading.Event = field(default_factory=threading.Event)
    start_time: float = field(default_factory=time.monotonic)
    _file_sha256: str = ""  # empty until the file is read

    @property
    def has_mesh(self) -> bool:
        return self.source != NO_MESH

    @property
    def is_pending(self) -> bool:
        return self.has_mesh and not self.answered

    @property
    def source_name(self) -> str:
        return self.source if isinstance(self.source, str) else "mesh"

    def status_values(self) -> dict[str, object]:
        """What identifies this request on suction/status."""
        sha256 = self._file_sha256 if isinstance(self.source, str) else self.source.sha256
        stamp = f"{self.header.stamp.sec}.{self.header.stamp.nanosec:09}"
        return {"request": self.number, "sha256": sha256, "source": self.source_name, "stamp": stamp}

    def load_part(self, file_unit: str) -> Part:
        if isinstance(self.source, ReceivedMesh):
            return self.source.to_part()
        path = _resolve_uri(self.source)
        try:
            part = read_part(path, file_unit)
        except Exception:
            # The status identifies a file that was refused, too.
            self._file_sha256 = file_hash(path)
            raise
        self._file_sha256 = part.sha256
        return part


def _resolve_uri(uri: str) -> Path:
    """The file that a package:// URI, a file:// URI or a plain path names."""
    if uri.startswith("package://"):
        return _resolve_package_uri(uri)
    if uri.startswith("file://"):
        return Path(unquote(uri.removeprefix("file://"))).expanduser()
    return Path(uri).expanduser()


def _resolve_package_uri(uri: str) -> Path:
    from ament_index_python import get_package_share_directory

    package, _, relative_path = uri.removeprefix("package://").partition("/")
    try:
        return Path(get_package_share_directory(package)) / unquote(relative_path)
    except (KeyError, OSError, ValueError):
        raise InputError(f"{uri}: no package '{package}' is found: source its workspace") from None
