from glob import glob
from pathlib import Path
from xml.etree import ElementTree

from setuptools import find_packages, setup

# With --symlink-install, colcon runs a link to this file from another folder.
ROOT = Path(__file__).resolve().parent
PACKAGE_XML = ElementTree.parse(ROOT / "package.xml")

setup(
    name="pcn_ros",
    version=PACKAGE_XML.findtext("version"),
    description=PACKAGE_XML.findtext("description"),
    license="Apache-2.0",
    python_requires=">=3.10",
    packages=find_packages(include=["pcn_ros", "pcn_ros.*"]),
    # pcn_ros/models, config and launch are links to the folders of the same names beside this file.
    package_data={"pcn_ros": ["py.typed", "models/*/*", "config/*.*", "config/training/*", "launch/*.py"]},
    # Where the ros2 command looks for a package and its launch files.
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/pcn_ros"]),
        ("share/pcn_ros", ["package.xml"]),
        ("share/pcn_ros/launch", glob("launch/*.py")),
        ("share/pcn_ros/config", glob("config/*.*")),
    ],
    install_requires=(ROOT / "requirements.txt").read_text().splitlines(),
    extras_require={
        "ros": ["ros-rclpy[fastrtps]", "ros-common-interfaces"],
        "train": ["torch>=2.9", "lightning>=2.5", "tensorboard"],
        "export": ["torch>=2.9", "onnxscript>=0.5", "onnxruntime>=1.20"],
        "test": [
            "pytest",
            "pytest-xdist",
            "setuptools>=70.1,<80",
            "colcon-ros",
            "hypothesis",
            "playwright",
            "shapely",
            "ruff==0.17.*",
            "mypy==2.5.*",
            "types-PyYAML",
            "import-linter>=2.18",
        ],
    },
    entry_points={
        "console_scripts": [
            "pcn_ros = pcn_ros.cli:main",
            "replay_node = pcn_ros.ros.main:replay",
            "segmentation_node = pcn_ros.ros.main:segmentation",
            "completion_node = pcn_ros.ros.main:completion",
            "merge_node = pcn_ros.ros.main:merge",
            "gripper_node = pcn_ros.ros.main:gripper",
            "fit_part_view = pcn_ros.ros.fit_part_view:main",
        ]
    },
    zip_safe=False,
)
