"""The sensors that scan training streets: many makes and mountings, alone or as a pair."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array
from pcn_ros.simulate.lidar import HDL64_ELEVATIONS, Lidar
from pcn_ros.simulate.scene import Scene, SimulatedScan


@dataclass(frozen=True)
class BeamPattern:
    share: float
    elevations: Array  # degrees
    azimuth_step: float  # degrees
    heights: tuple[float, float]  # over the ground, in metres


ROOF = (1.6, 2.15)
ROBOT = (0.35, 1.4)
# Many sensors put most of their beams near the horizon.
DENSE_HORIZON_32 = np.r_[-25, -15.6, -11.3, -8.8, -7.3, -6.1, -5.3, np.linspace(-4.6, 1.7, 20), 3, 4.7, 7, 10, 15]
DENSE_HORIZON_40 = np.r_[-25, -19, np.arange(-14, -6), np.linspace(-6, 2, 25), 3, 5, 8, 11, 15]
DENSE_HORIZON_64 = np.r_[-25, -19, np.arange(-14, -6), np.linspace(-6, 2, 49), 3, 5, 8, 11, 15]
BEAM_PATTERNS = (
    BeamPattern(34, HDL64_ELEVATIONS, 0.18, (1.58, 1.8)),
    BeamPattern(6, HDL64_ELEVATIONS[::4], 0.18, (1.58, 1.8)),
    BeamPattern(3, HDL64_ELEVATIONS[::2], 0.18, ROOF),
    BeamPattern(9, np.linspace(-15, 15, 16), 0.2, ROBOT),
    BeamPattern(4, np.linspace(-15, 15, 16), 0.2, ROOF),
    BeamPattern(7, np.linspace(-30.7, 10.7, 32), 0.33, ROOF),
    BeamPattern(10, DENSE_HORIZON_32, 0.2, ROOF),
    BeamPattern(8, DENSE_HORIZON_40, 0.2, ROOF),
    BeamPattern(5, DENSE_HORIZON_64, 0.2, ROOF),
    BeamPattern(3, np.linspace(-16, 15, 32), 0.18, (0.5, 2.2)),
    BeamPattern(5, np.linspace(-22.5, 22.5, 64), 0.35, (0.4, 2.6)),
    BeamPattern(3, np.linspace(-22.5, 22.5, 128), 0.35, (0.4, 3.2)),
    BeamPattern(3, np.linspace(-15, 8, 96), 0.25, (1.4, 3.2)),
)
STACKED_PAIR_SHARE = 0.5  # of the sensors with 32 beams
DUAL_RETURN_SHARE = 0.08


def random_lidar(rng: Generator, ideal: bool) -> Lidar:
    """An ideal one, as in a robot simulator, loses no return."""
    shares = np.array([pattern.share for pattern in BEAM_PATTERNS])
    pattern = BEAM_PATTERNS[rng.choice(len(shares), p=shares / shares.sum())]
    elevations = pattern.elevations + rng.normal(0, 0.04, len(pattern.elevations))
    lidar = Lidar(elevations, pattern.azimuth_step, rng.uniform(*pattern.heights), noise=rng.uniform(0.004, 0.025))
    if ideal:
        return replace(lidar, miscalibration=0, reach=np.inf)
    return replace(lidar, miscalibration=rng.uniform(0.005, 0.04), reach=rng.uniform(100, 260))


def scan_with_random_sensor(scene: Scene, xy: Array, rng: Generator, ideal: bool = False) -> SimulatedScan:
    lidar = random_lidar(rng, ideal)
    if len(lidar.elevations) == 32 and rng.random() < STACKED_PAIR_SHARE:
        return _scan_with_stacked_pair(scene, lidar, xy, rng)
    scan = scene.scan(lidar, xy, rng, tilt=0.008)
    if rng.random() < DUAL_RETURN_SHARE:
        # Where a beam has one echo, a sensor in dual-return mode reports it twice.
        return _merged(scan, scan, np.zeros(3))
    return scan


def _scan_with_stacked_pair(scene: Scene, upper: Lidar, xy: Array, rng: Generator) -> SimulatedScan:
    """Two sensors in one cloud. Their calibration and their timing never quite agree."""
    gap = rng.uniform(0.05, 0.3)
    lower = replace(upper, height=upper.height - gap, elevations=upper.elevations + rng.uniform(-0.5, 0.5))
    offset = rng.normal((0, 0, -gap), (0.04, 0.04, 0.015))
    return _merged(scene.scan(upper, xy, rng), scene.scan(lower, xy, rng), offset)


def _merged(scan: SimulatedScan, other: SimulatedScan, offset: Array) -> SimulatedScan:
    return replace(
        scan,
        points=np.concatenate([scan.points, other.points + offset], dtype=np.float32),
        instance_ids=np.concatenate([scan.instance_ids, other.instance_ids]),
        height=np.concatenate([scan.height, other.height]),
    )
