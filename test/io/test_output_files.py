from pathlib import Path

import numpy as np
import pytest
from support.common import cloud

from pcn_ros.cloud import Scan
from pcn_ros.errors import OutputError
from pcn_ros.io.files import atomic_write, names_folder
from pcn_ros.io.recording import RecordedMessage
from pcn_ros.io.saving import scan_writer


def save_one_scan(path):
    with scan_writer(path, "npy", 1, "/points") as save:
        save([RecordedMessage(1, Scan(cloud(np.ones((2, 3), "f4")), 1, "lidar"))])


@pytest.mark.parametrize("name", ["out", "run.2", "run.v2", "2026.01.02", "drive.0005_sync", ".hidden"])
def test_a_name_without_an_extension_is_a_folder(tmp_path, name):
    assert names_folder(tmp_path / name)
    save_one_scan(tmp_path / name)
    assert [path.name for path in (tmp_path / name).iterdir()] == ["000000.npy"]


@pytest.mark.parametrize("name", ["a.pcd", "a.PLY", "a.pcd.bin", "a.glb", "a.xyz", "a.bag", "a.3mf", "a.DB3"])
def test_a_name_with_an_extension_is_a_file_unless_such_a_folder_exists(tmp_path, name):
    assert not names_folder(tmp_path / name)
    (tmp_path / name).mkdir()
    assert names_folder(tmp_path / name)


@pytest.mark.parametrize("name", ["a.xyz", "a.bag", "a.db3"])
def test_scans_are_not_saved_to_a_file_of_another_format(tmp_path, name):
    with pytest.raises(OutputError, match="name a cloud file"):
        save_one_scan(tmp_path / name)


def test_the_working_folder_is_never_replaced(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(OutputError, match="exists"):
        save_one_scan(Path())


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "a.pcd"
    path.write_text("old")
    with pytest.raises(OutputError, match="exists"), atomic_write(path):
        pass
    with pytest.raises(KeyboardInterrupt), atomic_write(path, overwrite=True) as temporary_path:
        temporary_path.write_text("half")
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "old"
