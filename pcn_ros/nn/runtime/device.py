"""Where networks run, and how tensors get there."""

from collections.abc import Sequence

import torch
from torch import Tensor

from pcn_ros.errors import SettingsError


def choose_device(name: str) -> torch.device:
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() else "cpu"
    kind, _, number = name.partition(":")
    if name != "cpu" and not (name == "cuda" or (kind == "cuda" and number.isdecimal())):
        raise SettingsError(f"device '{name}' is unknown: use auto, cpu, cuda or cuda:N")
    if kind == "cuda" and int(number or 0) >= torch.cuda.device_count():
        found = torch.cuda.device_count() or "no"
        raise SettingsError(
            f"device '{name}': PyTorch {torch.__version__} finds {found} CUDA GPU; use device cpu or auto"
        )
    return torch.device(name)


def may_branch(values: Tensor) -> bool:
    """Whether code may skip work by looking at these values. A GPU would wait for that, and an export cannot."""
    return values.is_cpu and not torch.compiler.is_compiling()


def mixed_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.float16, enabled=device.type == "cuda", cache_enabled=False)


def send(tensors: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """Move tensors in one transfer. Whole numbers among them must be below 2**24."""
    if tensors[0].device.type == device.type:
        return list(tensors)
    moved = torch.cat([each.flatten().float() for each in tensors]).to(device).split([each.numel() for each in tensors])
    return [part.view(each.shape).to(each.dtype) for part, each in zip(moved, tensors, strict=True)]


def in_parts(values: Tensor, size: int, dim: int = 0) -> Sequence[Tensor]:
    """Split work to bound its memory. An export cannot, since its batch has no fixed size."""
    return [values] if torch.compiler.is_compiling() else values.split(max(size, 1), dim)
