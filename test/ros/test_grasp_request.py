import hashlib

import pytest
from std_msgs.msg import Header
from support.parts import PLATE, arrays, saved

from pcn_ros import PcnError
from pcn_ros.ros.cdr import serialise_mesh
from pcn_ros.ros.grasp_request import GraspRequest, ReceivedMesh


@pytest.fixture
def hash_calls(monkeypatch):
    """A list that grows by one for each SHA-256 that is started."""
    calls = []
    real_sha256 = hashlib.sha256

    def counting_sha256(*data):
        calls.append(data)
        return real_sha256(*data)

    monkeypatch.setattr(hashlib, "sha256", counting_sha256)
    return calls


def test_a_file_is_hashed_once(tmp_path, hash_calls):
    request = GraspRequest(1, saved(PLATE, tmp_path / "my plate.stl").as_uri(), Header())
    part = request.load_part("mm")
    assert request.status_values()["sha256"] == part.sha256
    assert len(hash_calls) == 1


def test_a_mesh_message_is_hashed_once(hash_calls):
    request = GraspRequest(1, ReceivedMesh.from_bytes(serialise_mesh(*arrays(PLATE))), Header())
    part = request.load_part("")
    assert request.status_values()["sha256"] == part.sha256
    assert len(hash_calls) == 1


def test_a_file_that_is_refused_still_has_its_hash_in_the_status(tmp_path):
    path = tmp_path / "damaged.stl"
    path.write_bytes(b"not a mesh")
    request = GraspRequest(1, str(path), Header())
    with pytest.raises(PcnError):
        request.load_part("mm")
    assert request.status_values()["sha256"] == hashlib.sha256(b"not a mesh").hexdigest()
