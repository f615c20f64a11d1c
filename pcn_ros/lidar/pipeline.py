"""From a cloud of clusters to a cloud of whole objects. The completion node and the command line both run this."""

from numbers import Real

import numpy as np

from pcn_ros.arguments import arguments_from
from pcn_ros.cloud import as_cloud, points_of
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, distance_outside_footprint
from pcn_ros.lidar.completer import Completer
from pcn_ros.lidar.free_space import clear_free_space
from pcn_ros.lidar.mount import Mount
from pcn_ros.lidar.objects import ClusterLabels, Estimates, Objects, fit_to_boxes, without_tracking
from pcn_ros.lidar.output import Result, pack_result
from pcn_ros.lidar.preparation import PreparedScan, prepare_scan, to_level_frame
from pcn_ros.lidar.segmentation.ground import lift_to_usual_height
from pcn_ros.lidar.tracking.tracker import Tracker
from pcn_ros.settings import CompleterSettings, PipelineSettings


class Pipeline:
    """Completes one cloud of clusters after another, and tracks their objects."""

    @arguments_from(PipelineSettings)
    def __init__(self, settings: PipelineSettings) -> None:
        self.settings = settings
        self.completer = Completer(**settings.of(CompleterSettings))
        self.tracker = Tracker(self.completer.threshold, settings.points)
        self._mount = Mount(settings)

    def step(
        self, cloud: Array, stamp: int = 0, frame: str = "", one_object: bool = False, ground: Array | None = None
    ) -> Result:
        """Complete one scan.

        Args:
            cloud: An (N,) structured array with x, y, z and cluster IDs, or an (N, C) table with x y z first.
            stamp: The scan's time, in nanoseconds.
            frame: The name of the cloud's frame. When it changes, all tracks end.
            one_object: Take the whole cloud as one object, whatever IDs it has.
            ground: A cloud of the same scan's other returns. It is only used to find free space.
        """
        stamp = _as_nanoseconds(stamp)
        scan = prepare_scan(cloud, one_object, self.settings, self._mount)
        estimates = self._estimate(scan)
        labels, objects = self._track(scan, estimates, stamp, frame)
        surfaces = self._generate(scan, objects, ground)
        return pack_result(scan, estimates, labels, objects, surfaces, self._mount, stamp, frame)

    def _estimate(self, scan: PreparedScan) -> Estimates:
        """Each cluster's class, box and shape, from this scan alone."""
        self.completer.check_limits(scan.clusters.counts)
        lift = lift_to_usual_height(scan.clusters)
        estimates = self.completer.estimate(scan.clusters, lift)
        if scan.id_field:
            # In a segmented scan, an object whose footprint holds the sensor is the robot itself.
            holds_sensor = distance_outside_footprint(estimates.boxes, np.zeros(3)) < 0
            estimates = estimates.with_declined(holds_sensor)
        return estimates

    def _track(self, scan: PreparedScan, estimates: Estimates, stamp: int, frame: str) -> tuple[ClusterLabels, Objects]:
        """Fuse the estimates with those of earlier scans, if tracking is on."""
        if self.settings.track:
            return self.tracker.step(scan.clusters, estimates, stamp, frame)
        return without_tracking(estimates)

    def _generate(self, scan: PreparedScan, objects: Objects, ground: Array | None) -> Array:
        """The objects' (M, points, 3) surfaces in the level frame, kept out of the space that the scan shows free."""
        surfaces = fit_to_boxes(objects.shapes, objects.boxes)
        returns = [scan.points.usable_xyz()]
        if ground is not None:
            ground_points = to_level_frame(points_of(as_cloud(ground)), self._mount)
            returns.append(ground_points.usable_xyz())
        clear_free_space(surfaces, returns)
        return surfaces


def _as_nanoseconds(stamp: float) -> int:
    if not isinstance(stamp, Real) or stamp % 1:
        raise InputError(f"stamp must be a whole number of nanoseconds, not {stamp!r}")
    return int(stamp)
