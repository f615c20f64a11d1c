"""The model of a spinning LiDAR: its beam pattern, range noise, mixed pixels and lost returns.

A beam is one laser. A ray is one firing of a beam, at one azimuth. Arrays over all rays are (beams, azimuths).
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array

# The Velodyne HDL-64E, which recorded KITTI. In degrees.
HDL64_ELEVATIONS = np.concatenate([np.linspace(2, -8.33, 32), np.linspace(-8.83, -24.33, 32)])
HDL64_AZIMUTH_STEP = 0.18

MIN_EDGE_DEPTH = 0.4  # metres: neighbouring rays whose ranges differ by more lie across an edge
# Metres. The signal levels off within this range, so very dark surfaces are sometimes lost even close by.
SIGNAL_PLATEAU_RANGE = 12.0


class Returns(NamedTuple):
    """The N points that the sensor reports. Indices are into the flattened (beams, azimuths) rays."""

    ray_indices: Array  # (N,) the ray along which each point is reported
    source_indices: Array  # (N,) the ray whose hit was measured: for a mixed pixel, a neighbour
    ranges: Array  # (N,) with noise


@dataclass(frozen=True)
class Lidar:
    elevations: Array  # (beams,) degrees
    azimuth_step: float = HDL64_AZIMUTH_STEP  # degrees
    height: float = 1.73  # metres above the ground
    noise: float = 0.015  # standard deviation of each range, in metres
    miscalibration: float = 0.015  # standard deviation of each beam's range bias, in metres
    reach: float = 190.0  # the range at which a white wall stops returning; if infinite, every hit returns
    max_range: float = 100.0

    def ray_directions(self, rng: Generator) -> Array:
        """(beams, azimuths, 3) unit vectors in the sensor's frame."""
        elevations = np.radians(self.elevations)[:, None]
        azimuth_offsets = rng.uniform(0, self.azimuth_step, elevations.shape)
        if self.miscalibration <= 0:
            # The beams of a perfect sensor all fire at the same azimuths.
            azimuth_offsets[:] = 0
        azimuths = np.radians(np.arange(0, 360, self.azimuth_step) + azimuth_offsets).astype(np.float32)
        directions = np.empty((*azimuths.shape, 3), np.float32)
        directions[..., 0] = np.cos(elevations) * np.cos(azimuths)
        directions[..., 1] = np.cos(elevations) * np.sin(azimuths)
        directions[..., 2] = np.sin(elevations)
        return directions

    def ray_origins(self, directions: Array, rng: Generator) -> Array:
        """(beams, azimuths, 3). Each laser is slightly off its calibrated position, sideways and vertically."""
        lateral, vertical = rng.normal(0, 0.7 * self.miscalibration, (2, len(directions), 1)).astype(np.float32)
        x = -lateral * directions[..., 1]
        y = lateral * directions[..., 0]
        z = np.broadcast_to(vertical, directions.shape[:2])
        return np.stack([x, y, z], axis=2)

    def measure(self, true_ranges: Array, reflectance: Array, rng: Generator) -> Returns:
        """What the sensor reports, given (beams, azimuths) true ranges (infinite for a miss) and reflectances."""
        source_indices = np.arange(true_ranges.size).reshape(true_ranges.shape)
        range_errors = self.noise * rng.standard_normal(true_ranges.shape, np.float32)
        if np.isfinite(self.reach):
            beam_bias = rng.normal(0, self.miscalibration, (len(true_ranges), 1))
            range_errors += beam_bias
            _add_mixed_pixels(true_ranges, source_indices, range_errors, rng)
            ranges = true_ranges.take(source_indices)
            is_detected = self._detect(ranges, reflectance.take(source_indices), rng)
        else:
            ranges = true_ranges
            is_detected = ranges < self.max_range
        ray_indices = np.flatnonzero(is_detected)
        measured_ranges = ranges.take(ray_indices) + range_errors.take(ray_indices)
        return Returns(ray_indices, source_indices.take(ray_indices), measured_ranges)

    def _detect(self, ranges: Array, reflectance: Array, rng: Generator) -> Array:
        """(beams, azimuths) mask of the returns that are in range, strong enough and not dropped at random."""
        beam_log_gain = rng.normal(0, 0.4, (len(ranges), 1))
        ray_log_gain = 0.6 * rng.standard_normal(ranges.shape, np.float32)
        gain = np.exp(beam_log_gain + ray_log_gain)
        is_strong = reflectance * gain * self.reach**2 > ranges**2 + SIGNAL_PLATEAU_RANGE**2
        dropout_draws = rng.random(ranges.shape, np.float32)
        dropout_rate = rng.uniform(0, 0.1)
        return is_strong & (ranges < self.max_range) & (dropout_draws > dropout_rate)


def _add_mixed_pixels(true_ranges: Array, source_indices: Array, range_errors: Array, rng: Generator) -> None:
    """A beam has width, so a ray that just passes an edge may still return from it, with too long a range.

    All three arrays are (beams, azimuths). `source_indices` and `range_errors` are changed in place.
    """
    mix_probability = rng.uniform(0, 0.5)
    error_scale = rng.uniform(0.01, 0.09)
    for shift in (1, -1):
        neighbour_ranges = np.roll(true_ranges, shift, axis=1)
        far_rays = np.flatnonzero(neighbour_ranges + MIN_EDGE_DEPTH < true_ranges)
        near_rays = np.roll(source_indices, shift, axis=1).take(far_rays)
        is_mixed = rng.random(len(far_rays)) < mix_probability
        source_indices.flat[far_rays[is_mixed]] = near_rays[is_mixed]
        # The outermost ray that returns from the near surface gets the error.
        outermost_rays = np.where(is_mixed, far_rays, near_rays)
        range_errors.flat[outermost_rays] += rng.laplace(0.6 * error_scale, error_scale, len(far_rays))
