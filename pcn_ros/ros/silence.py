"""What a node says when no cloud comes."""

from rclpy.node import Node
from rclpy.subscription import Subscription

from pcn_ros.io.pointcloud2 import CLOUD_TYPE

SILENCE_TIMEOUT = 5.0  # seconds with no input after which a node warns
START_UP_TIMEOUT = 30.0
# The nodes whose clouds are results, and never a sensor's scans.
OUR_NODES = ("segmentation_node", "completion_node", "merge_node")


def has_upstream_node(node: Node, names: tuple[str, ...]) -> bool:
    nodes = node.get_node_names_and_namespaces()
    return any((name, node.get_namespace()) in nodes for name in names)


def describe_silence(node: Node, inputs: list[Subscription]) -> str:
    topics = " and on ".join(_describe_input(node, subscription.topic_name) for subscription in inputs)
    return f"waiting for clouds on {topics}. Other cloud topics: {', '.join(_other_cloud_topics(node)) or 'none'}"


def _describe_input(node: Node, topic: str) -> str:
    return f"{topic}, whose publisher is silent" if node.count_publishers(topic) else f"{topic}, which has no publisher"


def _other_cloud_topics(node: Node) -> list[str]:
    """The PointCloud2 topics that someone else publishes, and that this node does not use."""
    used = {subscription.topic_name for subscription in node.subscriptions}
    ours = (*OUR_NODES, node.get_name())
    return sorted(
        topic
        for topic, types in node.get_topic_names_and_types()
        if CLOUD_TYPE in types
        and topic not in used
        and any(publisher.node_name not in ours for publisher in node.get_publishers_info_by_topic(topic))
    )
