"""ROS parameters from a settings class."""

from array import array
from difflib import get_close_matches
from typing import Any

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from pcn_ros.errors import SettingsError
from pcn_ros.settings import NodeSettings, Settings, SettingsT


def _names(kind: type[Settings]) -> set[str]:
    return set(kind.model_fields).union(*map(_names, kind.__subclasses__()))


def declare(node: Node, kind: type[Settings]) -> None:
    for name, field in kind.model_fields.items():
        try:
            node.declare_parameter(name, field.default, _describe(field))
        except ParameterException as error:
            raise SettingsError(f"{name}: {error.args[0]}") from None
    # ROS ignores a parameter that is not declared. A file may serve several nodes, so only near misses are reported.
    for name in sorted(set(node._parameter_overrides) - _names(NodeSettings)):
        if near := get_close_matches(name, kind.model_fields, n=1, cutoff=0.8):
            node.get_logger().warning(f"ignored the unknown parameter '{name}' (did you mean '{near[0]}'?)")


def read(node: Node, kind: type[SettingsT], changes: list[Parameter]) -> SettingsT:
    """The node's settings as they would be after some changes. `[]` is the default; ROS may give None for it."""
    if deleted := [each.name for each in changes if each.type_ == Parameter.Type.NOT_SET]:
        raise SettingsError(f"{deleted[0]} cannot be deleted: give it a value")
    given = {each.name: _plain(each.value) for each in [*node.get_parameters(list(kind.model_fields)), *changes]}
    return kind.checked(**{name: value for name, value in given.items() if value not in (None, [])})


def _plain(value: Any) -> Any:
    return list(value) if isinstance(value, array) else value


def _describe(field: FieldInfo) -> ParameterDescriptor:
    # The settings class checks types, and unlike rclpy it takes 10 for 10.0.
    descriptor = ParameterDescriptor(description=field.description or "", dynamic_typing=True)
    limits = {key: getattr(rule, key) for rule in field.metadata for key in ("ge", "le") if hasattr(rule, key)}
    if len(limits) == 2 and field.annotation is int:
        descriptor.integer_range = [IntegerRange(from_value=limits["ge"], to_value=limits["le"], step=1)]
    elif len(limits) == 2:
        descriptor.floating_point_range = [
            FloatingPointRange(from_value=float(limits["ge"]), to_value=float(limits["le"]))
        ]
    return descriptor
