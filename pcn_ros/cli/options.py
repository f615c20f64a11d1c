"""Generate command-line options from a settings class."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from pydantic.fields import FieldInfo

from pcn_ros.settings import Settings

Command = Callable[..., None]
ThreeFloats = tuple[float, float, float]
SixFloats = tuple[float, float, float, float, float, float]
# These settings are lists, but Click reads a fixed number of values only into a tuple.
OPTION_TYPES: dict[str, Any] = {
    "sensor_origin": ThreeFloats,
    "up": ThreeFloats,
    "sensor_pose": SixFloats,
    "ego_box": SixFloats,
}


def with_settings(settings_class: type[Settings]) -> Callable[[Command], Command]:
    """Give a command one option for each setting, and pass the validated settings as its first argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**arguments: Any) -> None:
            options = {name: arguments.pop(name) for name in settings_class.model_fields}
            settings = settings_class.checked(**{name: value for name, value in options.items() if value is not None})
            command(settings, **arguments)

        # Typer builds the options from the function's signature and annotations.
        _, *parameters = inspect.signature(command).parameters.values()
        parameters += [_option_parameter(name, field) for name, field in settings_class.model_fields.items()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
        return run

    return decorate


def _option_parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    value_type = OPTION_TYPES.get(name, field.annotation)
    option = typer.Option(help=field.description, show_default=bool(field.default))
    annotation = Annotated[value_type, option]  # type: ignore[valid-type]
    return inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)
