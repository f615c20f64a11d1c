import pytest
import torch
from torch.nn import functional

from pcn_ros.nn.ops import linear
from pcn_ros.nn.ops.linear import ROW_COUNTS, FastLinear, Tiling, onednn_linear, transpose_weights

pytestmark = pytest.mark.skipif(
    torch.backends.cpu.get_cpu_capability() not in ("AVX2", "AVX512") or not torch.backends.mkldnn.is_available(),
    reason="needs oneDNN on x86-64",
)


@pytest.fixture(autouse=True)
def use_onednn_without_avx512_too(monkeypatch):
    monkeypatch.setattr(linear, "_HAS_ONEDNN_AVX512", True)
    torch.manual_seed(0)


@pytest.mark.parametrize("relu", [False, True])
@pytest.mark.parametrize("has_bias", [False, True])
@torch.inference_mode()
def test_pytorch_s_private_onednn_operator_is_still_a_linear_layer(relu, has_bias):
    """This fails if `torch.ops.mkldnn._linear_pointwise` goes, or changes its arguments or their meaning."""
    inputs = torch.randn(32, 12)
    weight = torch.randn(20, 12)
    bias = torch.randn(20) if has_bias else None
    expected = functional.linear(inputs, weight, bias)
    if relu:
        expected = expected.relu()
    assert torch.allclose(onednn_linear(inputs, weight, bias, relu), expected, atol=1e-5)


@pytest.mark.parametrize("row_count", [0, 15, 16, 17, 1024, 1025, 2100])
def test_fast_linear_agrees_with_a_plain_layer_at_any_row_count(row_count):
    layer = FastLinear(12, 20)
    inputs = torch.randn(row_count, 12)
    expected = functional.linear(inputs, layer.weight, layer.bias).relu()
    transpose_weights(layer)
    with torch.inference_mode():
        torch.testing.assert_close(layer(inputs, relu=True), expected)


@pytest.mark.parametrize("block_count", [1, 3, 64, 65, 139])
@torch.inference_mode()
def test_tiles_have_row_counts_that_onednn_is_given_and_join_to_the_input(block_count):
    blocks = torch.randn(block_count, 16, 5)
    tiling = Tiling(blocks)
    tiles = tiling.split(blocks)
    assert all(16 * len(tile) in ROW_COUNTS for tile in tiles)
    assert [len(tile) for tile in tiling.split(torch.arange(block_count))] == [len(tile) for tile in tiles]
    assert torch.equal(tiling.join(tiles), blocks)
