"""How the methods combine a network with the seal model."""

import pytest
import torch
from scipy.special import logit
from support.parts import analysed, block, good_area

from pcn_ros.nn.suction.model import SuctionConfig, SuctionModel

SLAB = block(30, 30, 4)
ONLY_JUST_FITS = block(10.6, 10.6, 2).rotate((0, 0, 20))  # its good area is an island between the samples


@pytest.fixture
def constant_model(tmp_path):
    """Saves a model that gives every face the same probability, and returns its folder."""

    def save(probability, **config):
        model = SuctionModel(SuctionConfig(width=4, **config))
        torch.nn.init.zeros_(model.head.weight)
        torch.nn.init.constant_(model.head.bias, logit(probability))
        folder = tmp_path / "model"
        folder.mkdir()
        model.save(folder)
        return folder

    return save


def test_the_network_can_veto_a_face_that_seals(constant_model):
    analysis = analysed(SLAB, "verified", model=constant_model(0.2, proposal=0.3, own_rules=True))
    assert not analysis.good.any()
    assert "method seal would use them" in analysis.cause


def test_a_face_that_the_network_proposes_must_still_seal(constant_model):
    analysis = analysed(SLAB, "verified", model=constant_model(0.4, proposal=0.3))
    assert good_area(analysis) == pytest.approx(2 * 20**2, rel=0.04)


@pytest.mark.parametrize("own_rules", [False, True])
def test_only_a_model_with_its_own_rules_can_veto_an_island(constant_model, own_rules):
    analysis = analysed(ONLY_JUST_FITS, "verified", model=constant_model(1e-6, own_rules=own_rules))
    assert analysis.good.any() != own_rules


@pytest.mark.parametrize(("threshold", "good"), [(0.2, True), (0.4, False)])
def test_the_network_alone_uses_the_threshold_of_its_model(constant_model, threshold, good):
    analysis = analysed(SLAB, "network", model=constant_model(0.3, threshold=threshold))
    assert (analysis.good == good).all()
