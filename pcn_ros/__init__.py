"""Complete partial LiDAR objects, with no boxes or labels. Exports load on first use: torch is slow to import."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pcn_ros.errors import PcnError
    from pcn_ros.lidar.complete import Completer, Completion
    from pcn_ros.lidar.segment import Segmenter

__all__ = ["Completer", "Completion", "PcnError", "Segmenter"]
_HOMES = {
    "Completer": "lidar.complete",
    "Completion": "lidar.complete",
    "PcnError": "errors",
    "Segmenter": "lidar.segment",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'pcn_ros' has no attribute '{name}'")
    return getattr(import_module(f"pcn_ros.{_HOMES[name]}"), name)
