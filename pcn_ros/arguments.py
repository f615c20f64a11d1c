"""Give a constructor the fields of a settings class as its arguments.

    class Segmenter:
        @arguments_from(SegmenterSettings)
        def __init__(self, settings: SegmenterSettings) -> None: ...

    Segmenter(cell_size=0.3)

`help()`, `inspect.signature`, editors and type checkers then show each field's name, type and default. Arguments are
keyword-only, except for the fields with `kw_only=False`, which may also be given by position, in their order.
"""

import inspect
from collections.abc import Callable
from dataclasses import dataclass
from functools import wraps
from typing import TYPE_CHECKING, Annotated, Any, Concatenate, Generic, ParamSpec, TypeVar, cast

from pydantic.fields import FieldInfo

if TYPE_CHECKING:
    from pcn_ros.settings import Settings

Fields = ParamSpec("Fields")
SettingsT = TypeVar("SettingsT", bound="Settings")
InstanceT = TypeVar("InstanceT")
GivenT = TypeVar("GivenT")
StoredT = TypeVar("StoredT")


@dataclass(frozen=True)
class _GivenAs:
    """Field metadata: the type that a caller may give."""

    annotation: Any


class Accepts(Generic[GivenT, StoredT]):
    """The type of a field that accepts more than it stores: `Accepts[str | Path, str]` takes a path and holds a str.

    Pydantic sees only the stored type. Type checkers see a descriptor, which is their way to express such a field.
    Give its `Field` `validate_default=True`, or they expect the default to be a descriptor too.
    """

    if TYPE_CHECKING:

        def __get__(self, instance: object, owner: type | None = None) -> StoredT: ...

        def __set__(self, instance: object, value: GivenT) -> None: ...

    else:

        def __class_getitem__(cls, types: tuple[Any, Any]) -> Any:
            given, stored = types
            return Annotated[stored, _GivenAs(given)]


def arguments_from(
    settings_class: Callable[Fields, SettingsT], none_is_default: bool = False
) -> Callable[[Callable[[InstanceT, SettingsT], None]], Callable[Concatenate[InstanceT, Fields], None]]:
    """Decorate an `__init__(self, settings)`, so that callers pass the settings' fields and it gets them validated.

    An unknown name or a bad value raises SettingsError. With `none_is_default`, None selects an argument's default.
    """
    # The annotation is a Callable so that type checkers capture the class's signature.
    model = cast("type[SettingsT]", settings_class)
    signature = _signature(model.model_fields)

    def decorate(init: Callable[[InstanceT, SettingsT], None]) -> Callable[Concatenate[InstanceT, Fields], None]:
        @wraps(init)
        def init_from_fields(self: InstanceT, /, *args: Fields.args, **kwargs: Fields.kwargs) -> None:
            by_position = signature.bind(self, *args).arguments
            del by_position["self"]
            values = dict(**by_position, **kwargs)  # raises TypeError for an argument that is given twice
            if none_is_default:
                values = {name: value for name, value in values.items() if value is not None}
            init(self, model.checked(**values))

        init_from_fields.__signature__ = signature  # type: ignore[attr-defined]
        init_from_fields.__annotations__ = _annotations(signature)
        init_from_fields.__doc__ = _docstring(signature, model.model_fields)
        return init_from_fields

    return decorate


def _signature(fields: dict[str, FieldInfo]) -> inspect.Signature:
    parameters = [inspect.Parameter("self", inspect.Parameter.POSITIONAL_OR_KEYWORD)]
    parameters += [_parameter(name, field) for name, field in fields.items()]
    parameters.sort(key=lambda parameter: parameter.kind)  # stable, and puts the positional ones first
    return inspect.Signature(parameters, return_annotation=None)


def _parameter(name: str, field: FieldInfo) -> inspect.Parameter:
    kind = inspect.Parameter.POSITIONAL_OR_KEYWORD if field.kw_only is False else inspect.Parameter.KEYWORD_ONLY
    given_types = [entry.annotation for entry in field.metadata if isinstance(entry, _GivenAs)]
    annotation = given_types[0] if given_types else field.annotation
    return inspect.Parameter(name, kind, default=field.default, annotation=annotation)


def _annotations(signature: inspect.Signature) -> dict[str, Any]:
    return {name: parameter.annotation for name, parameter in signature.parameters.items() if name != "self"}


def _docstring(signature: inspect.Signature, fields: dict[str, FieldInfo]) -> str:
    lines = [f"    {name}: {fields[name].description}" for name in signature.parameters if name != "self"]
    return "\n".join(["Check the settings, and raise SettingsError if one is wrong.", "", "Args:", *lines])
