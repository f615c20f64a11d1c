import pytest
import yaml
from support.common import ROOT

from pcn_ros import PcnError
from pcn_ros.nn.suction.faces import ARCHITECTURES
from pcn_ros.nn.suction.model import SuctionConfig, SuctionModel
from pcn_ros.training.recipe import CompletionRecipe, Stage, is_same_recipe, load_recipe


def read_shipped(model, file_name):
    return yaml.safe_load((ROOT / "models" / model / file_name).read_text())


def test_a_misspelt_key_is_refused_with_its_file_and_path(tmp_path):
    (tmp_path / "bad.yaml").write_text("pose: {stepz: 3}")
    with pytest.raises(PcnError, match=r"bad\.yaml.*pose\.stepz"):
        load_recipe(str(tmp_path / "bad.yaml"))


@pytest.mark.parametrize(
    ("steps", "share", "pretext_steps", "main_steps"),
    [(1500, 0.1, 150, 1350), (24, 0.1, 2, 22), (4, 0.1, 1, 3), (4, 0.99, 3, 1)],
)
def test_a_pretext_takes_its_share_of_the_steps_rounded_down(steps, share, pretext_steps, main_steps):
    pretext, main = Stage(steps=steps).split_pretext(share)
    assert pretext.steps == pretext_steps
    assert main.steps == main_steps


def test_without_a_pretext_the_main_stage_gets_every_step():
    _, main = Stage(steps=24).split_pretext(0)
    assert main.steps == 24


def test_the_default_model_came_from_the_shipped_recipe():
    recipe = load_recipe("default", "surroundings", "refine")
    stored_recipe = CompletionRecipe(**read_shipped("default", "run.yaml")["recipe"])
    # The model's thresholds were set after its training.
    assert stored_recipe.model_copy(update={"model": recipe.model}) == recipe
    assert recipe.model.model_dump().items() <= read_shipped("default", "config.yaml").items()


def test_the_segmenter_came_from_the_shipped_recipe():
    assert read_shipped("segmenter", "run.yaml")["recipe"] == load_recipe("segmenter").model_dump()


@pytest.mark.parametrize("name", ARCHITECTURES)
def test_each_suction_model_came_from_its_shipped_recipe(name):
    recipe = load_recipe(name)
    assert is_same_recipe(read_shipped(name, "run.yaml")["recipe"], recipe)
    assert SuctionModel.load(name).config == SuctionConfig(**recipe.model)
