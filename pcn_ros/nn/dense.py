"""A linear layer that takes the quickest way for inference on a CPU."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.nn.device import may_branch

# oneDNN compiles and keeps a kernel for each number of rows, so it is given only these, and short multiples of STEP.
TILES, STEP = (2048, 512, 128), 16
# PyTorch's own choice, MKL, leaves AVX-512 unused on AMD's processors. oneDNN uses it, and applies the ReLU on the way.
_WIDE = torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


class Dense(nn.Linear):
    def forward(self, input: Tensor, relu: bool = False) -> Tensor:
        quick = (
            _WIDE and may_branch(input) and torch.is_inference_mode_enabled() and not torch.is_autocast_enabled("cpu")
        )
        if not quick or input.dtype != torch.float32 or input.numel() < STEP * self.in_features:
            return super().forward(input).relu_() if relu else super().forward(input)
        rows, parts = input.flatten(0, -2), []
        while count := len(rows):
            size = next((tile for tile in TILES if tile <= count), count)
            part, rows = functional.pad(rows, (0, 0, 0, -size % STEP)) if size % STEP else rows[:size], rows[size:]
            made = torch.ops.mkldnn._linear_pointwise(part, self.weight, self.bias, "relu" if relu else "none", [], "")
            parts.append(made[:size])
        return (torch.cat(parts) if len(parts) > 1 else parts[0]).unflatten(0, input.shape[:-1])
