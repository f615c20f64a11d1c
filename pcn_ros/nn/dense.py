"""A linear layer that takes the quickest way for inference on a CPU."""

from bisect import bisect_left
from typing import cast

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.device import may_branch

# oneDNN compiles and keeps a kernel for each number of rows, so it is given only these.
TILE = 1024
ROW_COUNTS = (16, 32, 64, 96, 128, 256, 512, 768, TILE)
# PyTorch's own choice, MKL, leaves AVX-512 unused on AMD's processors. oneDNN uses it, and applies the ReLU on the way.
_WIDE = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


class Dense(nn.Linear):
    def forward(self, input: Tensor, relu: bool = False) -> Tensor:
        count = input.numel() // self.in_features
        if not _is_quick(input) or count < ROW_COUNTS[0]:
            return super().forward(input).relu_() if relu else super().forward(input)
        if input.ndim == 2 and count in ROW_COUNTS:
            linear = torch.ops.mkldnn._linear_pointwise.default
            return cast(Tensor, linear(input, self.weight, self.bias, "relu" if relu else "none", [], ""))
        parts = [self.forward(tile, relu) for tile in in_tiles(input.flatten(0, -2))]
        return (torch.cat(parts) if len(parts) > 1 else parts[0])[:count].unflatten(0, input.shape[:-1])


def in_tiles(rows: Tensor) -> list[Tensor]:
    """(N, C) rows in parts that `Dense` takes without a copy, and that stay in the cache. The last may be padded."""
    if not _is_quick(rows):
        return [rows]
    *whole, last = rows.split(TILE)
    spare = ROW_COUNTS[bisect_left(ROW_COUNTS, len(last))] - len(last)
    return [*whole, functional.pad(last, (0, 0, 0, spare)) if spare else last]


def _is_quick(rows: Tensor) -> bool:
    inferring = _WIDE and may_branch(rows) and torch.is_inference_mode_enabled()
    return inferring and rows.dtype == torch.float32 and not torch.is_autocast_enabled("cpu")
