"""Where networks run, and how tensors get there."""

import logging
from collections.abc import Sequence
from functools import cache

import torch
from torch import Tensor

from pcn_ros.errors import SettingsError


def choose_device(name: str) -> torch.device:
    """The device for `auto`, `cpu`, `cuda` or `cuda:N`. A GPU that is not there is an error."""
    if name == "auto":
        name = "cuda" if torch.cuda.is_available() and _can_drive_gpu() else "cpu"
    if name == "cpu":
        return torch.device(name)

    device_type, _, index = name.partition(":")
    names_a_gpu = name == "cuda" or (device_type == "cuda" and index.isdecimal())
    if not names_a_gpu:
        raise SettingsError(f"device '{name}' is unknown: use auto, cpu, cuda or cuda:N")
    gpu_count = torch.cuda.device_count()
    if int(index or 0) >= gpu_count:
        raise SettingsError(
            f"device '{name}': PyTorch {torch.__version__} finds {gpu_count or 'no'} CUDA GPU; use device cpu or auto"
        )
    return torch.device(name)


@cache
def _can_drive_gpu() -> bool:
    """PyTorch also lists a GPU that its build has no kernels for, such as a GTX 1080 under CUDA 13."""
    try:
        torch.ones(1, device="cuda").add(1).item()
    except RuntimeError as error:
        cause = str(error).splitlines()[0]
        logging.getLogger("pcn_ros").warning(f"using the CPU: PyTorch {torch.__version__} cannot use the GPU ({cause})")
        return False
    return True


def may_branch(values: Tensor) -> bool:
    """Whether control flow may depend on these values. On a GPU that forces a sync, and an export cannot trace it."""
    return values.is_cpu and not torch.compiler.is_compiling()


def mixed_precision(device: torch.device) -> torch.autocast:
    """A context that computes in float16 on a GPU, and changes nothing on a CPU."""
    return torch.autocast(device.type, torch.float16, enabled=device.type == "cuda", cache_enabled=False)


def to_device(tensors: Sequence[Tensor], device: torch.device) -> list[Tensor]:
    """Move tensors to a device in one transfer. They travel as float32, so integers must be below 2**24."""
    if tensors[0].device.type == device.type:
        return list(tensors)
    packed = torch.cat([tensor.flatten().float() for tensor in tensors])
    parts = packed.to(device).split([tensor.numel() for tensor in tensors])
    return [part.view(tensor.shape).to(tensor.dtype) for part, tensor in zip(parts, tensors, strict=True)]


def in_chunks(values: Tensor, chunk_size: int, dim: int = 0) -> Sequence[Tensor]:
    """Split a tensor, to bound the memory of work on it. An export gets it whole, since its batch has no fixed size."""
    if torch.compiler.is_compiling():
        return [values]
    return values.split(max(chunk_size, 1), dim)
