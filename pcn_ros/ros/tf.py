"""/tf and /tf_static. The pip wheels of ROS have no tf2_msgs, and the nodes then do without."""

from collections.abc import Callable
from importlib.util import find_spec
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from pcn_ros.io.transform_buffer import TransformBuffer
from pcn_ros.io.transforms import TF_STATIC_TOPIC, TF_TOPIC, TF_TYPE, Transform, decode_transforms, encode_transforms
from pcn_ros.ros.messages import message_type

HAS_TF = find_spec("tf2_msgs") is not None
QOS_DEPTH = 100


def listen_to_transforms(node: Node, report: Callable[[str], None]) -> TransformBuffer:
    """A buffer that the node's executor keeps filled."""
    buffer = TransformBuffer()

    def on_message(message: Any, is_static: bool) -> None:
        buffer.add_all(decode_transforms(message), is_static, report)

    if HAS_TF:
        # Best effort matches every publisher, and a lost sample is bridged by the next.
        dynamic = QoSProfile(depth=QOS_DEPTH, reliability=ReliabilityPolicy.BEST_EFFORT)
        static = QoSProfile(depth=QOS_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(message_type(TF_TYPE), TF_TOPIC, lambda message: on_message(message, False), dynamic)
        node.create_subscription(
            message_type(TF_TYPE), TF_STATIC_TOPIC, lambda message: on_message(message, True), static
        )
    return buffer


class TransformPublisher:
    def __init__(self, node: Node) -> None:
        latched = QoSProfile(depth=1, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._dynamic_publisher = node.create_publisher(message_type(TF_TYPE), TF_TOPIC, QOS_DEPTH)
        self._static_publisher = node.create_publisher(message_type(TF_TYPE), TF_STATIC_TOPIC, latched)
        self._static_by_child: dict[str, Transform] = {}

    def publish(self, transforms: list[Transform], is_static: bool) -> None:
        if not is_static:
            self._dynamic_publisher.publish(encode_transforms(transforms, message_type))
            return
        # A late subscriber gets only the last message, so that must hold every static transform so far.
        static_by_child = self._static_by_child | {transform.child: transform for transform in transforms}
        if static_by_child != self._static_by_child:
            self._static_by_child = static_by_child
            self._static_publisher.publish(encode_transforms(list(static_by_child.values()), message_type))
