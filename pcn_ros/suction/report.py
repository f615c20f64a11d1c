"""An analysis as a short text, and as plain data for JSON."""

from typing import Any

import numpy as np

from pcn_ros.geometry import Array
from pcn_ros.suction.analyse import Analysis
from pcn_ros.suction.grasps import Grasp


def summary(name: str, analysis: Analysis) -> str:
    """Three lines: the part's name, its size and good area, and its best grasp."""
    size = " x ".join(f"{1000 * extent:.1f}" for extent in np.ptp(analysis.vertices, axis=0))
    unit = f"unit {analysis.unit}, {analysis.unit_source}"
    size_line = f"{size} mm ({unit}); {analysis.good_share:.0%} of its area is good"
    return f"{name}\n  {size_line}\n  {_grasp_line(analysis)}"


def json_record(name: str, analysis: Analysis) -> dict[str, Any]:
    """The record that `pcn_ros suction --json` prints for a part."""
    areas = analysis.areas
    return {
        "part": name,
        "status": "ok" if analysis.grasps else "none",
        "cause": analysis.cause,
        "sha256": analysis.sha256,
        "unit": analysis.unit,
        "unit_source": analysis.unit_source,
        "size": np.ptp(analysis.vertices, axis=0).tolist(),
        "centre_of_mass": analysis.centre_of_mass.tolist(),
        "area": areas.sum(),
        "good_area": areas[analysis.good].sum(),
        "grasps": [_grasp_record(grasp) for grasp in analysis.grasps],
    }


def _grasp_line(analysis: Analysis) -> str:
    if not analysis.grasps:
        return f"no grasp: {analysis.cause}"
    count = len(analysis.grasps)
    noun = "grasp" if count == 1 else "grasps"
    best = analysis.grasps[0]
    position = _format_vector(1000 * best.position, decimals=1)
    approach = _format_vector(best.approach, decimals=2)
    return f"{count} {noun}; the best at {position} mm, approach {approach}, quality {best.quality:.2f}"


def _format_vector(vector: Array, decimals: int) -> str:
    rounded = vector.round(decimals) + 0  # adding zero turns -0.0 into 0.0
    return " ".join(f"{value:.{decimals}f}" for value in rounded)


def _grasp_record(grasp: Grasp) -> dict[str, Any]:
    return {field: np.asarray(value).tolist() for field, value in vars(grasp).items()}
