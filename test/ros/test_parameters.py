"""Declaring a settings class's parameters, on a node in this process."""

import pytest
import rclpy

from pcn_ros.ros.parameters import declare_settings, given_parameter_names, read_settings
from pcn_ros.settings import SegmentationNodeSettings


@pytest.fixture
def node(robot, tmp_path):
    params_file = tmp_path / "mine.yaml"
    params_file.write_text("/**:\n  ros__parameters:\n    max_rnage: 5.0\n")
    arguments = ["--ros-args", "--params-file", str(params_file), "-p", "max_range:=50", "-p", "ego_box:=[]"]
    node = rclpy.create_node("configured", context=robot.context, cli_args=arguments)
    yield node
    node.destroy_node()


def test_rclpy_still_keeps_the_given_names_in_its_private_attribute(node):
    assert given_parameter_names(node) == {"max_rnage", "max_range", "ego_box"}


def test_given_values_are_applied_an_empty_list_means_the_default_and_unknown_names_stay_undeclared(node):
    declare_settings(node, SegmentationNodeSettings)
    assert read_settings(node, SegmentationNodeSettings) == SegmentationNodeSettings(max_range=50)
    assert node.describe_parameter("max_range").floating_point_range[0].to_value == 300
    assert not node.has_parameter("max_rnage")
