import os
import shutil
import signal
import subprocess

import pytest
import torch
from support.common import BIN, run_cli, wait_until
from support.shapes import tiny_recipe, write_tiny_recipe
from support.training import WEIGHTS, train_for_losses, weights_of
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pcn_ros import Completer, PcnError
from pcn_ros.io.pairs import read_split
from pcn_ros.training.distributed import RENDEZVOUS_PREFIX


def test_a_run_logs_curves_and_clouds_and_its_aligned_model_is_refused_for_raw_clusters(pairs, tmp_path):
    train_for_losses(tiny_recipe("pcn", tmp_path), pairs, tmp_path / "run")
    tags = EventAccumulator(str(tmp_path / "run/curves")).Reload().Tags()
    assert set(tags["scalars"]) == {"shape/loss", "shape/coarse", "shape/fine"}
    assert tags["images"] == ["shape/samples"]
    assert "shape/fine_VERTEX" in tags["tensors"]
    with pytest.raises(PcnError, match="no pose part"):
        Completer(tmp_path / "run")


def test_a_nan_loss_stops_the_run_and_keeps_a_checkpoint_from_before_it(pairs, tmp_path, monkeypatch):
    adamw_step = torch.optim.AdamW.step

    def diverge_at_step_20(optimizer, *arguments):
        adamw_step(optimizer, *arguments)
        parameter = optimizer.param_groups[0]["params"][0]
        if optimizer.state[parameter]["step"] == 20:
            parameter.data.fill_(torch.nan)

    monkeypatch.setattr(torch.optim.AdamW, "step", diverge_at_step_20)
    recipe = tiny_recipe("edgeconv_pcn", tmp_path)
    with pytest.raises(PcnError, match="not finite at step 20"):
        train_for_losses(recipe, pairs, tmp_path / "run")
    checkpoint = torch.load(tmp_path / "run/checkpoint.pt", weights_only=True)
    assert checkpoint["format"] == 1
    assert checkpoint["step"] == 10
    assert all(weight.isfinite().all() for weight in checkpoint["weights"].values())
    assert not (tmp_path / "run/config.yaml").exists()

    torch.save({**checkpoint, "format": 2}, tmp_path / "run/checkpoint.pt")
    with pytest.raises(PcnError, match="checkpoint format 2"):
        train_for_losses(recipe, pairs, tmp_path / "run")


def test_a_run_resumes_after_a_damaged_file_is_repaired_and_after_a_setting_was_added(pairs, tmp_path):
    data = shutil.copytree(pairs, tmp_path / "data")
    recipe = tiny_recipe("pcn", tmp_path)
    cloud_path = read_split(data, "train")[3].complete
    intact_bytes = cloud_path.read_bytes()
    cloud_path.write_bytes(intact_bytes[:1000])
    with pytest.raises(PcnError, match=rf"{cloud_path.name}.*truncated"):
        train_for_losses(recipe, data, tmp_path / "run")
    cloud_path.write_bytes(intact_bytes)

    # As if the run had begun before the setting `staged` existed.
    record = tmp_path / "run/run.yaml"
    record.write_text(record.read_text().replace("  staged: false\n", ""))
    assert "staged" not in record.read_text()
    assert train_for_losses(recipe, data, tmp_path / "run")


def test_two_processes_train_on_two_batches_and_resume_exactly_after_a_kill(pairs, tmp_path):
    recipe_file = write_tiny_recipe(tmp_path, shape={"steps": 150}, pretext="classes")
    recipe = tiny_recipe("pcn", tmp_path, shape={"steps": 150}, pretext="classes")
    command = ["train", "pcn", recipe_file, "--data", pairs, "--device", "cpu", "--processes", "2", "-o"]
    uninterrupted = tmp_path / "uninterrupted"
    result = run_cli(*command, uninterrupted)
    assert result.returncode == 0
    assert result.stderr == ""
    assert len(result.stdout.splitlines()) == 1

    killed = tmp_path / "killed"
    process = subprocess.Popen([BIN / "pcn_ros", *command, killed], start_new_session=True)
    wait_until((killed / "checkpoint.pt").exists, "a checkpoint", 120)
    os.killpg(process.pid, signal.SIGKILL)
    process.wait()
    assert not (killed / WEIGHTS).exists()
    with pytest.raises(PcnError, match="number of processes"):
        train_for_losses(recipe, pairs, killed)
    assert run_cli(*command, killed, "--resume").returncode == 0
    assert weights_of(killed) == weights_of(uninterrupted)
    assert not list(killed.glob(f"{RENDEZVOUS_PREFIX}*"))

    train_for_losses(recipe, pairs, tmp_path / "one process")
    assert weights_of(tmp_path / "one process") != weights_of(uninterrupted)
