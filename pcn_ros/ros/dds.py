"""The environment variables that DDS reads when a process starts its first node."""

import os
import random
import socket
from collections.abc import Iterator, MutableMapping
from contextlib import contextmanager
from pathlib import Path

from pcn_ros.errors import PcnError
from pcn_ros.ros.dds_profile import profile_file

Environment = MutableMapping[str, str]

# The variable that names the XML profile, by the major version of Fast DDS.
PROFILE_VARIABLES = {2: "FASTRTPS_DEFAULT_PROFILES_FILE", 3: "FASTDDS_DEFAULT_PROFILES_FILE"}
FAST_DDS_2_DISTRIBUTIONS = ("humble", "iron", "jazzy")
# A user who sets one of these variables, or has one of these files, has chosen their own transports.
TRANSPORT_VARIABLES = (*PROFILE_VARIABLES.values(), "FASTDDS_BUILTIN_TRANSPORTS")
WORKING_FOLDER_PROFILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
# These can point discovery at other machines.
PEER_VARIABLES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE", "CYCLONEDDS_URI")

DOMAIN_IDS = range(1, 101)  # 0 is everyone's default, and ROS advises against going much higher
# By the RTPS standard, a domain's first participant listens for discovery on port 7410 + 250 * domain.
FIRST_DISCOVERY_PORT = 7410
PORTS_PER_DOMAIN = 250


@contextmanager
def applied_profile(environment: Environment = os.environ) -> Iterator[None]:
    """Give Fast DDS a shared-memory segment that holds whole clouds, unless the user has set it up already.

    The process must create its first node inside this block. DDS reads the profile then, and never again.
    """
    if _user_chose_transports(environment):
        yield
        return
    version = fast_dds_version(environment)
    variable = PROFILE_VARIABLES[version]
    # When ROS is kept to localhost it adds a restricted UDP transport itself. An open one beside it would undo that.
    with profile_file(version, with_udp=not _is_localhost_only(environment)) as path:
        environment[variable] = str(path)
        try:
            yield
        finally:
            environment.pop(variable, None)


def fast_dds_version(environment: Environment = os.environ) -> int:
    """The major version. With no ROS sourced, rclpy comes from Kilted's wheels, which have version 3."""
    return 2 if environment.get("ROS_DISTRO") in FAST_DDS_2_DISTRIBUTIONS else 3


def isolate(environment: Environment = os.environ) -> None:
    """Keep ROS to this machine, and to a domain that no other process on it uses."""
    for name in (*TRANSPORT_VARIABLES, *PEER_VARIABLES, "ROS_LOCALHOST_ONLY"):
        environment.pop(name, None)
    environment["ROS_DOMAIN_ID"] = str(_find_unused_domain(avoid=environment.get("ROS_DOMAIN_ID")))
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if environment.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"


def _user_chose_transports(environment: Environment) -> bool:
    if any(environment.get(name) for name in TRANSPORT_VARIABLES):
        return True
    return any(Path(name).exists() for name in WORKING_FOLDER_PROFILES)


def _is_localhost_only(environment: Environment) -> bool:
    # Kilted no longer reads this variable.
    if environment.get("ROS_LOCALHOST_ONLY") == "1" and environment.get("ROS_DISTRO") in FAST_DDS_2_DISTRIBUTIONS:
        return True
    has_discovery_range = environment.get("ROS_DISTRO") != "humble"
    return has_discovery_range and environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST"


def _find_unused_domain(avoid: str | None) -> int:
    for domain in random.SystemRandom().sample(DOMAIN_IDS, len(DOMAIN_IDS)):
        if str(domain) != avoid and _is_port_free(FIRST_DISCOVERY_PORT + PORTS_PER_DOMAIN * domain):
            return domain
    raise PcnError("every ROS domain from 1 to 100 is in use on this machine")


def _is_port_free(port: int) -> bool:
    with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
        try:
            probe.bind(("127.0.0.1", port))
        except OSError:
            return False
    return True
