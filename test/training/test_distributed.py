import os

import pytest
import torch
from lightning.pytorch import Trainer
from torch import nn

from pcn_ros.training.data.pair_batches import CloudBatch
from pcn_ros.training.distributed import LoopbackDDPStrategy
from pcn_ros.training.recipe import Stage
from pcn_ros.training.tasks import ClassificationTask, StepInput


@pytest.fixture
def single_process_launch():
    """With LOCAL_RANK set, Lightning launches no other process. Afterwards, undo what DDP leaves behind."""
    environment = dict(os.environ)
    os.environ.update(LOCAL_RANK="0", MASTER_PORT="29500", OMP_NUM_THREADS="1")
    yield
    if torch.distributed.is_initialized():
        torch.distributed.destroy_process_group()
    os.environ.clear()
    os.environ.update(environment)


@pytest.mark.filterwarnings("ignore:::lightning")
def test_lightning_reuses_the_process_group_that_meets_in_a_file(single_process_launch, tmp_path, monkeypatch):
    """This fails if Lightning stops calling the strategy's hook, or starts a process group of its own."""
    init_process_group = torch.distributed.init_process_group
    stores = []

    def checked_init(*arguments, store=None, **options):
        assert isinstance(store, torch.distributed.FileStore)
        assert os.environ["GLOO_SOCKET_IFNAME"] == "lo"
        stores.append(store)
        init_process_group(*arguments, store=store, **options)

    os.environ.pop("GLOO_SOCKET_IFNAME", None)
    monkeypatch.setattr(torch.distributed, "init_process_group", checked_init)
    network = nn.Linear(16, 16)
    task = ClassificationTask(network, network, "test", Stage(steps=1))
    batch = CloudBatch(torch.zeros(2, 16), torch.tensor([0, 1]))
    trainer = Trainer(
        accelerator="cpu", devices=1, strategy=LoopbackDDPStrategy(tmp_path), max_epochs=1, barebones=True
    )
    trainer.fit(task, iter([StepInput(0, batch, torch_seed=0)]))

    assert len(stores) == 1
    assert task.latest_losses["loss"] > 0
