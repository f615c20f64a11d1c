"""Complete partial LiDAR objects, and find suction grasps on CAD parts.

Each public name is imported on first use, because importing torch is slow.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pcn_ros.errors import PcnError
    from pcn_ros.lidar.completer import Completer, Completion
    from pcn_ros.lidar.mount import Placement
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
    "Placement",
    "Recogniser",
    "Segmenter",
    "SuctionAnalyzer",
]
_MODULE_OF = {
    "Analysis": "suction.analyse",
    "Completer": "lidar.completer",
    "Completion": "lidar.completer",
    "Grasp": "suction.grasps",
    "PcnError": "errors",
    "Pipeline": "lidar.pipeline",
    "Placement": "lidar.mount",
    "Recogniser": "recognise",
    "Segmenter": "lidar.segmentation.segmenter",
    "SuctionAnalyzer": "suction.analyse",
}


def __getattr__(name: str) -> Any:
    if name not in _MODULE_OF:
        raise AttributeError(f"module 'pcn_ros' has no attribute '{name}'")
    module = import_module(f"pcn_ros.{_MODULE_OF[name]}")
    return getattr(module, name)


def __dir__() -> list[str]:
    """List the public names for `help()` and tab completion, even before they are imported."""
    return sorted({*globals(), *__all__})
