import copy

import pytest
import torch
from safetensors.torch import load_file
from support.common import ROOT
from torch import nn

from pcn_ros.nn import stored_names
from pcn_ros.nn.decoders.anchors import AnchorDecoder
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.nn.road.pose import PoseConfig, PoseNet


def small_pose_network():
    return PoseNet(PoseConfig(first_width=8, width=8, code=8), ["declined", "car"])


def layer_names(keys, prefix=""):
    """The distinct names directly under a prefix, in order."""
    names = [key.removeprefix(prefix).split(".")[0] for key in keys if key.startswith(prefix)]
    return list(dict.fromkeys(names))


def test_a_shipped_model_is_saved_again_with_the_same_keys_and_weights(tmp_path):
    CompletionModel.load("default").save(tmp_path)
    shipped = load_file(ROOT / "models/default/weights.safetensors")
    torch.testing.assert_close(load_file(tmp_path / "weights.safetensors"), shipped, rtol=0, atol=0)


def test_the_pose_network_keeps_its_stored_keys_and_its_parameter_order():
    # A checkpoint's optimiser state is matched to the parameters by their order.
    network = small_pose_network()
    buffers = ["reach", "temperature", "prior"]
    assert layer_names(network.state_dict()) == [*buffers, "first_look", "glance", "second_look", "head"]
    assert layer_names(dict(network.named_parameters())) == ["first_stage", "first_stage_head", "second_stage", "head"]


def test_the_anchor_decoder_keeps_its_stored_keys():
    state = AnchorDecoder(NetworkConfig(code=64, coarse_points=16, fold_width=16), 64).state_dict()
    assert layer_names(state) == ["coarse", "look", "from_local", "place", "from_code", "confer", "move", "fold"]
    assert layer_names(state, "confer.0.") == ["ask", "answer", "think"]


@pytest.mark.parametrize("like_pytorch_2_4", [False, True])
def test_stored_keys_load_into_a_nested_copy_and_the_caller_s_dict_is_unchanged(like_pytorch_2_4, monkeypatch):
    if like_pytorch_2_4:
        # This case fails if PyTorch's private hooks change, which are all that 2.4 has.
        monkeypatch.delattr(nn.Module, "register_state_dict_post_hook", raising=False)
        monkeypatch.delattr(nn.Module, "register_load_state_dict_pre_hook", raising=False)
        # Later versions mark a function that was registered the public way, and then refuse it the private way.
        monkeypatch.delattr(stored_names._after_saving, "_from_public_api", raising=False)
    source = nn.ModuleDict({"pose": small_pose_network()})
    target = copy.deepcopy(nn.ModuleDict({"pose": small_pose_network()}))
    state = source.state_dict()
    target.load_state_dict(state)
    assert "pose.glance.weight" in state
    assert torch.equal(target["pose"].first_stage_head.weight, source["pose"].first_stage_head.weight)
