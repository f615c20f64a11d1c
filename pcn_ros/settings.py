"""One typed class per job. Each gives the library's arguments, the ROS parameters and the CLI options."""

import math
import re
from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError, model_validator

from pcn_ros.errors import SettingsError

SettingsT = TypeVar("SettingsT", bound="Settings")
UNITS = {"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "in": 0.0254, "ft": 0.3048}
UNIT_NAMES = {
    "m": "metre meter",
    "cm": "centimetre centimeter",
    "mm": "millimetre millimeter",
    "um": "micron micrometre micrometer",
    "in": "inch inches",
    "ft": "foot feet",
}


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, coerce_numbers_to_str=True)

    @classmethod
    def checked(cls: type[SettingsT], /, **values: Any) -> SettingsT:
        """Build the settings, or say in one line which are wrong."""
        try:
            return cls(**values)
        except ValidationError as error:
            raise SettingsError("; ".join(cls._explain(dict(fault)) for fault in error.errors())) from None

    @classmethod
    def _explain(cls, fault: dict[str, Any]) -> str:
        name = ".".join(map(str, fault["loc"]))
        if fault["type"] == "extra_forbidden":
            owner: Any = cls
            for key in fault["loc"][:-1]:
                owner = owner.model_fields[key].default.__class__
            near = get_close_matches(str(fault["loc"][-1]), owner.model_fields, n=1)
            return f"unknown setting '{name}'" + (f" (did you mean '{near[0]}'?)" if near else "")
        if fault["type"] == "missing":
            return f"{name} is missing"
        if fault["type"] == "value_error":
            return str(fault["ctx"]["error"])
        field = cls.model_fields.get(name)
        unit = re.search(r" \((m|kg|Pa|rad)\)", field.description or "") if field else None
        return f"{name}{unit[0] if unit else ''}: {fault['msg'].lower()}, not {fault['input']!r:.60}"

    def of(self, kind: type["Settings"]) -> dict[str, Any]:
        """The arguments of one job, out of the settings of several."""
        return self.model_dump(include=set(kind.model_fields))


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else value


Vector = Annotated[list[float], Field(min_length=3, max_length=3)]
Six = Annotated[list[float], Field(min_length=6, max_length=6)]


class DeviceSettings(Settings):
    device: str = Field(default="auto", description="auto, cpu, cuda or cuda:N.")


class CompleterSettings(DeviceSettings):
    model: str = Field(default="default", description="A shipped model's name, or a model folder.")
    points: int = Field(default=2048, ge=256, le=16384, description="Points generated for each object.")


class SensorSettings(Settings):
    sensor_origin: Vector = Field(
        default=[0.0, 0.0, 0.0], description="Where the sensor is in the cloud's frame: x y z in metres."
    )
    sensor_pose: Six = Field(
        default=[0.0] * 6,
        description="How the cloud's frame sits on the robot: x y z in metres, roll pitch yaw in rad.",
    )
    min_range: float = Field(default=0.0, ge=0, le=50, description="Points nearer the sensor are no object (m).")
    ego_box: Six = Field(
        default=[0.0] * 6, description="The robot's body, in its own frame: lowest x y z, then highest x y z (m)."
    )

    @model_validator(mode="after")
    def _possible(self) -> "SensorSettings":
        if max(map(abs, self.sensor_pose[3:])) > 6.3:
            raise ValueError("sensor_pose ends with roll, pitch and yaw in radians: 15 degrees is 0.262")
        if any(self.ego_box) and any(low >= high for low, high in zip(self.ego_box, self.ego_box[3:], strict=False)):
            raise ValueError("ego_box is the lowest x y z and then the highest, such as -0.5 -0.3 0 0.5 0.3 1")
        return self


class PipelineSettings(CompleterSettings, SensorSettings):
    id_field: str = Field(default="", description="The field that holds cluster IDs. Empty: cluster_id, else label.")
    ignore_ids: Annotated[list[int], BeforeValidator(_listed)] = Field(
        default=[], description="IDs that mark ground or noise; their points are passed on as they are."
    )
    track: bool = Field(default=True, description="Follow objects from scan to scan, and fuse what is seen of each.")


class SegmenterSettings(SensorSettings):
    max_range: float = Field(default=100.0, ge=1, le=300, description="Points further away are left out (m).")
    ground_clearance: float = Field(default=0.2, ge=0, le=2, description="Points lower over the ground are ground (m).")
    cell_size: float = Field(default=0.2, ge=0.05, le=2, description="Near the sensor, points this close join (m).")
    min_points: int = Field(default=5, ge=1, le=100_000, description="Smaller clusters are left out.")

    @model_validator(mode="after")
    def _some_range(self) -> "SegmenterSettings":
        if self.min_range >= self.max_range:
            raise ValueError(f"min_range ({self.min_range:g} m) must be under max_range ({self.max_range:g} m)")
        return self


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


class SegmentationNodeSettings(SegmenterSettings, SubscriberSettings):
    pass


class CompletionNodeSettings(PipelineSettings, SubscriberSettings):
    pass


def _unit(value: Any) -> str:
    name = str(value or "").strip().lower()
    for short, longer in UNIT_NAMES.items():
        if name in (short, *longer.split()) or name.removesuffix("s") in longer.split():
            return short
    if name:
        raise ValueError(f"unit '{value}' is unknown: use one of {', '.join(UNITS)}")
    return ""


class PartSettings(Settings):
    unit: Annotated[str, BeforeValidator(_unit)] = Field(
        default="", description="The file's unit: m, cm, mm, um, in or ft. Empty: as it declares, else by its size."
    )


class CupSettings(Settings):
    cup_diameter: float = Field(default=0.01, ge=0.002, le=0.1, description="The diameter of the cup's lip (m).")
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
    up: Vector = Field(default=[0.0, 0.0, 0.0], description="Which way is up, in the part's frame. Zeros: any way.")
    max_tilt: float = Field(
        default=math.pi / 4, ge=0, le=3.1416, description="With up: the furthest that the tool may lean from it (rad)."
    )
    mass: float = Field(default=0.0, ge=0, le=10_000, description="The part's mass (kg). 0: any grasp holds.")
    vacuum: float = Field(default=0.0, ge=0, le=101_325, description="The pressure below the air's (Pa), as in 60000.")

    @model_validator(mode="after")
    def _complete(self) -> "GraspSettings":
        if 0 < self.vacuum < 1000:
            raise ValueError(f"vacuum is in pascals, and {self.vacuum:g} holds nothing: 60 kPa is 60000")
        if self.mass and not self.vacuum:
            raise ValueError("mass needs vacuum too, to tell what the cup holds")
        if self.max_tilt != GraspSettings.model_fields["max_tilt"].default and not any(self.up):
            raise ValueError("max_tilt needs up too, such as 0 0 1")
        return self


class MethodSettings(DeviceSettings):
    model: str = Field(default="dgcnn_center", description="A shipped suction model's name, or a model folder.")
    method: Literal["verified", "network", "seal"] = Field(
        default="verified", description="verified (the network proposes, the seal model checks), network or seal."
    )


class SuctionSettings(GraspSettings, MethodSettings, CupSettings):
    pass


class GripperNodeSettings(SuctionSettings, PartSettings, NodeSettings):
    mesh: str = Field(default="", description="A mesh file's path or package:// URI. Empty: wait for the topic mesh.")
    frame_id: str = Field(default="part", min_length=1, description="The part's frame.")


class DataSettings(Settings):
    streets: int = Field(
        default=1000, ge=2, le=1_000_000, description="Streets to simulate; each gives about 200 clusters."
    )
    parts: int = Field(default=0, ge=0, le=999_999, description="Make this many CAD parts for suction, and no streets.")
    pairs: str = Field(default="", description="Make partial and complete clouds of this folder's meshes instead.")
    up_axis: Literal["y", "z"] = Field(default="y", description="With pairs: which way is up in the meshes.")
    views: int = Field(default=8, ge=1, le=100, description="With pairs: the partial clouds of each mesh.")
    vehicles: int = Field(
        default=0, ge=0, le=999_999, description="Make this many vehicles with labelled parts instead."
    )
    seed: int = Field(default=0, ge=0, description="The same seed gives the same data.")
    meshes: str = Field(default="", description="A folder of <class>/<name>.ply to use beside the procedural shapes.")
    workers: int = Field(default=2, ge=1, le=256, description="Processes to use. The data does not depend on it.")

    @model_validator(mode="after")
    def _one_kind(self) -> "DataSettings":
        given = [name for name in ("pairs", "vehicles", "parts", "meshes") if getattr(self, name)]
        if len(given) > 1 and (self.pairs or self.vehicles):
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
