"""A spinning LiDAR: where its beams point, which hits it reports, and how wrong their ranges are."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array

HDL64_ELEVATIONS = np.concatenate([np.linspace(2, -8.33, 32), np.linspace(-8.83, -24.33, 32)])
# Beams, lowest and highest elevation and azimuth step, in degrees, after common sensors.
PATTERNS = (
    (16, -15, 15, 0.2),
    (32, -30.7, 10.7, 0.33),
    (32, -16, 7, 0.2),
    (40, -16, 7, 0.2),
    (64, -24.8, 2, 0.17),
    (64, -22.5, 22.5, 0.35),
    (64, -16.6, 16.6, 0.18),
    (128, -22.5, 22.5, 0.35),
    (128, -15, 8, 0.2),
)


@dataclass(frozen=True)
class Lidar:
    elevations: Array  # degrees
    azimuth_step: float = 0.18  # degrees
    height: float = 1.73
    noise: float = 0.015  # of each range
    miscalibration: float = 0.015  # of each beam's ranges
    reach: float = 190.0  # the range at which a white wall fades; infinite: every hit returns
    max_range: float = 100.0

    @classmethod
    def random(cls, rng: Generator, ideal: bool = False) -> "Lidar":
        """Most are 64 beams on a car's roof. An ideal one, as in a robot simulator, loses no return."""
        if rng.random() < (0.2 if ideal else 0.65):
            elevations, step, height = HDL64_ELEVATIONS + rng.normal(0, 0.04, 64), 0.18, rng.normal(1.67, 0.07)
        else:
            beams, low, high, step = PATTERNS[rng.integers(len(PATTERNS))]
            elevations = np.linspace(low, high, beams)
            height = rng.uniform(0.4, 2.6) if rng.random() < 0.4 else rng.uniform(1.55, 2.0)
        noise, miscalibration = rng.uniform(0.004, 0.025), rng.uniform(0.005, 0.04)
        return cls(
            elevations, step, height, noise, 0 if ideal else miscalibration, np.inf if ideal else rng.uniform(100, 220)
        )

    def directions(self, rng: Generator) -> Array:
        """(beams, steps, 3): where the sensor believes that each ray points."""
        elevation = np.radians(self.elevations)[:, None]
        phase = rng.uniform(0, self.azimuth_step, elevation.shape) * (self.miscalibration > 0)
        azimuth = np.radians(np.arange(0, 360, self.azimuth_step) + phase).astype(np.float32)
        rays = np.empty((*azimuth.shape, 3), np.float32)
        rays[..., 0], rays[..., 1] = np.cos(elevation) * np.cos(azimuth), np.cos(elevation) * np.sin(azimuth)
        rays[..., 2] = np.sin(elevation)
        return rays

    def origins(self, rays: Array, rng: Generator) -> Array:
        """Each laser sits a little beside and above the place that its calibration says."""
        aside, above = rng.normal(0, 0.7 * self.miscalibration, (2, len(rays), 1)).astype(np.float32)
        return np.stack([-aside * rays[..., 1], aside * rays[..., 0], np.broadcast_to(above, rays.shape[:2])], axis=2)

    def measure(self, distance: Array, brightness: Array, rng: Generator) -> tuple[Array, Array, Array]:
        """From (beams, steps) true ranges: the rays that report, the hit that each reports (flat), and its range."""
        source = np.arange(distance.size).reshape(distance.shape)
        error = self.noise * rng.standard_normal(distance.shape, np.float32)
        seen = distance < self.max_range
        if np.isfinite(self.reach):
            error += rng.normal(0, self.miscalibration, (len(distance), 1))
            # A beam has width. Beside an edge it may still catch the nearer surface, weakly and late.
            spill, lateness = rng.uniform(0, 0.5), rng.uniform(0.01, 0.09)
            for step in (1, -1):
                ray = np.flatnonzero(np.roll(distance, step, axis=1) + 0.4 < distance)
                beside, catches = np.roll(source, step, axis=1).take(ray), rng.random(len(ray)) < spill
                source.flat[ray[catches]] = beside[catches]
                error.flat[np.where(catches, ray, beside)] += rng.laplace(0.6 * lateness, lateness, len(ray))
            distance = distance.take(source)
            gain = np.exp(
                rng.normal(0, 0.4, (len(distance), 1)) + 0.6 * rng.standard_normal(distance.shape, np.float32)
            )
            # Very dark surfaces fail at any range, some of the time.
            seen = (brightness.take(source) * gain * self.reach**2 > distance**2 + 12.0**2) & (
                distance < self.max_range
            )
            seen &= rng.random(distance.shape, np.float32) > rng.uniform(0, 0.1)
        ray = np.flatnonzero(seen)
        return ray, source.take(ray), distance.take(ray) + error.take(ray)
