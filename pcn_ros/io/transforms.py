"""TF transforms as plain values, and their messages."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from pcn_ros.io.pointcloud2 import Types, header, stamp_of

TF_TYPE = "tf2_msgs/msg/TFMessage"
TF, TF_STATIC = "/tf", "/tf_static"


@dataclass(frozen=True)
class Transform:
    stamp: int
    parent: str
    child: str
    translation: tuple[float, ...]
    rotation: tuple[float, ...]  # x y z w


def decode_transforms(message: Any) -> list[Transform]:
    return [
        Transform(
            stamp_of(each.header),
            each.header.frame_id,
            each.child_frame_id,
            tuple(getattr(each.transform.translation, axis) for axis in "xyz"),
            tuple(getattr(each.transform.rotation, axis) for axis in "xyzw"),
        )
        for each in message.transforms
    ]


def xyz_message(name: str, values: Iterable[float], types: Types) -> Any:
    """A geometry_msgs Point, Vector3 or Quaternion."""
    return types(f"geometry_msgs/msg/{name}")(**dict(zip("xyzw", map(float, values), strict=False)))


def encode_transforms(transforms: list[Transform], types: Types) -> Any:
    stamped = [
        types("geometry_msgs/msg/TransformStamped")(
            header=header(each.stamp, each.parent, types),
            child_frame_id=each.child,
            transform=types("geometry_msgs/msg/Transform")(
                translation=xyz_message("Vector3", each.translation, types),
                rotation=xyz_message("Quaternion", each.rotation, types),
            ),
        )
        for each in transforms
    ]
    return types(TF_TYPE)(transforms=stamped)
