"""Where networks run."""

import torch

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
