"""TF transforms as plain values, and their conversion to and from tf2_msgs/TFMessage."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from scipy.spatial.transform import Rotation

from pcn_ros.geometry import Array, pose_matrix
from pcn_ros.io.pointcloud2 import MessageTypeLookup, make_header, stamp_of

TF_TYPE = "tf2_msgs/msg/TFMessage"
TF_TOPIC = "/tf"
TF_STATIC_TOPIC = "/tf_static"


@dataclass(frozen=True)
class Transform:
    """The pose of the frame `child` in the frame `parent`."""

    stamp: int  # nanoseconds
    parent: str
    child: str
    translation: tuple[float, ...]  # x y z
    rotation: tuple[float, ...]  # a quaternion x y z w

    @classmethod
    def from_pose(cls, stamp: int, parent: str, child: str, pose: Array) -> "Transform":
        return cls(stamp, parent, child, tuple(pose[:3, 3]), tuple(Rotation.from_matrix(pose[:3, :3]).as_quat()))

    def as_pose(self) -> Array:
        """(4, 4)"""
        return pose_matrix(Rotation.from_quat(self.rotation).as_matrix(), self.translation)


def decode_transforms(message: Any) -> list[Transform]:
    return [_decode_transform(stamped) for stamped in message.transforms]


def _decode_transform(stamped: Any) -> Transform:
    translation = stamped.transform.translation
    rotation = stamped.transform.rotation
    return Transform(
        stamp=stamp_of(stamped.header),
        parent=stamped.header.frame_id,
        child=stamped.child_frame_id,
        translation=(translation.x, translation.y, translation.z),
        rotation=(rotation.x, rotation.y, rotation.z, rotation.w),
    )


def encode_transforms(transforms: list[Transform], types: MessageTypeLookup) -> Any:
    return types(TF_TYPE)(transforms=[_encode_transform(transform, types) for transform in transforms])


def _encode_transform(transform: Transform, types: MessageTypeLookup) -> Any:
    return types("geometry_msgs/msg/TransformStamped")(
        header=make_header(transform.stamp, transform.parent, types),
        child_frame_id=transform.child,
        transform=types("geometry_msgs/msg/Transform")(
            translation=xyz_message("Vector3", transform.translation, types),
            rotation=xyz_message("Quaternion", transform.rotation, types),
        ),
    )


def xyz_message(name: str, values: Iterable[float], types: MessageTypeLookup) -> Any:
    """A geometry_msgs "Point", "Vector3" or "Quaternion", from its three or four values."""
    components = dict(zip("xyzw", map(float, values), strict=False))
    return types(f"geometry_msgs/msg/{name}")(**components)
