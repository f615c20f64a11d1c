"""The networks that classify the faces of a part."""

from pcn_ros.nn.suction.model import SuctionConfig

__all__ = ["SuctionConfig"]
