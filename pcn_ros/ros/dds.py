"""The environment that DDS reads when a process starts its first node."""

import os
import random
import socket
from collections.abc import MutableMapping
from importlib.resources import files
from pathlib import Path

from pcn_ros.errors import PcnError

PROFILE_VARIABLES = ("FASTRTPS_DEFAULT_PROFILES_FILE", "FASTDDS_DEFAULT_PROFILES_FILE")
OWN_TRANSPORT_VARIABLES = (*PROFILE_VARIABLES, "FASTDDS_BUILTIN_TRANSPORTS")
WORKING_FOLDER_PROFILES = ("DEFAULT_FASTRTPS_PROFILES.xml", "DEFAULT_FASTDDS_PROFILES.xml")
PEER_VARIABLES = ("ROS_STATIC_PEERS", "ROS_DISCOVERY_SERVER", "ROS2_EASY_MODE", "CYCLONEDDS_URI")
Environment = MutableMapping[str, str]


def apply_profile(environment: Environment = os.environ) -> None:
    """Give Fast DDS a shared-memory segment that holds whole clouds, unless the user has set it up already."""
    if any(map(environment.get, OWN_TRANSPORT_VARIABLES)) or any(
        Path(name).exists() for name in WORKING_FOLDER_PROFILES
    ):
        return
    distribution = environment.get("ROS_DISTRO")
    # ROS adds its own restricted UDP transport in these modes, and an open one beside it would undo them.
    local = environment.get("ROS_LOCALHOST_ONLY") == "1" or (
        environment.get("ROS_AUTOMATIC_DISCOVERY_RANGE") == "LOCALHOST" and distribution != "humble"
    )
    version = 2 if distribution in ("humble", "iron", "jazzy") else 3
    profile = files("pcn_ros") / f"config/dds/{'local' if local else 'open'}{version}.xml"
    environment[PROFILE_VARIABLES[version - 2]] = str(profile)


def isolate(environment: Environment = os.environ) -> None:
    """Keep to this machine and to a domain that nothing here uses."""
    for name in (*OWN_TRANSPORT_VARIABLES, *PEER_VARIABLES, "ROS_LOCALHOST_ONLY"):
        environment.pop(name, None)
    taken = environment.get("ROS_DOMAIN_ID")
    environment["ROS_DOMAIN_ID"] = str(_unused_domain(taken))
    environment["ROS_AUTOMATIC_DISCOVERY_RANGE"] = "LOCALHOST"
    if environment.get("ROS_DISTRO") == "humble":
        environment["ROS_LOCALHOST_ONLY"] = "1"


def _unused_domain(taken: str | None) -> int:
    for domain in random.SystemRandom().sample(range(1, 101), 100):
        with socket.socket(socket.AF_INET, socket.SOCK_DGRAM) as probe:
            try:
                # The discovery port of a domain's first participant, by the RTPS standard.
                probe.bind(("127.0.0.1", 7410 + 250 * domain))
            except OSError:
                continue
        if str(domain) != taken:
            return domain
    raise PcnError("every ROS domain from 1 to 100 is in use on this machine")
