"""The package as pip and colcon build it."""

import shutil
import subprocess
import sys
import zipfile

import pytest
from support.common import ROOT

# Prints where pcn_ros was imported from, and the label of a cluster of one point.
SMOKE_TEST = "import pcn_ros; print(pcn_ros.__file__, pcn_ros.Completer().complete([[[5, 0, 0]]])[0].label)"


@pytest.fixture
def source_copy(tmp_path):
    ignored = shutil.ignore_patterns(".*", "build", "install", "log", "data", "runs", "*.egg-info")
    return shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignored)


def test_a_wheel_contains_the_models_launch_files_and_config_and_runs(source_copy, tmp_path):
    build_wheel = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*build_wheel, "-w", tmp_path, source_copy], check=True)
    site = tmp_path / "site"
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(site)
    for name in (
        "launch/completion.launch.py",
        "config/completion.rviz",
        "config/fastdds.xml",
        "config/training/default.yaml",
        "models/meshnet/weights.safetensors",
    ):
        assert (site / "pcn_ros" / name).is_file()
    imported_from, label = subprocess.check_output([sys.executable, "-c", SMOKE_TEST], cwd=site, text=True).split()
    assert imported_from == str(site / "pcn_ros/__init__.py")
    assert label == "declined"


@pytest.mark.parametrize("options", [[], ["--symlink-install"]])
def test_colcon_builds_a_package_that_ros_can_find_and_run(source_copy, tmp_path, options):
    build = [sys.executable, "-m", "colcon", "build", "--paths", source_copy, *options]
    subprocess.run(build, cwd=tmp_path, check=True)
    for name in (
        "share/ament_index/resource_index/packages/pcn_ros",
        "share/pcn_ros/launch/completion.launch.py",
        "share/pcn_ros/config/completion.yaml",
        "share/pcn_ros/launch/gripper.launch.py",
        "lib/pcn_ros/completion_node",
        "lib/pcn_ros/gripper_node",
    ):
        assert (tmp_path / "install/pcn_ros" / name).is_file()
    in_workspace = ["sh", "-c", '. install/local_setup.sh && "$0" -c "$1"', sys.executable, SMOKE_TEST]
    imported_from, label = subprocess.check_output(in_workspace, cwd=tmp_path, text=True).split()
    assert imported_from.startswith(str(tmp_path))
    assert label == "declined"
