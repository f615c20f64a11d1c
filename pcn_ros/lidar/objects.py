"""The objects of one scan, between estimating them and generating their surfaces."""

from dataclasses import dataclass

from pcn_ros.geometry import Array

UNTRACKED = -1


@dataclass(frozen=True)
class Labels:
    """One row for each cluster."""

    track_ids: Array
    class_ids: Array
    confidence: Array


@dataclass(frozen=True)
class Objects:
    """One row for each cluster that gets a surface."""

    rows: Array
    boxes: Array
    velocities: Array
