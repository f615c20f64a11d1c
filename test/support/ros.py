import itertools
import signal
import subprocess

import numpy as np
import rclpy
from geometry_msgs.msg import Point
from rclpy.executors import SingleThreadedExecutor
from rclpy.qos import QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import PointCloud2
from shape_msgs.msg import Mesh, MeshTriangle

from pcn_ros.cloud import Scan
from pcn_ros.ros.messages import cloud_message
from support.common import BIN, cloud, seen_object, wait_until

NUMBERS = itertools.count()


def car_message(stamp, ahead=0.0):
    points = seen_object()[0].copy()
    points[:, 0] += ahead
    return cloud_message(Scan(cloud(points, cluster_id=(7, "i4")), stamp, "lidar"))


def mesh_message(vertices, faces):
    points = [Point(x=x, y=y, z=z) for x, y, z in vertices.tolist()]
    return Mesh(vertices=points, triangles=[MeshTriangle(vertex_indices=row) for row in faces.astype(np.uint32)])


def mesh_arrays(mesh):
    vertices = np.array([(point.x, point.y, point.z) for point in mesh.vertices]).reshape(-1, 3)
    return vertices, np.array([each.vertex_indices for each in mesh.triangles], np.int64).reshape(-1, 3)


class Robot:
    """An outside ROS client and the node processes that it starts, in a namespace of their own."""

    def __init__(self, folder):
        self.namespace, self.folder, self.processes = f"/robot{next(NUMBERS)}", folder, {}
        self.context, self.clients = rclpy.Context(), {}
        rclpy.init(args=[], context=self.context)
        self.node = rclpy.create_node("client", namespace=self.namespace, context=self.context)
        self.executor = SingleThreadedExecutor(context=self.context)
        self.executor.add_node(self.node)

    def start(self, name, *parameters, arguments=()):
        scans = f"{self.namespace}/kitti/velo/pointcloud"
        command = [
            BIN / f"{name}_node",
            "--ros-args",
            "-r",
            f"__ns:={self.namespace}",
            "-r",
            f"/kitti/velo/pointcloud:={scans}",
        ]
        return self.run(name, [*command, *arguments, *(word for each in parameters for word in ("-p", each))])

    def run(self, name, command):
        with (self.folder / f"{name}.log").open("w") as log:
            self.processes[name] = subprocess.Popen(command, stdout=log, stderr=log)
        return self.processes[name]

    def log(self, name):
        return (self.folder / f"{name}.log").read_text()

    def listen(self, topic, kind=PointCloud2):
        heard = []
        subscription = self.node.create_subscription(kind, topic, heard.append, 100)
        return heard, subscription

    def hear(self, topic, kind=PointCloud2):
        heard, subscription = self.listen(topic, kind)
        self.until(lambda: self.node.count_publishers(subscription.topic_name), f"a publisher of {topic}")
        return heard

    def talk(self, topic, reliability=ReliabilityPolicy.RELIABLE):
        publisher = self.node.create_publisher(PointCloud2, topic, QoSProfile(depth=50, reliability=reliability))
        self.until(publisher.get_subscription_count, f"a subscriber of {topic}")
        return publisher

    def ask(self, publisher, message, heard):
        """Send until the answer with that header comes: discovery, or best effort, may lose the first."""
        for _ in range(30):
            publisher.publish(message)
            for _ in range(20):
                self.executor.spin_once(timeout_sec=0.05)
                if answers := [each for each in heard if each.header == message.header]:
                    return answers[0]
        raise AssertionError("no answer")

    def replay_when_linked(self, heard, *parameters, arguments=()):
        """Play a source once, after an empty scan has reached each list. On a busy machine, discovery takes seconds."""
        self.start("replay", "loop:=false", "wait_for:=linked", *parameters, arguments=arguments)
        publisher = self.talk("kitti/velo/pointcloud")
        for stamp in itertools.count():
            before = [len(each) for each in heard]
            self.ask(publisher, cloud_message(Scan(cloud(np.zeros((0, 3))), stamp, "probe")), heard[0])
            for _ in range(10):
                self.executor.spin_once(timeout_sec=0.02)
            if all(len(each) == count + 1 for each, count in zip(heard, before, strict=True)):
                break
            assert stamp < 100, "some topic stays silent"
        assert "playing" not in self.log("replay")
        for each in heard:
            each.clear()
        self.node.create_publisher(PointCloud2, "linked", 1)

    def call(self, kind, service, **request):
        if service not in self.clients:
            self.clients[service] = self._connect(kind, service)
        future = self.clients[service].call_async(kind.Request(**request))
        self.until(future.done, f"the answer of {service}")
        return future.result()

    def _connect(self, kind, service):
        """A server drops its answer if it has not yet discovered the client, so ask nothing until that is answered."""
        client = self.node.create_client(kind, service)
        self.until(client.service_is_ready, service)
        for _ in range(30):
            future = client.call_async(kind.Request())
            self.executor.spin_until_future_complete(future, timeout_sec=2)
            if future.done():
                return client
        raise AssertionError(f"no answer from {service}")

    def until(self, condition, what):
        return wait_until(condition, what, pause=lambda: self.executor.spin_once(timeout_sec=0.02))

    def close(self):
        """Every node must still be alive, or have been waited for, and end cleanly on Ctrl-C."""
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
