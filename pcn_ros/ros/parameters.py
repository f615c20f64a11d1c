"""ROS parameters from a settings class."""

from array import array
from collections.abc import Sequence
from difflib import get_close_matches
from typing import Any

from pydantic.fields import FieldInfo
from rcl_interfaces.msg import FloatingPointRange, IntegerRange, ParameterDescriptor
from rclpy.exceptions import ParameterException
from rclpy.node import Node
from rclpy.parameter import Parameter

from pcn_ros.errors import SettingsError
from pcn_ros.settings import NodeSettings, Settings, SettingsT

MISSPELLING_SIMILARITY = 0.8  # difflib's ratio, from 0 to 1


def declare_settings(node: Node, settings_class: type[Settings]) -> None:
    """Declare a parameter for each field, and warn of given names that look misspelt."""
    for name, field in settings_class.model_fields.items():
        try:
            node.declare_parameter(name, field.default, _descriptor(field))
        except ParameterException as error:
            raise SettingsError(f"{name}: {error.args[0]}") from None
    _warn_of_misspellings(node, settings_class)


def read_settings(node: Node, settings_class: type[SettingsT], changes: Sequence[Parameter] = ()) -> SettingsT:
    """The node's settings, as they would be after these changes."""
    for change in changes:
        if change.type_ == Parameter.Type.NOT_SET:
            raise SettingsError(f"{change.name} cannot be deleted: give it a value")
    current = node.get_parameters(list(settings_class.model_fields))
    values = {parameter.name: _python_value(parameter) for parameter in [*current, *changes]}
    # An empty list asks for the default. ROS may turn it into None.
    given = {name: value for name, value in values.items() if value not in (None, [])}
    return settings_class.checked(**given)


def given_parameter_names(node: Node) -> set[str]:
    """The names from the command line and from parameter files, whether or not they are declared.

    This reads a private attribute, which test/ros/test_parameters.py guards. The only public way to list them is
    `automatically_declare_parameters_from_overrides`, and on Kilted that raises on an empty list (`ignore_ids:=[]`).
    """
    return set(node._parameter_overrides)


def _warn_of_misspellings(node: Node, settings_class: type[Settings]) -> None:
    """ROS ignores unknown parameters in silence. One file may serve several nodes, so only near misses are reported."""
    unknown_names = given_parameter_names(node) - _field_names_with_subclasses(NodeSettings)
    for name in sorted(unknown_names):
        similar = get_close_matches(name, settings_class.model_fields, n=1, cutoff=MISSPELLING_SIMILARITY)
        if similar:
            node.get_logger().warning(f"ignored the unknown parameter '{name}' (did you mean '{similar[0]}'?)")


def _field_names_with_subclasses(settings_class: type[Settings]) -> set[str]:
    names = set(settings_class.model_fields)
    for subclass in settings_class.__subclasses__():
        names |= _field_names_with_subclasses(subclass)
    return names


def _python_value(parameter: Parameter) -> Any:
    return list(parameter.value) if isinstance(parameter.value, array) else parameter.value


def _descriptor(field: FieldInfo) -> ParameterDescriptor:
    # The settings class checks types. Unlike rclpy, it accepts 10 where 10.0 is meant.
    descriptor = ParameterDescriptor(description=field.description or "", dynamic_typing=True)
    low, high = _bound(field, "ge"), _bound(field, "le")
    if low is None or high is None:
        return descriptor
    if field.annotation is int:
        descriptor.integer_range = [IntegerRange(from_value=low, to_value=high, step=1)]
    else:
        descriptor.floating_point_range = [FloatingPointRange(from_value=float(low), to_value=float(high))]
    return descriptor


def _bound(field: FieldInfo, comparison: str) -> float | None:
    """The value that was given to `Field` as `ge` or `le`."""
    for constraint in field.metadata:
        if hasattr(constraint, comparison):
            return getattr(constraint, comparison)
    return None
