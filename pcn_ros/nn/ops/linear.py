"""A linear layer that takes the quickest way for inference on a CPU."""

from bisect import bisect_left
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.runtime.device import may_branch

# oneDNN compiles and keeps a kernel for each number of rows, so it is given only these.
TILE = 1024
ROW_COUNTS = (16, 32, 64, 96, 128, 256, 512, 768, TILE)
# PyTorch's own choice, MKL, leaves AVX-512 unused on AMD's processors. oneDNN uses it, and applies the ReLU on the way.
_WIDE = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


class FastLinear(nn.Linear):
    def forward(self, input: Tensor, relu: bool = False) -> Tensor:
        """For (N, C) rows."""
        if not _is_quick(input) or (count := input.shape[0]) < ROW_COUNTS[0]:
            return super().forward(input).relu_() if relu else super().forward(input)
        if count in ROW_COUNTS:
            linear = torch.ops.mkldnn._linear_pointwise.default
            return cast(Tensor, linear(input, self.weight, self.bias, "relu" if relu else "none", [], ""))
        parts = [self.forward(tile, relu) for tile in in_tiles(input)]
        return (torch.cat(parts) if len(parts) > 1 else parts[0])[:count]


def transpose_weights(model: nn.Module) -> None:
    """In memory only, and for inference: oneDNN then need not do it in each call."""
    for layer in model.modules():
        if _WIDE and isinstance(layer, FastLinear) and layer.weight.is_cpu:
            layer.weight.data = layer.weight.data.T.contiguous().T


def in_tiles(rows: Tensor) -> list[Tensor]:
    """(N, C) rows in parts that `FastLinear` takes without a copy and that fit the cache. The last may be padded."""
    if not _is_quick(rows):
        return [rows]
    *whole, last = rows.split(TILE)
    return [*whole, padded(last)]


def padded(rows: Tensor) -> Tensor:
    """Up to a tile of (N, C) rows, with enough rows of zeros after them that `FastLinear` need not add any."""
    if not _is_quick(rows) or not ROW_COUNTS[0] < len(rows) < TILE or len(rows) in ROW_COUNTS:
        return rows
    return functional.pad(rows, (0, 0, 0, ROW_COUNTS[bisect_left(ROW_COUNTS, len(rows))] - len(rows)))


def _is_quick(rows: Tensor) -> bool:
    inferring = _WIDE and may_branch(rows) and torch.is_inference_mode_enabled()
    return inferring and rows.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
