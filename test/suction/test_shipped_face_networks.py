import pytest
import torch
from support.parts import PLATE, analysed, arrays, block, good_area, rod

from pcn_ros.nn.suction.faces import ARCHITECTURES
from pcn_ros.nn.suction.model import SuctionConfig, SuctionModel
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.surface import Surface


def cut_into_patches(solid, config):
    surface = Surface.of(*arrays(solid), 5)
    return Patchwork.of(surface, lattice(surface), config)


@pytest.mark.parametrize("solid", [block(4, 4, 4), PLATE, rod(30, 200)])
def test_every_face_is_in_the_core_of_a_patch(solid):
    patchwork = cut_into_patches(solid, SuctionConfig())
    core_faces = patchwork.members[patchwork.depths > 0]
    assert set(core_faces) == set(range(len(patchwork.faces)))


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_a_patch_s_result_does_not_depend_on_its_batch_and_every_weight_gets_a_gradient(name):
    model = SuctionModel.load(name).requires_grad_(True)
    patchwork = cut_into_patches(PLATE, model.config)
    batched = model(patchwork.patches(slice(0, 5)))
    alone = model(patchwork.patches(slice(2, 3)))
    assert (batched[2] - alone[0]).abs().median() < 1e-3

    batched.sum().backward()
    unused = [key for key, weight in model.named_parameters() if weight.grad is None or not weight.grad.any()]
    assert unused == ["facing"]  # only an oriented model uses it


@pytest.mark.parametrize("name", ARCHITECTURES)
@pytest.mark.parametrize("cup_mm", [2, 10, 100])
def test_each_shipped_network_finds_a_plate_s_good_area_at_any_cup_size(name, cup_mm):
    plate = (block(120, 80, 5) - rod(20, 10)).scale((cup_mm / 10,) * 3)
    by_network = analysed(plate, "network", model=name, cup_diameter=cup_mm / 1000)
    by_seal_model = analysed(plate, "seal", model=name, cup_diameter=cup_mm / 1000)
    assert good_area(by_network) == pytest.approx(good_area(by_seal_model), rel=0.08)
    assert len(by_network.grasps) == 50


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a CUDA GPU")
@pytest.mark.parametrize("name", ARCHITECTURES)
def test_cuda_agrees_with_the_cpu(name):
    on_gpu = analysed(PLATE, "network", model=name, device="cuda")
    on_cpu = analysed(PLATE, "network", model=name, device="cpu")
    assert good_area(on_gpu) == pytest.approx(good_area(on_cpu), rel=0.02)
