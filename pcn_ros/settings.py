"""One typed class per job. Each gives the library's arguments, the ROS parameters and the CLI options."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal, TypeVar

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field, ValidationError

from pcn_ros.errors import SettingsError

SettingsT = TypeVar("SettingsT", bound="Settings")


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
            near = get_close_matches(name, cls.model_fields, n=1)
            return f"unknown setting '{name}'" + (f" (did you mean '{near[0]}'?)" if near else "")
        if fault["type"] == "missing":
            return f"{name} is missing"
        return f"{name}: {fault['msg'].lower()}, not {fault['input']!r:.60}"

    def of(self, kind: type["Settings"]) -> dict[str, Any]:
        """The arguments of one job, out of the settings of several."""
        return self.model_dump(include=set(kind.model_fields))


def _listed(value: Any) -> Any:
    return [value] if isinstance(value, int | float) else value


class CompleterSettings(Settings):
    model: str = Field(default="default", description="A shipped model's name, or a model folder.")
    device: str = Field(default="auto", description="auto, cpu, cuda or cuda:N.")
    points: int = Field(default=2048, ge=256, le=16384, description="Points generated for each object.")


class SensorSettings(Settings):
    sensor_origin: Annotated[list[float], Field(min_length=3, max_length=3)] = Field(
        default=[0.0, 0.0, 0.0], description="Where the sensor is in the cloud's frame: x y z in metres."
    )


class PipelineSettings(CompleterSettings, SensorSettings):
    id_field: str = Field(default="", description="The field that holds cluster IDs. Empty: cluster_id, else label.")
    ignore_ids: Annotated[list[int], BeforeValidator(_listed)] = Field(
        default=[], description="IDs that mark ground or noise; their points are passed on as they are."
    )


class SegmenterSettings(SensorSettings):
    max_range: float = Field(default=100.0, ge=1, le=300, description="Points further away are left out (m).")
    ground_clearance: float = Field(default=0.2, ge=0, le=2, description="Points lower over the ground are ground (m).")
    cell_size: float = Field(default=0.2, ge=0.05, le=2, description="Near the sensor, points this close join (m).")
    min_points: int = Field(default=5, ge=1, le=100_000, description="Smaller clusters are left out.")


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


class DataSettings(Settings):
    streets: int = Field(
        default=1000, ge=2, le=1_000_000, description="Streets to simulate; each gives about 200 clusters."
    )
    seed: int = Field(default=0, ge=0, description="The same seed gives the same data.")
    meshes: str = Field(default="", description="A folder of <class>/<name>.ply to use beside the procedural shapes.")
    workers: int = Field(default=2, ge=1, le=256, description="Processes to use. The data does not depend on it.")
