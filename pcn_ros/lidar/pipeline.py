"""From a cloud of clusters to a cloud of whole objects. The completion node and the command line both run this."""

from dataclasses import replace
from numbers import Real

import numpy as np
from numpy.typing import ArrayLike

from pcn_ros.arguments import arguments_from
from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, distance_outside_footprint
from pcn_ros.lidar.completer import Completer
from pcn_ros.lidar.free_space import clear_free_space
from pcn_ros.lidar.judgement import judge
from pcn_ros.lidar.lift import lift_to_usual_height
from pcn_ros.lidar.mount import Mount, Placement, as_pose
from pcn_ros.lidar.objects import ClusterLabels, Estimates, Objects, fit_to_boxes, withdraw, without_tracking
from pcn_ros.lidar.output import Result, pack_result
from pcn_ros.lidar.plausibility import limit_sizes, raise_out_of_ground, resolve_overlaps
from pcn_ros.lidar.preparation import PreparedScan, prepare_scan
from pcn_ros.lidar.surface_fit import fit_to_measurements
from pcn_ros.lidar.surroundings import MIN_OBJECTNESS, Surroundings
from pcn_ros.lidar.tracking.tracker import Tracker
from pcn_ros.settings import CompleterSettings, PipelineSettings


class Pipeline:
    """Completes one cloud of clusters after another, and tracks their objects."""

    @arguments_from(PipelineSettings)
    def __init__(self, settings: PipelineSettings) -> None:
        self.settings = settings
        self.completer = Completer(**settings.of(CompleterSettings))
        network = self.completer.surroundings_network
        self.tracker = Tracker(network.config.threshold if network else self.completer.threshold, settings.points)

    def step(
        self,
        cloud: Array,
        stamp: int = 0,
        frame: str = "",
        one_object: bool = False,
        ground: Array | None = None,
        pose: ArrayLike | None = None,
        placement: Placement | None = None,
    ) -> Result:
        """Complete one scan.

        Args:
            cloud: An (N,) structured array with x, y, z and cluster IDs, or an (N, C) table with x y z first.
            stamp: The scan's time, in nanoseconds.
            frame: The name of the cloud's frame. When it changes, all tracks end.
            one_object: Take the whole cloud as one object, whatever IDs it has.
            ground: A cloud of the same scan's other returns. They show the road, and where space is free.
            pose: The (4, 4) pose of the cloud's frame in a fixed one, such as odom. Without it, the sensor's motion is
                estimated from the scene.
            placement: For a cloud that is not in the sensor's frame, or a sensor that moves on its robot.
        """
        stamp = _as_nanoseconds(stamp)
        mount = Mount(self.settings, placement)
        level_pose = None if pose is None else as_pose(pose, "pose") @ mount.level_in_cloud
        scan = prepare_scan(cloud, ground, one_object, self.settings, mount)
        self.completer.check_limits(scan.clusters.counts)
        surroundings = Surroundings.of(scan.clusters.xyz, scan.ground)
        estimates = self._estimate(scan, surroundings)
        labels, objects = self._track(scan, estimates, stamp, frame, level_pose)
        labels, objects = self._keep_plausible(scan, surroundings, labels, objects)
        surfaces = self._generate(scan, objects, surroundings)
        return pack_result(scan, estimates, labels, objects, surfaces, mount, stamp, frame)

    def _estimate(self, scan: PreparedScan, surroundings: Surroundings) -> Estimates:
        """Each cluster's class, box and shape, from this scan alone."""
        is_clutter = scan.objectness < MIN_OBJECTNESS
        lift = lift_to_usual_height(scan.clusters, surroundings.ground, ~is_clutter)
        network = self.completer.surroundings_network
        # A cloud that is one object has no surroundings.
        if not scan.id_field:
            return self.completer.estimate(scan.clusters, lift, self.completer.threshold, is_clutter)
        threshold = network.config.candidate_threshold if network else self.completer.threshold
        estimates = self.completer.estimate(scan.clusters, lift, threshold, is_clutter)
        # In a segmented scan, an object whose footprint holds the sensor is the robot itself.
        holds_sensor = distance_outside_footprint(estimates.boxes, np.zeros(3)) < 0
        estimates = estimates.with_declined(holds_sensor, scan.clusters)
        return judge(network, surroundings, scan.clusters, scan.objectness, estimates) if network else estimates

    def _track(
        self, scan: PreparedScan, estimates: Estimates, stamp: int, frame: str, pose: Array | None
    ) -> tuple[ClusterLabels, Objects]:
        """Fuse the estimates with those of earlier scans, if tracking is on."""
        if self.settings.track:
            return self.tracker.step(scan.clusters, estimates, stamp, frame, pose)
        return without_tracking(estimates)

    def _keep_plausible(
        self, scan: PreparedScan, surroundings: Surroundings, labels: ClusterLabels, objects: Objects
    ) -> tuple[ClusterLabels, Objects]:
        """Withdraw the objects that are too doubtful or stand in another, and mend boxes that cannot be true."""
        labels, objects = withdraw(
            labels, objects, labels.confidence[objects.cluster_indices] < self.settings.min_confidence
        )
        class_ids = labels.class_ids[objects.cluster_indices]
        clusters = scan.clusters.take(objects.cluster_indices)
        boxes = limit_sizes(objects.boxes, class_ids)
        boxes = raise_out_of_ground(boxes, class_ids, surroundings.ground)
        scores = labels.confidence[objects.cluster_indices] * np.sqrt(clusters.counts)
        boxes, is_duplicate = resolve_overlaps(boxes, class_ids, clusters, scores)
        return withdraw(labels, replace(objects, boxes=boxes), is_duplicate)

    def _generate(self, scan: PreparedScan, objects: Objects, surroundings: Surroundings) -> Array:
        """The objects' (M, points, 3) surfaces in the level frame: through the returns, and not in free space."""
        fit_to_measurements(objects.shapes, objects.boxes, scan.clusters.take(objects.cluster_indices))
        surfaces = fit_to_boxes(objects.shapes, objects.boxes)
        clear_free_space(surfaces, surroundings.beams)
        return surfaces


def _as_nanoseconds(stamp: float) -> int:
    if not isinstance(stamp, Real) or stamp % 1:
        raise InputError(f"stamp must be a whole number of nanoseconds, not {stamp!r}")
    return int(stamp)
