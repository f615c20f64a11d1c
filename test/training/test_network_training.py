import os
import shutil
import signal
import subprocess

import numpy as np
import pytest
import torch
from support.common import BIN, run_cli, wait_until
from support.shapes import DEVICES, tiny, tiny_file
from tensorboard.backend.event_processing.event_accumulator import EventAccumulator

from pcn_ros import Completer, PcnError
from pcn_ros.io.pairs import read_split
from pcn_ros.training.data.pair_batches import PairBatches
from pcn_ros.training.jobs.aligned import AlignedJob
from pcn_ros.training.run import train

WEIGHTS = "weights.safetensors"


def losses_of(recipe, pairs, folder, device="cpu", stop=None):
    losses = {}

    def progress(part, step, steps, loss):
        losses.setdefault(part, []).append(loss)
        if (part, step) == stop:
            raise InterruptedError

    train(recipe, pairs, folder, device, True, progress)
    return losses


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "name", ["edgeconv_pcn", "capsule_pcn", "multiview_pcn", "anchor_pcn", "foldingnet", "capsule_autoencoder"]
)
def test_the_loss_falls(name, device, pairs, tmp_path):
    losses = losses_of(tiny(name, tmp_path, shape={"steps": 60}), pairs, tmp_path / "run", device)["shape"]
    assert np.mean(losses[-5:]) < 0.8 * np.mean(losses[:5])


@pytest.mark.parametrize(
    ("name", "steps", "stop"),
    [
        ("pretrained_classes", {"pretext": 30, "shape": 30}, ("pretext", 25)),
        ("pretrained_occlusion", {"pretext": 30, "shape": 30}, ("shape", 5)),
        ("ms_pcn_staged", {"coarse": 20, "middle": 20, "fine": 20}, ("middle", 15)),
    ],
)
def test_stages_share_one_budget_and_resume_exactly(name, steps, stop, pairs, tmp_path):
    recipe = tiny(name, tmp_path, shape={"steps": 60}, pretext_steps=0.5)
    losses = losses_of(recipe, pairs, tmp_path / "whole")
    assert {part: len(each) for part, each in losses.items()} == steps
    with pytest.raises(InterruptedError):
        losses_of(recipe, pairs, tmp_path / "cut", stop=stop)
    assert sum(map(len, losses_of(recipe, pairs, tmp_path / "cut").values())) < 60
    assert (tmp_path / "cut" / WEIGHTS).read_bytes() == (tmp_path / "whole" / WEIGHTS).read_bytes()


def test_a_stage_trains_its_own_level_alone_and_later_outputs_start_light(pairs, tmp_path):
    job = AlignedJob(tiny("ms_pcn_staged", tmp_path), pairs)
    job.stage("middle")
    learning = [name for name, value in job.model.named_parameters() if value.requires_grad]
    assert learning
    assert all("decoder.levels.1." in name for name in learning)
    task, _ = AlignedJob(tiny("ms_pcn", tmp_path), pairs).stage("shape")
    assert [task.weight(name, done) for done in (0, 0.5) for name in ("coarse", "middle", "fine")] == [
        1,
        0.01,
        0.01,
        1,
        1,
        1,
    ]


def test_only_the_stated_share_of_complete_clouds_is_read_and_none_by_a_pretext(pairs, tmp_path, monkeypatch):
    from pcn_ros.training.data import pair_batches

    read, reader = set(), pair_batches.read_points
    monkeypatch.setattr(pair_batches, "read_points", lambda path: read.add(path) or reader(path))
    batches = PairBatches(read_split(pairs, "train"), tiny("less_data", tmp_path, shape={"batch": 200}))
    for draw, expected in ((batches.classes, 0), (batches.occlusion, 0), (batches.pairs, 8)):
        draw(np.random.default_rng(0))
        assert sum(path.parent.parent.name == "complete" for path in read) == expected


def test_a_run_shows_curves_and_clouds_and_its_model_is_refused_for_raw_clusters(pairs, tmp_path):
    losses_of(tiny("pcn", tmp_path), pairs, tmp_path / "run")
    tags = EventAccumulator(str(tmp_path / "run/curves")).Reload().Tags()
    assert set(tags["scalars"]) == {"shape/loss", "shape/coarse", "shape/fine"}
    assert tags["images"] == ["shape/samples"]
    assert "shape/fine_VERTEX" in tags["tensors"]
    with pytest.raises(PcnError, match="no pose part"):
        Completer(tmp_path / "run")


def test_a_nan_loss_stops_the_run_and_keeps_a_checkpoint_from_before_it(pairs, tmp_path, monkeypatch):
    step = torch.optim.AdamW.step

    def spoil_at_step_20(optimizer, *arguments):
        step(optimizer, *arguments)
        first = optimizer.param_groups[0]["params"][0]
        if optimizer.state[first]["step"] == 20:
            first.data.fill_(torch.nan)

    monkeypatch.setattr(torch.optim.AdamW, "step", spoil_at_step_20)
    with pytest.raises(PcnError, match="not finite at step 20"):
        losses_of(tiny("edgeconv_pcn", tmp_path), pairs, tmp_path / "run")
    saved = torch.load(tmp_path / "run/checkpoint.pt", weights_only=True)
    assert (saved["format"], saved["step"]) == (1, 10)
    assert all(value.isfinite().all() for value in saved["weights"].values())
    assert not (tmp_path / "run/config.yaml").exists()

    torch.save({**saved, "format": 2}, tmp_path / "run/checkpoint.pt")
    with pytest.raises(PcnError, match="checkpoint format 2"):
        losses_of(tiny("edgeconv_pcn", tmp_path), pairs, tmp_path / "run")


def test_a_run_goes_on_after_a_damaged_file_is_mended_and_after_a_setting_was_added(pairs, tmp_path):
    data, recipe = shutil.copytree(pairs, tmp_path / "data"), tiny("pcn", tmp_path)
    path = read_split(data, "train")[3].complete
    whole = path.read_bytes()
    path.write_bytes(whole[:1000])
    with pytest.raises(PcnError, match=rf"{path.name}.*truncated"):
        losses_of(recipe, data, tmp_path / "run")
    path.write_bytes(whole)
    record = tmp_path / "run/run.yaml"
    record.write_text(record.read_text().replace("  staged: false\n", ""))
    assert "staged" not in record.read_text()
    assert losses_of(recipe, data, tmp_path / "run")


def test_an_empty_data_folder_is_refused_before_any_work(tmp_path):
    with pytest.raises(PcnError, match="no train/partial folder"):
        losses_of(tiny("pcn", tmp_path), tmp_path, tmp_path / "run")
    assert not (tmp_path / "run").exists()


def test_two_processes_learn_from_two_batches_and_resume_exactly_after_a_kill(pairs, tmp_path):
    recipe = tiny_file(tmp_path, shape={"steps": 150}, pretext="classes")
    command = ["train", "pcn", recipe, "--data", pairs, "--device", "cpu", "--processes", "2", "-o"]
    done = run_cli(*command, tmp_path / "whole")
    assert (done.returncode, done.stderr, len(done.stdout.splitlines())) == (0, "", 1)

    cut = subprocess.Popen([BIN / "pcn_ros", *command, tmp_path / "cut"], start_new_session=True)
    wait_until((tmp_path / "cut/checkpoint.pt").exists, "a checkpoint", 120)
    os.killpg(cut.pid, signal.SIGKILL)
    cut.wait()
    assert not (tmp_path / "cut" / WEIGHTS).exists()
    with pytest.raises(PcnError, match="number of processes"):
        losses_of(tiny("pcn", tmp_path, shape={"steps": 150}, pretext="classes"), pairs, tmp_path / "cut")
    assert run_cli(*command, tmp_path / "cut", "--resume").returncode == 0
    assert (tmp_path / "cut" / WEIGHTS).read_bytes() == (tmp_path / "whole" / WEIGHTS).read_bytes()
    assert not list((tmp_path / "cut").glob(".meeting*"))

    losses_of(tiny("pcn", tmp_path, shape={"steps": 150}, pretext="classes"), pairs, tmp_path / "alone")
    assert (tmp_path / "alone" / WEIGHTS).read_bytes() != (tmp_path / "whole" / WEIGHTS).read_bytes()
