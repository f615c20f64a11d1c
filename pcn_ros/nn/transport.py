"""The public name for earth mover's distance."""

from pcn_ros.nn.ops.emd import earth_movers

__all__ = ["earth_movers"]
