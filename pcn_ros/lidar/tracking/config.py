"""The tracker's tuning. Give only what differs, as in `TrackerSettings.checked(lifecycle={"max_coast_time": 3.0})`."""

from pydantic import Field

from pcn_ros.settings import Settings


class LifecycleSettings(Settings):
    """When tracks begin and end. `tracker.py` states the rules."""

    hits_to_confirm: int = Field(default=3, ge=1, description="A track is tentative until it has this many hits.")
    max_coast_time: float = Field(default=1.5, gt=0, description="How long a confirmed track lasts with no hit (s).")
    max_tentative_coast_time: float = Field(default=0.25, gt=0, description="The same for a tentative track (s).")
    max_scan_gap: float = Field(default=1.05, gt=0, description="A longer gap between stamps ends every track (s).")
    nominal_period: float = Field(default=0.1, gt=0, description="The scan period to assume for equal stamps (s).")
    sure_objectness: float = Field(
        default=0.97, ge=0, le=1, description="A new track that is less likely to be an object waits for a second hit."
    )
    sure_points: int = Field(default=20, ge=1, description="So does one whose cluster has fewer points.")
    max_second_look_speed: float = Field(default=3.0, gt=0, description="A faster one waits for a third hit (m/s).")
    objectness_radius: float = Field(
        default=0.8, gt=0, description="A cluster shares its objectness with one of the previous scan this near (m)."
    )


class EgoMotionSettings(Settings):
    """How the sensor's motion is found from landmarks, and when a scan counts as showing another place."""

    max_speed: float = Field(default=45.0, gt=0, description="The highest speed of the sensor (m/s).")
    max_odometry_speed: float = Field(default=100.0, gt=0, description="A faster change of pose is a jump (m/s).")
    max_landmarks: int = Field(default=64, ge=1, description="The most clusters of a scan to use as landmarks.")
    min_landmark_points: int = Field(default=8, ge=1, description="A cluster with fewer points is no landmark.")
    max_landmark_extent: float = Field(default=5.0, gt=0, description="A wider cluster is no landmark (m).")
    min_inliers: int = Field(default=5, ge=2, description="The fewest landmarks that must agree on the motion.")
    min_inlier_share: float = Field(default=0.3, ge=0, le=1, description="The same, as a share of the landmarks.")
    inlier_distance: float = Field(default=0.3, gt=0, description="A landmark agrees if it is off by less (m).")
    range_tolerance: float = Field(
        default=0.12, gt=0, description="A direction is unchanged if its nearest range changes by less than this share."
    )
    min_unchanged_share: float = Field(
        default=0.3, ge=0, le=1, description="With a smaller share of unchanged directions, the scene has changed."
    )


class AssociationSettings(Settings):
    """Which cluster belongs to which track. `association.py` states the rules."""

    gate: float = Field(
        default=16.0, gt=0, description="A match must cost less. A cost is about twice a negative log-likelihood."
    )
    candidates: int = Field(default=6, ge=1, description="How many of its nearest neighbours a track is compared with.")
    log_size_std: float = Field(
        default=0.3, gt=0, description="Standard deviation of the log of a detected length or width over the track's."
    )
    min_share_inside: float = Field(
        default=0.6, ge=0, le=1, description="A track claims a cluster with over this share of its points in the box."
    )
    newcomer_probability: float = Field(
        default=0.7,
        ge=0,
        le=1,
        description="An unmatched vehicle claims no pedestrian or cyclist more likely than this.",
    )
    min_length_ratio: float = Field(
        default=0.4, ge=0, description="A detection of another class is a hit only above this share of the length."
    )
    max_merged_area_ratio: float = Field(
        default=4.0, gt=1, description="Two tracks count as merged only if their footprints differ by a smaller factor."
    )


class KalmanSettings(Settings):
    """The noise of the Kalman filter. Each `_std` is a standard deviation."""

    face_std: float = Field(default=0.04, gt=0, description="Of a measured face that the points reach (m).")
    face_std_per_margin: float = Field(default=0.45, ge=0, description="Added for each metre from points to face.")
    outlier_sigmas: float = Field(default=2.0, gt=0, description="An innovation of more deviations counts for less.")
    settled_size_std: float = Field(default=0.15, ge=0, description="A size known better than this is settled (m).")
    occlusion_shortfall: float = Field(
        default=0.3, ge=0, description="A face measured further than this inside a settled box is occluded (m)."
    )
    occlusion_penalty: float = Field(
        default=8.0, ge=0, description="Metres of margin for each metre more of shortfall."
    )

    acceleration_std: float = Field(default=5.0, ge=0, description="Process noise of the velocity (m/s^2).")
    yaw_acceleration_std: float = Field(default=0.5, ge=0, description="Process noise of the yaw rate (rad/s^2).")
    size_drift_std: float = Field(default=0.08, ge=0, description="Process noise of the size, in one second (m).")
    height_drift_std: float = Field(default=0.02, ge=0, description="Process noise of the centre's z, in 0.1 s (m).")
    sensor_tilt_std: float = Field(default=0.004, ge=0, description="Of the sensor's pitch and roll, in 0.1 s (rad).")
    ego_rotation_std: float = Field(default=0.001, ge=0, description="Of the ego motion's rotation, when known (rad).")
    unknown_ego_yaw_rate_std: float = Field(default=0.1, ge=0, description="Of the sensor, when not known (rad/s).")
    unknown_ego_speed_std: float = Field(default=6.0, ge=0, description="Of the sensor, when not known (m/s).")

    initial_forward_speed_std: float = Field(default=12.0, gt=0, description="Of a new track, along its heading (m/s).")
    initial_lateral_speed_std: float = Field(default=2.5, gt=0, description="Of a new track, across it (m/s).")
    initial_walking_speed_std: float = Field(default=1.5, gt=0, description="Of a new pedestrian, either way (m/s).")
    initial_yaw_rate_std: float = Field(default=0.15, gt=0, description="Of a new track (rad/s).")


class VotingSettings(Settings):
    """How readily a track changes its class, heading and shape."""

    decay: float = Field(default=0.95, gt=0, le=1, description="Each new vote multiplies the earlier ones by this.")
    full_weight_points: int = Field(default=200, ge=1, description="A cluster with fewer points has less of a vote.")
    majority: float = Field(
        default=4.0, ge=1, description="Another class, or the reverse heading, needs over this many times the votes."
    )
    axis_majority: float = Field(
        default=1.3, ge=1, description="The same for swapping length and width. Lower, as a wrong axis spoils the box."
    )
    class_change_variance: float = Field(
        default=1.0, ge=0, description="Added to the variances of centre and size when the class changes (m^2)."
    )


class MotionSettings(Settings):
    """When a track's velocity over the ground is known, and when it stands still. `motion.py` states the rules."""

    max_known_std: float = Field(default=2.0, gt=0, description="A less certain velocity is unknown (m/s).")
    averaging_time: float = Field(default=0.8, gt=0, description="The time constant of the mean velocity (s).")
    vehicle_still_speed: float = Field(default=0.6, ge=0, description="With a lower mean speed it stands still (m/s).")
    person_still_speed: float = Field(default=0.3, ge=0, description="The same for a pedestrian or a cyclist (m/s).")
    still_sigmas: float = Field(default=2.0, ge=0, description="A speed of fewer deviations may be noise.")
    vehicle_forward_speed: float = Field(default=3.0, gt=0, description="Nothing reverses faster than this (m/s).")
    person_forward_speed: float = Field(default=0.7, gt=0, description="The same for a pedestrian or a cyclist (m/s).")
    settling_time: float = Field(default=0.1, ge=0, description="The time constant of a published box's changes (s).")


class TrackerSettings(Settings):
    """All of the tracker's tuning, with one group for each stage."""

    lifecycle: LifecycleSettings = LifecycleSettings()
    ego_motion: EgoMotionSettings = EgoMotionSettings()
    association: AssociationSettings = AssociationSettings()
    kalman: KalmanSettings = KalmanSettings()
    voting: VotingSettings = VotingSettings()
    motion: MotionSettings = MotionSettings()
