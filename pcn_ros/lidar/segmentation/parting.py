"""Part cars that are parked nose to tail or side by side, at the dip between their roofs."""

import numpy as np

from pcn_ros.geometry import Array
from pcn_ros.lidar.segmentation.footprints import AXES, Footprints, fits

# In metres. A cluster that fits the first footprint may be one vehicle; one past the second is no row of cars.
ONE, ROW = (5.2, 2.6), (60.0, 6.5)
LOWEST_ROOF, HIGHEST_ROOF, STEP = 1.15, 2.15, 0.12
# The car that is cut off: its least, usual and greatest extent along the row, then its least and greatest across.
NOSE_TO_TAIL, SIDE_BY_SIDE = (2.8, 4.2, 5.4, 0.7, 2.5), (1.5, 2.0, 2.6, 2.2, 5.4)
DIP, LEAST_REST = 0.72, 0.8


def part_rows(footprints: Footprints) -> Array:
    """For each column: 0, or the number of the car that is cut off its cluster."""
    columns, angle = footprints.columns, footprints.angle
    pieces, reach = np.zeros(len(footprints.feet), np.intp), footprints.reach[:, :, angle, np.arange(len(angle))]
    for row in np.flatnonzero(~fits(reach, *ONE) & fits(reach, *ROW) & (columns.bounds[1][:, 2] > LOWEST_ROOF)):
        members = columns.starts[row] + np.arange(columns.counts[row])
        xyz = columns.xyz.take(members, axis=1)
        xyz[:2] = AXES[:, angle[row]] @ xyz[:2]
        number = 0
        while (car := _end_car(xyz)) is not None:
            number += 1
            pieces[members[car]] = number
            members, xyz = members[~car], xyz.compress(~car, axis=1)
    return pieces


def _end_car(xyz: Array) -> Array | None:
    """Which points are the car at one end of a row that lies along x or y. The end nearer the sensor is seen best."""
    low, high = xyz.min(axis=1), xyz.max(axis=1)
    spans = (high - low)[:2]
    if spans.max() <= ONE[0] and spans.min() <= ONE[1]:
        return None
    ways = [(spans.argmax(), NOSE_TO_TAIL), (spans.argmax(), SIDE_BY_SIDE), (spans.argmin(), SIDE_BY_SIDE)]
    for axis, (least, usual, most, narrowest, widest) in ways:
        along = xyz[axis] - low[axis] if low[axis] + high[axis] > 0 else high[axis] - xyz[axis]
        step = (along * (1 / STEP)).astype(np.intp)
        profile = np.zeros(step.max() + 1, xyz.dtype)
        np.maximum.at(profile, step, xyz[2])
        cuts = np.arange(int(least / STEP), int(min(most, spans[axis] - LEAST_REST) / STEP))
        if not len(cuts):
            continue
        dips = (profile[cuts - 1] + 2 * profile[cuts] + profile[cuts + 1]) / 4
        best = (dips + 3 * np.square(cuts * STEP / usual - 1)).argmin()
        car = step <= cuts[best]
        roof, next_roof = profile[: cuts[best]].max(), profile[cuts[best] : cuts[best] + int(most / STEP)].max()
        if (
            LOWEST_ROOF < roof < HIGHEST_ROOF
            and dips[best] < DIP * min(roof, next_roof)
            and narrowest < np.ptp(xyz[1 - axis, car]) < widest
        ):
            return np.asarray(car)
    return None
