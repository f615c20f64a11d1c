from pathlib import Path

import pytest

from pcn_ros.ros import dds


@pytest.mark.parametrize(
    ("environment", "variable", "open_udp"),
    [
        ({}, "FASTDDS_DEFAULT_PROFILES_FILE", True),
        ({"ROS_DISTRO": "jazzy"}, "FASTRTPS_DEFAULT_PROFILES_FILE", True),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "1"}, "FASTRTPS_DEFAULT_PROFILES_FILE", False),
        (
            {"ROS_DISTRO": "kilted", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"},
            "FASTDDS_DEFAULT_PROFILES_FILE",
            False,
        ),
    ],
)
def test_the_profile_serves_other_machines_unless_ros_is_kept_local(environment, variable, open_udp):
    dds.apply_profile(environment)
    assert ("UDPv4" in Path(environment[variable]).read_text()) == open_udp


@pytest.mark.parametrize("variable", dds.OWN_TRANSPORT_VARIABLES)
def test_a_user_s_own_transport_is_left_alone(variable):
    environment = {variable: "mine"}
    dds.apply_profile(environment)
    assert environment == {variable: "mine"}


def test_isolation_leaves_the_robot_s_domain_and_peers():
    environment = {
        "ROS_DISTRO": "humble",
        "ROS_DOMAIN_ID": "5",
        "ROS_STATIC_PEERS": "robot",
        "ROS_DISCOVERY_SERVER": "robot",
    }
    dds.isolate(environment)
    assert environment.pop("ROS_DOMAIN_ID") not in ("0", "5")
    assert environment == {
        "ROS_DISTRO": "humble",
        "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST",
        "ROS_LOCALHOST_ONLY": "1",
    }
