"""Command-line options from settings classes."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer

from pcn_ros.settings import Settings

Command = Callable[..., None]
# Click takes a fixed number of values only as a tuple.
OPTION_TYPES: dict[str, Any] = {
    **dict.fromkeys(("sensor_origin", "up"), tuple[float, float, float]),
    **dict.fromkeys(("sensor_pose", "ego_box"), tuple[float, float, float, float, float, float]),
}


def with_settings(kind: type[Settings]) -> Callable[[Command], Command]:
    """Give a command one option for each setting, and pass them, checked, as its first argument."""

    def decorate(command: Command) -> Command:
        @wraps(command)
        def run(**values: Any) -> None:
            given = {name: values.pop(name) for name in kind.model_fields}
            command(kind.checked(**{name: value for name, value in given.items() if value is not None}), **values)

        parameters = list(inspect.signature(command).parameters.values())[1:]
        for name, field in kind.model_fields.items():
            option = typer.Option(help=field.description, show_default=bool(field.default))
            annotation = Annotated[OPTION_TYPES.get(name, field.annotation), option]  # type: ignore[valid-type]
            parameters.append(
                inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=field.default, annotation=annotation)
            )
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate
