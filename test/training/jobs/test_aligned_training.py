import pytest
from support.shapes import DEVICES, tiny_recipe
from support.training import loss_ratio, train_for_losses, weights_of

from pcn_ros import PcnError
from pcn_ros.training.jobs.aligned import AlignedJob


@pytest.mark.parametrize("device", DEVICES)
@pytest.mark.parametrize(
    "name", ["edgeconv_pcn", "capsule_pcn", "multiview_pcn", "anchor_pcn", "foldingnet", "capsule_autoencoder"]
)
def test_the_loss_falls(name, device, pairs, tmp_path):
    recipe = tiny_recipe(name, tmp_path, shape={"steps": 60})
    losses = train_for_losses(recipe, pairs, tmp_path / "run", device)
    assert loss_ratio(losses["shape"], first=5, last=5) < 0.8


@pytest.mark.parametrize(
    ("name", "steps_by_stage", "interrupt_at"),
    [
        ("pretrained_classes", {"pretext": 30, "shape": 30}, ("pretext", 25)),
        ("pretrained_occlusion", {"pretext": 30, "shape": 30}, ("shape", 5)),
        ("ms_pcn_staged", {"coarse": 20, "middle": 20, "fine": 20}, ("middle", 15)),
    ],
)
def test_stages_share_one_budget_and_resume_exactly(name, steps_by_stage, interrupt_at, pairs, tmp_path):
    recipe = tiny_recipe(name, tmp_path, shape={"steps": 60}, pretext_steps=0.5)
    losses = train_for_losses(recipe, pairs, tmp_path / "uninterrupted")
    assert {stage: len(history) for stage, history in losses.items()} == steps_by_stage

    with pytest.raises(InterruptedError):
        train_for_losses(recipe, pairs, tmp_path / "resumed", interrupt_at=interrupt_at)
    resumed_losses = train_for_losses(recipe, pairs, tmp_path / "resumed")
    assert sum(map(len, resumed_losses.values())) < 60
    assert weights_of(tmp_path / "resumed") == weights_of(tmp_path / "uninterrupted")


def test_a_stage_trains_only_its_own_decoder_level(pairs, tmp_path):
    job = AlignedJob(tiny_recipe("ms_pcn_staged", tmp_path), pairs)
    job.build_stage("middle")
    trainable = [name for name, parameter in job.model.named_parameters() if parameter.requires_grad]
    assert trainable
    assert all("decoder.levels.1." in name for name in trainable)


def test_the_losses_of_the_later_outputs_start_with_a_small_weight(pairs, tmp_path):
    task, _ = AlignedJob(tiny_recipe("ms_pcn", tmp_path), pairs).build_stage("shape")
    outputs = ("coarse", "middle", "fine")
    assert [task.loss_weight(name, share_done=0) for name in outputs] == [1, 0.01, 0.01]
    assert [task.loss_weight(name, share_done=0.5) for name in outputs] == [1, 1, 1]


def test_an_empty_data_folder_is_refused_before_any_work(tmp_path):
    with pytest.raises(PcnError, match="no train/partial folder"):
        train_for_losses(tiny_recipe("pcn", tmp_path), tmp_path, tmp_path / "run")
    assert not (tmp_path / "run").exists()
