import stat
from pathlib import Path
from xml.etree import ElementTree

import pytest

from pcn_ros.ros import dds


def texts(profile, path):
    """The text of each element at a path such as `times/sec`, at any depth and in any XML namespace."""
    pattern = "/".join(f"{{*}}{tag}" for tag in path.split("/"))
    return [element.text for element in profile.findall(f".//{pattern}")]


@pytest.mark.parametrize(
    ("environment", "version", "has_udp"),
    [
        ({}, 3, True),
        ({"ROS_DISTRO": "jazzy"}, 2, True),
        ({"ROS_DISTRO": "humble", "ROS_LOCALHOST_ONLY": "1"}, 2, False),
        ({"ROS_DISTRO": "humble", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, 2, True),
        ({"ROS_DISTRO": "kilted", "ROS_AUTOMATIC_DISCOVERY_RANGE": "LOCALHOST"}, 3, False),
    ],
)
def test_the_profile_suits_the_distribution_and_has_udp_unless_ros_is_kept_local(environment, version, has_udp):
    variable = {2: "FASTRTPS_DEFAULT_PROFILES_FILE", 3: "FASTDDS_DEFAULT_PROFILES_FILE"}[version]
    delay_tag = {2: "heartbeatResponseDelay", 3: "heartbeat_response_delay"}[version]
    transports = ["pcn_ros_shm", "pcn_ros_udp"] if has_udp else ["pcn_ros_shm"]

    with dds.applied_profile(environment):
        profile = ElementTree.parse(environment[variable])
    assert texts(profile, "transport_descriptor/transport_id") == transports
    assert texts(profile, "userTransports/transport_id") == transports
    assert texts(profile, "segment_size") == [str(16 * 2**20)]
    assert texts(profile, f"data_reader/times/{delay_tag}/nanosec") == ["0"]


def test_the_profile_is_private_and_is_removed_even_after_an_error():
    environment = {}
    with pytest.raises(ZeroDivisionError), dds.applied_profile(environment):
        folder = Path(environment["FASTDDS_DEFAULT_PROFILES_FILE"]).parent
        assert stat.S_IMODE(folder.stat().st_mode) == 0o700
        raise ZeroDivisionError
    assert not folder.exists()
    assert environment == {}


@pytest.mark.parametrize("variable", dds.TRANSPORT_VARIABLES)
def test_transports_that_the_user_chose_by_a_variable_are_left_alone(variable):
    environment = {variable: "mine"}
    with dds.applied_profile(environment):
        assert environment == {variable: "mine"}
    assert environment == {variable: "mine"}


@pytest.mark.parametrize("name", dds.WORKING_FOLDER_PROFILES)
def test_a_profile_in_the_working_folder_is_left_alone(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path(name).touch()
    environment = {}
    with dds.applied_profile(environment):
        assert environment == {}


def test_isolation_changes_the_domain_and_forgets_the_peers():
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
