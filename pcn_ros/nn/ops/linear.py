"""A linear layer that is faster at inference on a CPU with AVX-512, and the tiling of rows that it needs."""

from bisect import bisect_left
from collections.abc import Callable, Sequence
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.runtime.device import may_branch

TILE_ROWS = 1024  # few enough to stay in the cache
# oneDNN compiles and keeps a kernel for each number of matrix rows, so it is given only these.
ROW_COUNTS = (16, 32, 64, 96, 128, 256, 512, 768, TILE_ROWS)
# PyTorch's default, MKL, leaves AVX-512 unused on AMD's processors. oneDNN uses it, and fuses the ReLU.
_HAS_ONEDNN_AVX512 = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


class FastLinear(nn.Linear):
    """`nn.Linear` with an optional ReLU. It runs on oneDNN where that is faster."""

    def forward(self, input: Tensor, relu: bool = False) -> Tensor:
        """(N, in_features) to (N, out_features)."""
        if not _uses_onednn(input) or input.shape[0] < ROW_COUNTS[0]:
            output = super().forward(input)
            return output.relu_() if relu else output
        if input.shape[0] in ROW_COUNTS:
            return onednn_linear(input, self.weight, self.bias, relu)
        return Tiling(input).map(lambda tile: self.forward(tile, relu), input)


def onednn_linear(inputs: Tensor, weight: Tensor, bias: Tensor | None, relu: bool) -> Tensor:
    """The one call of PyTorch's private oneDNN operator, which has no public counterpart."""
    activation = "relu" if relu else "none"
    return cast(Tensor, torch.ops.mkldnn._linear_pointwise.default(inputs, weight, bias, activation, [], ""))


class Tiling:
    """Splits N items into tiles that `FastLinear` takes without a copy, and joins the results.

    The last tile is padded with zeros to one of `ROW_COUNTS`, and `join` drops that padding again. Where oneDNN is not
    used, there is one tile and no padding. Tiling once for several layers saves padding in each of them.
    """

    def __init__(self, items: Tensor) -> None:
        """`items` is (N, C), or (N, P, C) for items of P matrix rows each. P must divide 16."""
        self._enabled = _uses_onednn(items)
        if self._enabled:
            rows_per_item = items.shape[1:-1].numel()
            self._item_count = items.shape[0]
            self._items_per_tile = TILE_ROWS // rows_per_item
            rows_in_last_tile = self._item_count % self._items_per_tile * rows_per_item
            self._padding_items = _padding_rows(rows_in_last_tile) // rows_per_item

    def split(self, values: Tensor) -> list[Tensor]:
        """(N, ...) values, one for each item, as tiles."""
        if not self._enabled:
            return [values]
        tiles = [values] if self._item_count <= self._items_per_tile else list(values.split(self._items_per_tile))
        if self._padding_items:
            other_dimensions = (0, 0) * (values.ndim - 1)
            tiles[-1] = functional.pad(tiles[-1], (*other_dimensions, 0, self._padding_items))
        return tiles

    def join(self, tiles: Sequence[Tensor]) -> Tensor:
        """(N, ...) values, from one result for each tile."""
        if not self._enabled:
            return tiles[0]
        joined = torch.cat(list(tiles)) if len(tiles) > 1 else tiles[0]
        return joined[: self._item_count]

    def map(self, function: Callable[[Tensor], Tensor], values: Tensor) -> Tensor:
        """`function(values)`, computed tile by tile. The function must treat each item on its own."""
        return self.join([function(tile) for tile in self.split(values)])


def transpose_weights(model: nn.Module) -> None:
    """Lay out the weights in memory as oneDNN reads them, so that it need not do so in each call. For inference."""
    for layer in model.modules():
        if _HAS_ONEDNN_AVX512 and isinstance(layer, FastLinear) and layer.weight.is_cpu:
            layer.weight.data = layer.weight.data.T.contiguous().T


def has_fast_bfloat16() -> bool:
    """Whether this CPU multiplies bfloat16 itself. Older versions of PyTorch cannot say."""
    capabilities = torch.cpu.get_capabilities() if hasattr(torch.cpu, "get_capabilities") else {}
    return _HAS_ONEDNN_AVX512 and bool(capabilities.get("avx512_bf16"))


def _padding_rows(row_count: int) -> int:
    """How many rows are missing to the next of `ROW_COUNTS`. Fewer rows than the first do not go to oneDNN."""
    if row_count < ROW_COUNTS[0]:
        return 0
    return ROW_COUNTS[bisect_left(ROW_COUNTS, row_count)] - row_count


def _uses_onednn(inputs: Tensor) -> bool:
    is_cpu_inference = _HAS_ONEDNN_AVX512 and may_branch(inputs) and torch.is_inference_mode_enabled()
    return is_cpu_inference and inputs.dtype in (torch.float32, torch.bfloat16) and not torch.is_autocast_enabled("cpu")
