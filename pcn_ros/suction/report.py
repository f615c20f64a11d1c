"""An analysis in a few words, and as plain data."""

from typing import Any

import numpy as np

from pcn_ros.geometry import Array
from pcn_ros.suction.analyse import Analysis


def summary(name: str, part: Analysis) -> str:
    size = " x ".join(f"{1000 * side:.1f}" for side in np.ptp(part.vertices, axis=0))
    lines = [name, f"  {size} mm (unit {part.unit}, {part.unit_source}); {part.good_share:.0%} of its area is good"]
    if not part.grasps:
        return "\n".join([*lines, f"  no grasp: {part.cause}"])
    best, count = part.grasps[0], len(part.grasps)
    at, way = _numbers(1000 * best.position, 1), _numbers(best.approach, 2)
    lines.append(f"  {count} grasp{'s' * (count > 1)}; the best at {at} mm, approach {way}, quality {best.quality:.2f}")
    return "\n".join(lines)


def _numbers(vector: Array, digits: int) -> str:
    # Adding zero turns -0.0 into 0.0.
    return " ".join(f"{value:.{digits}f}" for value in vector.round(digits) + 0)


def plain(name: str, part: Analysis) -> dict[str, Any]:
    areas = part.areas
    return {
        "part": name,
        "status": "ok" if part.grasps else "none",
        "cause": part.cause,
        "sha256": part.sha256,
        "unit": part.unit,
        "unit_source": part.unit_source,
        "size": np.ptp(part.vertices, axis=0).tolist(),
        "centre_of_mass": part.centre_of_mass.tolist(),
        "area": areas.sum(),
        "good_area": areas[part.good].sum(),
        "grasps": [{key: np.asarray(value).tolist() for key, value in vars(grasp).items()} for grasp in part.grasps],
    }
