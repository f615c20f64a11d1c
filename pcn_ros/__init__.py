"""Complete partial LiDAR objects, and find suction grasps on CAD parts. Exports load on first use: torch is slow."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pcn_ros.errors import PcnError
    from pcn_ros.lidar.completer import Completer, Completion
    from pcn_ros.lidar.pipeline import Pipeline
    from pcn_ros.lidar.segmentation.segmenter import Segmenter
    from pcn_ros.recognise import Recogniser
    from pcn_ros.suction.analyse import Analysis, SuctionAnalyzer
    from pcn_ros.suction.grasps import Grasp

__all__ = [
    "Analysis",
    "Completer",
    "Completion",
    "Grasp",
    "PcnError",
    "Pipeline",
    "Recogniser",
    "Segmenter",
    "SuctionAnalyzer",
]
_HOMES = {
    "Analysis": "suction.analyse",
    "Completer": "lidar.completer",
    "Completion": "lidar.completer",
    "Grasp": "suction.grasps",
    "PcnError": "errors",
    "Pipeline": "lidar.pipeline",
    "Recogniser": "recognise",
    "Segmenter": "lidar.segmentation.segmenter",
    "SuctionAnalyzer": "suction.analyse",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pcn_ros' has no attribute '{name}'")
    return getattr(import_module(f"pcn_ros.{_HOMES[name]}"), name)
