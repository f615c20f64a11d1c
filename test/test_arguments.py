"""The public classes take their arguments from their settings classes. `typed_calls.py` holds mypy's side of this."""

import inspect
import pydoc

import pytest
import torch
from support.common import ROOT
from typed_calls import documented_calls

from pcn_ros import Completer, Pipeline, Segmenter
from pcn_ros.errors import SettingsError
from pcn_ros.settings import CompleterSettings, PipelineSettings, SegmenterSettings

SETTINGS_OF = {Completer: CompleterSettings, Pipeline: PipelineSettings, Segmenter: SegmenterSettings}


@pytest.mark.parametrize(("public_class", "settings_class"), SETTINGS_OF.items())
def test_the_signature_and_help_show_every_setting(public_class, settings_class):
    parameters = inspect.signature(public_class).parameters
    help_text = pydoc.render_doc(public_class)
    assert set(parameters) == set(settings_class.model_fields)
    for name, field in settings_class.model_fields.items():
        assert parameters[name].default == field.default
        assert str(parameters[name]) in help_text
        assert f"{name}: {field.description}" in help_text


def test_the_signature_shows_the_types_that_a_caller_may_give():
    assert str(inspect.signature(Completer)) == (
        "(model: str | os.PathLike[str] = 'default', device: str = 'auto', points: int = 2048, "
        "*, min_confidence: float = 0.0) -> None"
    )


def test_the_calls_that_mypy_accepts_work():
    documented_calls(ROOT / "models/default")


def test_a_torch_device_is_accepted():
    assert Completer(device=torch.device("cpu")).settings.device == "cpu"


@pytest.mark.parametrize("public_class", SETTINGS_OF)
def test_an_unknown_argument_is_a_settings_error(public_class):
    with pytest.raises(SettingsError, match="unknown setting 'colour'"):
        public_class(colour="red")


@pytest.mark.parametrize(
    ("arguments", "message"),
    [({"cell_sise": 0.3}, "did you mean 'cell_size'"), ({"cell_size": None}, r"cell_size \(m\).*not None")],
)
def test_a_misspelt_or_mistyped_argument_is_named(arguments, message):
    with pytest.raises(SettingsError, match=message):
        Segmenter(**arguments)


def test_surplus_or_repeated_positional_arguments_are_type_errors():
    with pytest.raises(TypeError, match="too many positional"):
        Segmenter(100.0)
    with pytest.raises(TypeError, match=r"multiple values.*model"):
        Completer("default", model="pcn")
