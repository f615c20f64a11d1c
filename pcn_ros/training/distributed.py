"""The processes that train one model together, through Lightning's DDP."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy

from pcn_ros.errors import SettingsError

RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
MEETING = ".meeting-"


@dataclass(frozen=True)
class Distributed:
    """Lightning starts each machine's other processes by running the same command again."""

    device: torch.device
    processes: int = 1  # on each machine
    machines: int = 1

    def __post_init__(self) -> None:
        gpus = torch.cuda.device_count() - (self.device.index or 0)
        if self.device.type == "cuda" and self.processes > gpus:
            raise SettingsError(f"{self.processes} processes need a GPU each, and from {self.device} there are {gpus}")
        if self.machines > 1 and not {"MASTER_ADDR", "SLURM_NODELIST"} & set(os.environ):
            raise SettingsError("several machines need MASTER_ADDR, MASTER_PORT and NODE_RANK in the environment")

    @property
    def size(self) -> int:
        return self.processes * self.machines

    @property
    def leads(self) -> bool:
        """Whether this is the one process that writes and reports."""
        return self.size == 1 or all(os.environ.get(name, "0") == "0" for name in RANK_VARIABLES)

    def trainer_arguments(self, folder: Path) -> dict[str, Any]:
        first = self.device.index or 0
        devices = list(range(first, first + self.processes)) if self.device.type == "cuda" else self.processes
        arguments = {"accelerator": self.device.type, "devices": devices, "num_nodes": self.machines}
        return arguments if self.size == 1 else {**arguments, "strategy": _Strategy(folder)}


class _Strategy(DDPStrategy):
    """On one machine the processes meet in a file and talk over loopback. PyTorch would listen on every interface."""

    def __init__(self, folder: Path) -> None:
        super().__init__()
        self._folder = folder

    def setup_distributed(self) -> None:
        cluster = self.cluster_environment
        if self.num_nodes == 1 and isinstance(cluster, LightningEnvironment) and not torch.distributed.is_initialized():
            for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
                os.environ.setdefault(name, "lo")
            self.set_world_ranks()
            meeting = self._folder.resolve() / f"{MEETING}{cluster.main_port}"
            store = torch.distributed.FileStore(str(meeting), self.world_size)
            torch.distributed.init_process_group(
                self._get_process_group_backend(), store=store, rank=self.global_rank, world_size=self.world_size
            )
        super().setup_distributed()
