"""Networks: tensors in, tensors out. Also the input that they expect, and their folders on disk.

`convolution`, `distances`, `sampling` and `transport` hold the names that the manual shows. Their code is in `ops`.
"""

from importlib import import_module
from types import ModuleType

from pcn_ros.nn.encoders import ENCODERS

__all__ = ["ENCODERS"]
_PUBLIC_MODULES = ("convolution", "distances", "sampling", "suction", "transport")


def __getattr__(name: str) -> ModuleType:
    """Import a public module on first use, since some of them load parts of SciPy that are slow to import."""
    if name not in _PUBLIC_MODULES:
        raise AttributeError(f"module 'pcn_ros.nn' has no attribute '{name}'")
    return import_module(f"pcn_ros.nn.{name}")
