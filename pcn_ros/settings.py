"""One typed settings class per job. Each gives the library's arguments, the ROS parameters and the CLI options.

`arguments.py` turns a settings class into a constructor's signature. It explains `Accepts`, `kw_only` and
`validate_default`.
"""

import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar, get_args

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from pcn_ros.arguments import Accepts
from pcn_ros.errors import SettingsError

SettingsT = TypeVar("SettingsT", bound="Settings")

# The length of each unit, in metres.
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254, "ft": 0.3048}
UNIT_SPELLINGS = {
    "m": ("metre", "meter"),
    "cm": ("centimetre", "centimeter"),
    "mm": ("millimetre", "millimeter"),
    "um": ("micron", "micrometre", "micrometer"),
    "in": ("inch", "inches"),
    "ft": ("foot", "feet"),
}
MAX_ANGLE = 6.3  # rad: a little over one turn. A larger angle was probably given in degrees.
MIN_VACUUM = 1000  # Pa: a smaller vacuum was probably given in kPa.
DEFAULT_SEGMENTER = "segmenter"
NO_MODEL = "none"
SEGMENTER_DESCRIPTION = "A shipped segmentation model's name, a model folder, or none: cluster by geometry alone."
DEFAULT_DEVICE = "auto"
DEVICE_DESCRIPTION = "auto, cpu, cuda or cuda:N."


class Settings(BaseModel):
    """The base of every settings class: immutable, with no unknown names, and no NaN or infinity."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def checked(cls: type[SettingsT], /, **values: Any) -> SettingsT:
        """Build the settings, or raise a SettingsError that says in one line which values are wrong."""
        try:
            return cls(**values)
        except ValidationError as error:
            messages = [cls._describe_error(details) for details in error.errors()]
            raise SettingsError("; ".join(messages)) from None

    def of(self, settings_class: type["Settings"]) -> dict[str, Any]:
        """The values of the fields that `settings_class` has too: one job's arguments, out of those of several."""
        return self.model_dump(include=set(settings_class.model_fields))

    @classmethod
    def _describe_error(cls, details: Mapping[str, Any]) -> str:
        """Reword one of pydantic's validation errors for a user."""
        name = ".".join(map(str, details["loc"]))
        if details["type"] == "extra_forbidden":
            return f"unknown setting '{name}'{cls._spelling_hint(details['loc'])}"
        if details["type"] == "missing":
            return f"{name} is missing"
        if details["type"] == "value_error":
            return str(details["ctx"]["error"])
        return f"{name}{cls._unit_suffix(name)}: {details['msg'].lower()}, not {details['input']!r:.60}"

    @classmethod
    def _spelling_hint(cls, location: Sequence[str | int]) -> str:
        """Suggest the known name closest to an unknown one. `location` is its path through nested settings."""
        *parents, unknown_name = location
        settings_class: Any = cls
        for parent in parents:
            field = settings_class.model_fields[parent]
            types = [type(field.default), field.annotation, *get_args(field.annotation)]
            settings_class = next(each for each in types if hasattr(each, "model_fields"))
        matches = get_close_matches(str(unknown_name), settings_class.model_fields, n=1)
        return f" (did you mean '{matches[0]}'?)" if matches else ""

    @classmethod
    def _unit_suffix(cls, name: str) -> str:
        """The unit that a field's description gives, such as " (m)", or an empty string."""
        field = cls.model_fields.get(name)
        if field is None:
            return ""
        unit = re.search(r" \((m|kg|Pa|rad)\)", field.description or "")
        return unit[0] if unit else ""


def _number_to_list(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else value


def _path_to_str(value: Any) -> Any:
    return os.fspath(value) if isinstance(value, os.PathLike) else value


def _torch_device_to_str(value: Any) -> Any:
    # Not isinstance: this module must not import torch.
    return str(value) if type(value).__module__ == "torch" else value


Vector3 = Annotated[Accepts[Iterable[float], list[float]], Field(min_length=3, max_length=3)]
Vector6 = Annotated[Accepts[Iterable[float], list[float]], Field(min_length=6, max_length=6)]


class DeviceSettings(Settings):
    device: str = Field(default=DEFAULT_DEVICE, description=DEVICE_DESCRIPTION)


class CompleterSettings(Settings):
    # `device` is not inherited, because the order of the fields is the order of Completer's positional arguments.
    model: Annotated[Accepts[str | os.PathLike[str], str], BeforeValidator(_path_to_str)] = Field(
        default="default",
        description="A shipped model's name, or a model folder.",
        kw_only=False,
        validate_default=True,
    )
    device: Annotated[str, BeforeValidator(_torch_device_to_str)] = Field(
        default=DEFAULT_DEVICE, description=DEVICE_DESCRIPTION, kw_only=False
    )
    points: int = Field(default=2048, ge=256, le=16384, description="Points generated for each object.", kw_only=False)
    min_confidence: float = Field(
        default=0.0, ge=0, le=1, description="An object with a lower confidence is declined. 0: the model decides."
    )


class SensorSettings(Settings):
    sensor_origin: Vector3 = Field(
        default=[0.0, 0.0, 0.0],
        description="Where the sensor is in the cloud's frame: x y z in metres.",
        validate_default=True,
    )
    sensor_pose: Vector6 = Field(
        default=[0.0] * 6,
        description="How the cloud's frame sits on the robot: x y z in metres, roll pitch yaw in rad.",
        validate_default=True,
    )
    min_range: float = Field(default=0.0, ge=0, le=50, description="Points nearer the sensor belong to no object (m).")
    ego_box: Vector6 = Field(
        default=[0.0] * 6,
        description="The robot's body, in its own frame: lowest x y z, then highest x y z (m).",
        validate_default=True,
    )

    @model_validator(mode="after")
    def _check_pose_and_ego_box(self) -> "SensorSettings":
        angles = self.sensor_pose[3:]
        if any(abs(angle) > MAX_ANGLE for angle in angles):
            raise ValueError("sensor_pose ends with roll, pitch and yaw in radians: 15 degrees is 0.262")
        limits_per_axis = zip(self.ego_box[:3], self.ego_box[3:], strict=True)
        if any(self.ego_box) and any(low >= high for low, high in limits_per_axis):
            raise ValueError("ego_box is the lowest x y z and then the highest, such as -0.5 -0.3 0 0.5 0.3 1")
        return self


class MountFrameSettings(SensorSettings):
    """For the nodes and the command line, which have TF."""

    sensor_frame: str = Field(
        default="", description="The sensor's TF frame, for a cloud in another. Empty: the cloud's."
    )
    robot_frame: str = Field(default="", description="The robot's TF frame, with z up. Empty: base_link, if TF has it.")

    @model_validator(mode="after")
    def _check_one_origin(self) -> "MountFrameSettings":
        if self.sensor_frame and any(self.sensor_origin):
            raise ValueError("sensor_frame and sensor_origin both say where the sensor is: give only one")
        return self


class OdometrySettings(Settings):
    odom_frame: str = Field(default="", description="The fixed TF frame of the odometry. Empty: the robot's nearest.")


class FrameSettings(OdometrySettings, MountFrameSettings):
    output_frame: str = Field(default="", description="Give the objects in this TF frame. Empty: in the cloud's.")


class PipelineSettings(CompleterSettings, SensorSettings):
    id_field: str = Field(default="", description="The field that holds cluster IDs. Empty: cluster_id, else label.")
    ignore_ids: Annotated[Accepts[int | Iterable[int], list[int]], BeforeValidator(_number_to_list)] = Field(
        default=[],
        description="IDs that mark ground or noise; their points are passed on as they are.",
        validate_default=True,
    )
    track: bool = Field(default=True, description="Follow objects from scan to scan, and fuse what is seen of each.")


class ClusteringSettings(SensorSettings):
    max_range: float = Field(default=100.0, ge=1, le=300, description="Points further away are left out (m).")
    ground_clearance: float = Field(default=0.2, ge=0, le=2, description="Points lower over the ground are ground (m).")
    cell_size: float = Field(default=0.2, ge=0.05, le=2, description="Near the sensor, points this close join (m).")
    min_points: int = Field(default=5, ge=1, le=100_000, description="Smaller clusters are left out.")

    @model_validator(mode="after")
    def _check_ranges(self) -> "ClusteringSettings":
        if self.min_range >= self.max_range:
            raise ValueError(f"min_range ({self.min_range:g} m) must be under max_range ({self.max_range:g} m)")
        return self


class SegmenterSettings(ClusteringSettings):
    model: Annotated[Accepts[str | os.PathLike[str], str], BeforeValidator(_path_to_str)] = Field(
        default=DEFAULT_SEGMENTER,
        description=SEGMENTER_DESCRIPTION,
        validate_default=True,
    )
    device: Annotated[str, BeforeValidator(_torch_device_to_str)] = Field(
        default=DEFAULT_DEVICE, description=DEVICE_DESCRIPTION
    )


class SegmenterModelOption(Settings):
    """For a command that runs both stages, where `model` is the completion's."""

    segmenter: str = Field(default=DEFAULT_SEGMENTER, description=SEGMENTER_DESCRIPTION)


class BagSettings(Settings):
    bag_topic: str = Field(default="", description="The cloud topic to read, for a bag that has several.")


class NodeSettings(Settings):
    autostart: bool = Field(
        default=True, description="Configure and activate at once. False leaves it to a lifecycle manager."
    )


class ReplaySettings(BagSettings, NodeSettings):
    source: str = Field(default="demo", description="A KITTI folder, a bag, a cloud file, or demo: a simulated street.")
    loop: bool = Field(default=True, description="Start again after the last scan.")
    rate: float = Field(default=1.0, ge=0.01, le=100, description="Speed, as a multiple of the recorded rate.")
    wait_for: str = Field(default="", description="Hold the first scan until this topic has a publisher.")


class SubscriberSettings(NodeSettings):
    reliability: Literal["auto", "reliable", "best_effort"] = Field(
        default="auto", description="auto (the publisher's own), reliable or best_effort."
    )


class SegmentationNodeSettings(SegmenterSettings, MountFrameSettings, SubscriberSettings):
    pass


class CompletionNodeSettings(PipelineSettings, FrameSettings, SubscriberSettings):
    view_frame: str = Field(default="", description="Publish a level TF frame of this name at the sensor, for RViz.")


class MergeNodeSettings(OdometrySettings, SubscriberSettings):
    topics: str = Field(default="", description="The LiDARs' topics, with commas between. The first gives the frame.")
    max_skew: float = Field(default=0.06, ge=0, le=1, description="Scans further apart in time are not merged (s).")

    @property
    def topic_names(self) -> list[str]:
        return list(dict.fromkeys(self.topics.replace(",", " ").split()))


def _unit_symbol(value: Any) -> str:
    """The key of `UNITS` for any spelling of a unit, or an empty string if none is given."""
    name = str(value or "").strip().lower()
    if not name:
        return ""
    for symbol, spellings in UNIT_SPELLINGS.items():
        if name in (symbol, *spellings) or name.removesuffix("s") in spellings:
            return symbol
    raise ValueError(f"unit '{value}' is unknown: use one of {', '.join(UNITS)}")


class PartSettings(Settings):
    unit: Annotated[str, BeforeValidator(_unit_symbol)] = Field(
        default="", description="The file's unit: m, cm, mm, um, in or ft. Empty: as it declares, else by its size."
    )


class CupSettings(Settings):
    cup_diameter: Accepts[float | None, float] = Field(
        default=0.01,
        ge=0.002,
        le=0.1,
        description="The diameter of the cup's lip (m).",
        kw_only=False,
        validate_default=True,
    )
    compliance: float = Field(
        default=0.1, ge=0.01, le=0.2, description="How far the lip can leave its plane, as a share of its diameter."
    )
    tool_diameter: float = Field(
        default=0.0, ge=0, le=0.5, description="The diameter of the tool behind the cup (m). 0: the cup's."
    )
    tool_length: float = Field(
        default=0.0, ge=0, le=10, description="How far back from the tip the approach must be free (m). 0: all the way."
    )


class GraspSettings(Settings):
    max_grasps: int = Field(default=50, ge=1, le=1000, description="The most grasps to give.")
    up: Vector3 = Field(
        default=[0.0, 0.0, 0.0],
        description="Which way is up, in the part's frame. Zeros: any way.",
        validate_default=True,
    )
    max_tilt: float = Field(
        default=math.pi / 4, ge=0, le=3.1416, description="With up: the furthest that the tool may lean from it (rad)."
    )
    mass: float = Field(default=0.0, ge=0, le=10_000, description="The part's mass (kg). 0: any grasp holds.")
    vacuum: float = Field(default=0.0, ge=0, le=101_325, description="The pressure below the air's (Pa), as in 60000.")

    @model_validator(mode="after")
    def _check_dependent_settings(self) -> "GraspSettings":
        if 0 < self.vacuum < MIN_VACUUM:
            raise ValueError(f"vacuum is in pascals, and {self.vacuum:g} holds nothing: 60 kPa is 60000")
        if self.mass and not self.vacuum:
            raise ValueError("mass needs vacuum too, to tell what the cup holds")
        default_tilt = GraspSettings.model_fields["max_tilt"].default
        if self.max_tilt != default_tilt and not any(self.up):
            raise ValueError("max_tilt needs up too, such as 0 0 1")
        return self


SuctionMethod = Literal["verified", "network", "seal"]


class MethodSettings(DeviceSettings):
    model: Annotated[Accepts[str | os.PathLike[str] | None, str], BeforeValidator(_path_to_str)] = Field(
        default="dgcnn_center",
        description="A shipped suction model's name, or a model folder.",
        kw_only=False,
        validate_default=True,
    )
    method: Accepts[SuctionMethod | None, SuctionMethod] = Field(
        default="verified",
        description="verified (the network proposes, the seal model checks), network or seal.",
        kw_only=False,
        validate_default=True,
    )


class SuctionSettings(GraspSettings, MethodSettings, CupSettings):
    pass


class GripperNodeSettings(SuctionSettings, PartSettings, NodeSettings):
    mesh: str = Field(default="", description="A mesh file's path or package:// URI. Empty: wait for the topic mesh.")
    frame_id: str = Field(default="part", min_length=1, description="The part's frame.")


class DataSettings(Settings):
    streets: int = Field(default=1000, ge=2, le=1_000_000, description="Streets to simulate; each gives two scans.")
    parts: int = Field(default=0, ge=0, le=999_999, description="Make this many CAD parts for suction, and no streets.")
    pairs: str = Field(default="", description="Make partial and complete clouds of this folder's meshes instead.")
    up_axis: Literal["y", "z"] = Field(default="y", description="With pairs: which way is up in the meshes.")
    views: int = Field(default=8, ge=1, le=100, description="With pairs: the partial clouds of each mesh.")
    vehicles: int = Field(
        default=0, ge=0, le=999_999, description="Make this many vehicles with labelled parts instead."
    )
    seed: int = Field(default=0, ge=0, description="The same seed gives the same data.")
    meshes: str = Field(default="", description="A folder of <class>/<name>.ply to use beside the procedural shapes.")
    scans: str = Field(default="", description="A folder of real labelled scans (.npz) to mix with the streets.")
    workers: int = Field(default=2, ge=1, le=256, description="Processes to use. The data does not depend on it.")

    @model_validator(mode="after")
    def _check_one_data_set(self) -> "DataSettings":
        given = [name for name in ("pairs", "vehicles", "parts", "scans", "meshes") if getattr(self, name)]
        if len(given) > 1 and (self.pairs or self.vehicles or (self.parts and self.scans)):
            raise ValueError(f"{given[0]} makes a data set of its own: leave out {given[1]}")
        return self


class EvaluationSettings(DeviceSettings):
    split: Literal["test", "val", "train"] = Field(default="test", description="Pairs: the shapes to score.")
    views: int = Field(default=0, ge=0, description="Pairs: the most scans of each shape. 0: all.")
    cars: str = Field(default="", description="KITTI: pairs whose cars serve for the minimal matching distance.")
    gap: int = Field(default=1, ge=1, description="KITTI: frames between the two scans of a car that are compared.")


class ComparisonSettings(DeviceSettings):
    table: list[str] = Field(
        default=[], description="1 to 9, 10a, 10b, 11, own, encoders, future or autoencoders; repeatable."
    )
    size: str = Field(default="small", description="small, full, or a recipe file to put after each network's.")
    seeds: int = Field(default=3, ge=1, le=100, description="For the baselines, table 11 and our own design.")
    workers: int = Field(default=1, ge=1, le=256, description="Runs at a time.")
