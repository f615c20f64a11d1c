import shutil
import subprocess
import sys
import zipfile

from support import ROOT

COMPLETE = "import pcn_ros; print(pcn_ros.__file__, pcn_ros.Completer().complete([[[5, 0, 0]]])[0].label)"


def test_a_wheel_holds_the_model_launch_file_and_config_and_runs(tmp_path):
    ignored = shutil.ignore_patterns(".*", "build", "install", "log", "data", "runs", "*.egg-info")
    source = shutil.copytree(ROOT, tmp_path / "source", symlinks=True, ignore=ignored)
    subprocess.run(
        [sys.executable, "-m", "pip", "wheel", "-q", "--no-deps", "--no-build-isolation", "-w", tmp_path, source],
        check=True,
    )
    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        wheel.extractall(tmp_path / "site")
    for name in (
        "launch/completion.launch.py",
        "config/completion.rviz",
        "config/fastdds.xml",
        "config/training/default.yaml",
    ):
        assert (tmp_path / "site/pcn_ros" / name).is_file()
    output = subprocess.check_output([sys.executable, "-c", COMPLETE], cwd=tmp_path / "site", text=True)
    assert output.split() == [str(tmp_path / "site/pcn_ros/__init__.py"), "declined"]
