"""Distributed data-parallel (DDP) training through Lightning."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch
from lightning.pytorch.plugins.environments import LightningEnvironment
from lightning.pytorch.strategies import DDPStrategy

from pcn_ros.errors import SettingsError

RANK_VARIABLES = ("RANK", "LOCAL_RANK", "NODE_RANK", "SLURM_PROCID")
# Part of a run folder's format: a killed run leaves a rendezvous file, which is found by this prefix on resuming.
RENDEZVOUS_PREFIX = ".meeting-"


@dataclass(frozen=True)
class Distributed:
    """The processes of one run. Lightning starts each machine's other processes by running the same command again."""

    device: torch.device
    processes: int = 1  # on each machine
    machines: int = 1

    def __post_init__(self) -> None:
        gpus = torch.cuda.device_count() - (self.device.index or 0)
        if self.device.type == "cuda" and self.processes > gpus:
            raise SettingsError(f"{self.processes} processes need a GPU each, and from {self.device} there are {gpus}")
        has_main_address = "MASTER_ADDR" in os.environ or "SLURM_NODELIST" in os.environ
        if self.machines > 1 and not has_main_address:
            raise SettingsError("several machines need MASTER_ADDR, MASTER_PORT and NODE_RANK in the environment")

    @property
    def world_size(self) -> int:
        return self.processes * self.machines

    @property
    def is_rank_zero(self) -> bool:
        """Whether this is the one process that writes files and reports progress."""
        return self.world_size == 1 or all(os.environ.get(name, "0") == "0" for name in RANK_VARIABLES)

    def trainer_arguments(self, run_folder: Path) -> dict[str, Any]:
        """The keyword arguments of Lightning's Trainer that choose the devices and the strategy."""
        arguments: dict[str, Any] = {"accelerator": self.device.type, "num_nodes": self.machines}
        if self.device.type == "cuda":
            first_gpu = self.device.index or 0
            arguments["devices"] = list(range(first_gpu, first_gpu + self.processes))
        else:
            arguments["devices"] = self.processes
        if self.world_size > 1:
            arguments["strategy"] = LoopbackDDPStrategy(run_folder)
        return arguments


def remove_stale_rendezvous(run_folder: Path) -> None:
    for path in run_folder.glob(f"{RENDEZVOUS_PREFIX}*"):
        path.unlink()


class LoopbackDDPStrategy(DDPStrategy):
    """DDP that stays off the network when all the processes are on one machine.

    PyTorch's default rendezvous is a TCP store that listens on every interface. Here it is a file in the run's folder,
    and the processes then talk over loopback. This relies on Lightning reusing a process group that already exists,
    which test_distributed.py checks.
    """

    def __init__(self, run_folder: Path) -> None:
        super().__init__()
        self._run_folder = run_folder

    def setup_environment(self) -> None:
        environment = self.cluster_environment
        is_local = self.num_nodes == 1 and isinstance(environment, LightningEnvironment)
        # A run's later stages reuse the process group of its first.
        if environment is not None and is_local and not torch.distributed.is_initialized():
            self._start_local_process_group(environment.main_port)
        super().setup_environment()

    def _start_local_process_group(self, port: int) -> None:
        """Nothing listens on `port`. It only gives the processes of one launch a file name that they agree on."""
        for name in ("GLOO_SOCKET_IFNAME", "NCCL_SOCKET_IFNAME"):
            os.environ.setdefault(name, "lo")
        rendezvous = self._run_folder.resolve() / f"{RENDEZVOUS_PREFIX}{port}"
        torch.distributed.init_process_group(
            torch.distributed.get_default_backend_for_device(self.root_device),
            store=torch.distributed.FileStore(str(rendezvous), self.num_processes),
            rank=self.local_rank,
            world_size=self.num_processes,
        )
