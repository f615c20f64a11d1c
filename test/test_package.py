import shutil
import subprocess
import sys
import zipfile

import pytest
from support.common import ROOT

COMPLETE = "import pcn_ros; print(pcn_ros.__file__, pcn_ros.Completer().complete([[[5, 0, 0]]])[0].label)"


@pytest.fixture
def source(tmp_path):
    ignored = shutil.ignore_patterns(".*", "build", "install", "log", "data", "runs", "*.egg-info")
    return shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignored)


def test_a_wheel_holds_the_model_launch_file_and_config_and_runs(source, tmp_path):
    pip = [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "-w", tmp_path, source], check=True)
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    for name in (
        "launch/completion.launch.py",
        "config/completion.rviz",
        "config/training/default.yaml",
        "models/meshnet/weights.safetensors",
    ):
        assert (tmp_path / "site/pcn_ros" / name).is_file()
    output = subprocess.check_output([sys.executable, "-c", COMPLETE], cwd=tmp_path / "site", text=True)
    assert output.split() == [str(tmp_path / "site/pcn_ros/__init__.py"), "declined"]


@pytest.mark.parametrize("options", [[], ["--symlink-install"]])
def test_colcon_builds_a_package_that_ros_can_find_and_run(source, tmp_path, options):
    subprocess.run([sys.executable, "-m", "colcon", "build", "--paths", source, *options], cwd=tmp_path, check=True)
    for name in (
        "share/ament_index/resource_index/packages/pcn_ros",
        "share/pcn_ros/launch/completion.launch.py",
        "share/pcn_ros/config/completion.yaml",
        "share/pcn_ros/launch/gripper.launch.py",
        "lib/pcn_ros/completion_node",
        "lib/pcn_ros/gripper_node",
    ):
        assert (tmp_path / "install/pcn_ros" / name).is_file()
    sourced = ["sh", "-c", '. install/local_setup.sh && "$0" -c "$1"', sys.executable, COMPLETE]
    place, label = subprocess.check_output(sourced, cwd=tmp_path, text=True).split()
    assert (place.startswith(str(tmp_path)), label) == (True, "declined")
