"""Messages for tests, and a ROS client that starts the nodes as processes and talks to them from outside."""

import itertools
import signal
import subprocess

import numpy as np
import rclpy
from geometry_msgs.msg import Point
from lifecycle_msgs.msg import Transition
from lifecycle_msgs.srv import ChangeState, GetState
from rcl_interfaces.srv import SetParameters
from rclpy.executors import SingleThreadedExecutor
from rclpy.parameter import Parameter
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2
from shape_msgs.msg import Mesh, MeshTriangle

from pcn_ros.cloud import Scan
from pcn_ros.ros.messages import cloud_message
from support.common import BIN, cloud, seen_object, wait_until

SCANS = "kitti/velo/pointcloud"  # the topic of raw scans, within a Robot's namespace
NAMESPACE_NUMBERS = itertools.count()
MAX_ATTEMPTS = 30


def car_message(stamp, ahead=0.0):
    """One car's points as cluster 7, moved `ahead` metres along x."""
    points = seen_object()[0].copy()
    points[:, 0] += ahead
    return cloud_message(Scan(cloud(points, cluster_id=(7, "i4")), stamp, "lidar"))


def mesh_message(vertices, faces):
    points = [Point(x=x, y=y, z=z) for x, y, z in vertices.tolist()]
    triangles = [MeshTriangle(vertex_indices=face) for face in faces.astype(np.uint32)]
    return Mesh(vertices=points, triangles=triangles)


def mesh_arrays(mesh):
    """The (V, 3) vertices and (F, 3) faces of a Mesh message."""
    vertices = np.array([(point.x, point.y, point.z) for point in mesh.vertices]).reshape(-1, 3)
    faces = np.array([triangle.vertex_indices for triangle in mesh.triangles], np.int64).reshape(-1, 3)
    return vertices, faces


def status_values(status):
    """The keys and values of a DiagnosticStatus."""
    return {pair.key: pair.value for pair in status.values}


class Robot:
    """An outside ROS client and the node processes that it starts, in a namespace of their own.

    A node is named without its suffix: "completion" is completion_node.
    """

    def __init__(self, log_folder):
        self.namespace = f"/robot{next(NAMESPACE_NUMBERS)}"
        self.processes = {}
        self._log_folder = log_folder
        self._service_clients = {}
        self.context = rclpy.Context()
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("client", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def start(self, name, *parameters, arguments=()):
        """Start a node. Each parameter is `name:=value`, and `arguments` are other ROS arguments."""
        command = [BIN / f"{name}_node", "--ros-args"]
        command += ["-r", f"__ns:={self.namespace}"]
        command += ["-r", f"/{SCANS}:={self.namespace}/{SCANS}"]
        command += arguments
        for parameter in parameters:
            command += ["-p", parameter]
        return self.start_process(name, command)

    def start_process(self, name, command):
        with (self._log_folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log)
        return self.processes[name]

    def log(self, name):
        return (self._log_folder / f"{name}.log").read_text()

    def subscribe(self, topic, message_class=PointCloud2):
        """Subscribe. Returns the list that messages are appended to, and the subscription."""
        received = []
        subscription = self.node.create_subscription(message_class, topic, received.append, 100)
        return received, subscription

    def subscribe_and_wait(self, topic, message_class=PointCloud2):
        """Subscribe, and wait for a publisher. Returns the list that messages are appended to."""
        received, subscription = self.subscribe(topic, message_class)
        self.spin_until(lambda: self.node.count_publishers(subscription.topic_name), f"a publisher of {topic}")
        return received

    def advertise_and_wait(self, topic, reliability=ReliabilityPolicy.RELIABLE):
        """Create a publisher of clouds, and wait for a subscriber."""
        publisher = self.node.create_publisher(PointCloud2, topic, QoSProfile(depth=50, reliability=reliability))
        self.spin_until(publisher.get_subscription_count, f"a subscriber of {topic}")
        return publisher

    def publish_until_answered(self, publisher, message, received):
        """Publish until an answer with the same header arrives. Slow discovery, or best effort, may lose the first."""
        for _ in range(MAX_ATTEMPTS):
            publisher.publish(message)
            for _ in range(20):
                self.executor.spin_once(timeout_sec=0.05)
                for answer in received:
                    if answer.header == message.header:
                        return answer
        raise AssertionError("no answer")

    def replay_when_connected(self, inboxes, *parameters, arguments=()):
        """Play a source once, but only after an empty scan's answers have reached every list in `inboxes`.

        On a busy machine discovery takes seconds, and the first scans would be lost.
        """
        self.start("replay", "loop:=false", "wait_for:=linked", *parameters, arguments=arguments)
        self._probe_until_connected(inboxes)
        assert "playing" not in self.log("replay")
        for inbox in inboxes:
            inbox.clear()
        self.node.create_publisher(PointCloud2, "linked", 1)

    def call(self, service_class, service, **request):
        if service not in self._service_clients:
            self._service_clients[service] = self._connect_to_service(service_class, service)
        future = self._service_clients[service].call_async(service_class.Request(**request))
        self.spin_until(future.done, f"the answer of {service}")
        return future.result()

    def set_parameter(self, name, parameter, value):
        """Returns the SetParametersResult."""
        change = Parameter(parameter, value=value).to_parameter_msg()
        return self.call(SetParameters, f"{name}_node/set_parameters", parameters=[change]).results[0]

    def change_state(self, name, **transition):
        """Request a lifecycle transition by its `id` or `label`. Returns whether it succeeded."""
        return self.call(ChangeState, f"{name}_node/change_state", transition=Transition(**transition)).success

    def lifecycle_state(self, name):
        return self.call(GetState, f"{name}_node/get_state").current_state.label

    def spin_until(self, condition, what):
        """Spin until the condition gives a true value, and return that value."""
        return wait_until(condition, what, pause=lambda: self.executor.spin_once(timeout_sec=0.02))

    def spin_briefly(self, timeout=0.03):
        """Let messages that are already on their way arrive."""
        for _ in range(10):
            self.executor.spin_once(timeout_sec=timeout)

    def close(self):
        """Every node that the test did not wait for must still be alive, and must end cleanly on Ctrl-C."""
        running = {name: process for name, process in self.processes.items() if process.returncode is None}
        for process in running.values():
            process.send_signal(signal.SIGINT)
        self.executor.shutdown()
        self.node.destroy_node()
        self.context.try_shutdown()
        try:
            for name, process in running.items():
                assert process.wait(30) == 0, self.log(name)
                assert "Traceback" not in self.log(name)
        finally:
            for process in running.values():
                process.kill()

    def _probe_until_connected(self, inboxes):
        publisher = self.advertise_and_wait(SCANS)
        for stamp in range(101):
            expected_counts = [len(inbox) + 1 for inbox in inboxes]
            empty_scan = cloud_message(Scan(cloud(np.zeros((0, 3))), stamp, "probe"))
            self.publish_until_answered(publisher, empty_scan, inboxes[0])
            self.spin_briefly(timeout=0.02)
            if [len(inbox) for inbox in inboxes] == expected_counts:
                return
        raise AssertionError("some topic stays silent")

    def _connect_to_service(self, service_class, service):
        """A server drops answers until it has discovered the client, so send empty requests until one is answered."""
        client = self.node.create_client(service_class, service)
        self.spin_until(client.service_is_ready, service)
        for _ in range(MAX_ATTEMPTS):
            future = client.call_async(service_class.Request())
            self.executor.spin_until_future_complete(future, timeout_sec=2)
            if future.done():
                return client
        raise AssertionError(f"no answer from {service}")
