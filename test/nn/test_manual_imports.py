"""Every Python name that the manual shows can be imported from where it says."""

import re
from importlib import import_module

import pytest
from support.common import ROOT

import pcn_ros.nn

MANUAL = "\n".join(path.read_text() for path in [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))])
# The names that the manual gives in prose or in a table, by their module.
NAMES_IN_PROSE = {
    "pcn_ros": ["Analysis", "Completer", "PcnError", "Pipeline", "Recogniser", "SuctionAnalyzer"],
    "pcn_ros.nn.convolution": ["Edge"],
    "pcn_ros.nn.distances": ["Gaps", "chamfer"],
    "pcn_ros.nn.encoders.base": ["Encoder"],
    "pcn_ros.nn.encoders.hierarchies": ["Hierarchy", "MoNet"],
    "pcn_ros.nn.sampling": ["farthest_points"],
    "pcn_ros.nn.suction": ["SuctionConfig"],
    "pcn_ros.nn.transport": ["earth_movers"],
    "pcn_ros.suction.lattice": ["lattice"],
    "pcn_ros.suction.network": ["predict"],
    "pcn_ros.suction.patches": ["Patchwork"],
    "pcn_ros.training.recipe": ["NetworkRecipe", "RecognitionRecipe"],
}


def test_the_imports_in_the_manual_s_examples_work():
    statements = re.findall(r"^from pcn_ros\S* import .+$", MANUAL, re.MULTILINE)
    assert statements
    for statement in statements:
        exec(statement, {})


@pytest.mark.parametrize("module", NAMES_IN_PROSE)
def test_a_name_in_the_manual_s_prose_is_in_its_module(module):
    for name in NAMES_IN_PROSE[module]:
        assert name in MANUAL
        assert callable(getattr(import_module(module), name))


@pytest.mark.parametrize("name", ["convolution", "distances", "sampling", "suction", "transport"])
def test_a_public_module_is_an_attribute_of_nn_without_an_import_of_its_own(name, monkeypatch):
    module = import_module(f"pcn_ros.nn.{name}")
    monkeypatch.delitem(vars(pcn_ros.nn), name)
    assert getattr(pcn_ros.nn, name) is module
    assert module.__all__ == NAMES_IN_PROSE[module.__name__]
