"""Training a suction model on a folder of label files, from nothing or from another model."""

import hashlib
import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from pcn_ros.errors import InputError, ModelError
from pcn_ros.geometry import Array
from pcn_ros.io.files import reading
from pcn_ros.io.labels import SUFFIX, FaceLabels, is_label_file
from pcn_ros.nn.ops.graph import gather, nearest
from pcn_ros.nn.suction.faces import Patches
from pcn_ros.nn.suction.model import SuctionConfig, SuctionModel
from pcn_ros.settings import CupSettings
from pcn_ros.suction.analyse import SEAL
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.network import predict
from pcn_ros.suction.patches import Patchwork
from pcn_ros.suction.seal import Seal
from pcn_ros.suction.surface import Surface
from pcn_ros.training.recipe import SuctionRecipe
from pcn_ros.training.tasks import Draw, Progress, Task

PARTS_PER_HELD_OUT = 20
# The seal model cannot veto a place that only a user's rule forbids, so such a model must not propose it.
STRICT_PROPOSAL = 0.3
RELIEF_NEIGHBOURS = 13
# The eight ways to turn and mirror a square.
TURNS = np.array([np.diag([x, y])[::order] for x in (1, -1) for y in (1, -1) for order in (1, -1)])


@dataclass(frozen=True)
class Examples:
    patchwork: Patchwork
    good: Array
    edited: Array

    @classmethod
    def of(cls, labels: FaceLabels, config: SuctionConfig) -> "Examples":
        surface = Surface.of(labels.vertices, labels.faces, labels.cup_diameter / 2, labelled=True)
        samples = lattice(surface)
        samples = samples[Seal(surface, CupSettings()).reached(samples)]
        faces = surface.sources[surface.rays.nearest(samples.points)[1]]
        return cls(Patchwork.of(surface, samples, config), labels.good[faces], (labels.good != labels.computed)[faces])

    @classmethod
    def join(cls, parts: list["Examples"]) -> "Examples":
        firsts = np.cumsum([0] + [len(part.good) for part in parts[:-1]]).tolist()
        patchwork = Patchwork(
            np.concatenate([part.patchwork.faces for part in parts]),
            np.concatenate([part.patchwork.members + first for part, first in zip(parts, firsts, strict=True)]),
            np.concatenate([part.patchwork.depths for part in parts]),
        )
        return cls(patchwork, *(np.concatenate([getattr(part, name) for part in parts]) for name in ("good", "edited")))


@dataclass(frozen=True)
class FaceBatch:
    patches: Patches
    good: Tensor
    core: Tensor

    def to(self, device: torch.device) -> "FaceBatch":
        return FaceBatch(self.patches.to(device), self.good.to(device), self.core.to(device))


class FaceBatches:
    """Patches that hold an edit, however few, make up a third."""

    def __init__(self, examples: Examples, size: int) -> None:
        self._examples, self._size = examples, size
        members, core = examples.patchwork.members, examples.patchwork.depths > 0
        # A patch with nothing good in it teaches little.
        usual, edited = 0.3 + examples.good[members].any(axis=1), (examples.edited[members] & core).any(axis=1)
        self._edges = np.cumsum(2 * usual / usual.sum() + edited / max(edited.sum(), 1))

    def draw(self, rng: np.random.Generator) -> FaceBatch:
        patchwork = self._examples.patchwork
        rows = np.searchsorted(self._edges, rng.random(self._size) * self._edges[-1])
        good, core = self._examples.good[patchwork.members[rows]], patchwork.depths[rows] > 0
        patches = patchwork.patches(rows, rng.choice(TURNS, self._size))
        return FaceBatch(patches, torch.from_numpy(good), torch.from_numpy(core))


class FaceTask(Task):
    def losses(self, batch: FaceBatch) -> dict[str, Tensor]:
        logits = self.network(batch.patches)[batch.core]
        return {"cross_entropy": functional.binary_cross_entropy_with_logits(logits, batch.good[batch.core].float())}


class ReliefTask(Task):
    """A pretext that needs no label: how lopsided, how high and how bent the surface is round each face."""

    def losses(self, batch: FaceBatch) -> dict[str, Tensor]:
        centres, _, normals, _ = batch.patches
        with torch.no_grad(), torch.autocast(centres.device.type, enabled=False):
            graph = nearest(centres, centres, RELIEF_NEIGHBOURS)
            offsets = gather(centres, graph) - centres[:, :, None]
            heights, bends = ((each * normals[:, :, None]).sum(3) for each in (offsets, gather(normals, graph)))
            relief = torch.stack([offsets.mean(2).norm(dim=2), heights.abs().amax(2), 1 - bends.amin(2)], 2)
        said = self.network(batch.patches).float()
        return {"relief": functional.smooth_l1_loss(said[batch.core], (relief[batch.core] + 0.05).log() + 2)}


class SuctionJob:
    def __init__(self, recipe: SuctionRecipe, data: Path, progress: Progress) -> None:
        self._recipe, self._suction = recipe, _first_model(recipe)
        self.model: nn.Module = self._suction
        if recipe.pretext_steps:
            self._relief = nn.Linear(self._suction.faces.local_width, 3)
            self.model = nn.ModuleList([self._suction, self._relief])
        paths = sorted(path for path in data.glob("*") if is_label_file(path) and not path.name.startswith("."))
        if not paths:
            raise InputError(
                f"{data}: no label files (*{SUFFIX}); make some with `pcn_ros annotate` or `pcn_ros data --parts N`"
            )
        parts, digest, own_rules = [], hashlib.sha256(), False
        for path in paths:
            labels = FaceLabels.load(path)
            with reading(path, "label file"):
                parts.append(Examples.of(labels, self._suction.config))
            own_rules |= labels.computed_by != SEAL or not np.array_equal(labels.good, labels.computed)
            digest.update(parts[-1].good.tobytes())
            progress("parts", len(parts), len(paths), None)
        if own_rules:
            strict = {"own_rules": True, "proposal": STRICT_PROPOSAL, **recipe.model}
            self._suction.config = SuctionConfig.checked(**{**self._suction.config.model_dump(), **strict})
        # A few labelled parts are too dear to keep any back.
        held_out = parts[PARTS_PER_HELD_OUT - 1 :: PARTS_PER_HELD_OUT]
        del parts[PARTS_PER_HELD_OUT - 1 :: PARTS_PER_HELD_OUT]
        self._examples = Examples.join(parts[: max(round(recipe.share * len(parts)), 1)])
        self._unlabelled = Examples.join(parts) if recipe.pretext_steps and recipe.share < 1 else self._examples
        self._judged = Examples.join(held_out) if held_out else self._examples
        if not self._examples.good.any():
            raise InputError(f"{data}: its label files mark nothing good that a cup can reach")
        self.data = {"label_files": len(paths), "labels_sha256": digest.hexdigest()}
        self.judged_on = f"{len(held_out)} held-out parts" if held_out else "the parts that it trained on"
        self.stages = ["pretext"] * bool(recipe.pretext_steps) + ["faces"]

    def stage(self, part: str) -> tuple[Task, Draw]:
        stage = self._recipe.faces
        first = math.ceil(self._recipe.pretext_steps * stage.steps)
        if part == "faces":
            task = FaceTask(self.model, self._suction, part, stage.lasting(stage.steps - first))
            return task, FaceBatches(self._examples, stage.batch).draw
        blank = np.zeros_like(self._unlabelled.good)
        batches = FaceBatches(Examples(self._unlabelled.patchwork, blank, blank), stage.batch)
        return ReliefTask(
            self.model, nn.Sequential(self._suction.faces, self._relief), part, stage.lasting(first)
        ), batches.draw

    def save(self, folder: Path) -> None:
        self._suction.save(folder)

    def judge(self) -> dict[str, float]:
        model, truth = self._suction.cpu().eval(), self._judged.good
        said = predict(model, self._judged.patchwork, torch.device("cpu")) > model.config.threshold
        wholes = {"precision": said, "recall": truth, "iou": said | truth}
        return {name: round(float((said & truth).sum() / max(whole.sum(), 1)), 3) for name, whole in wholes.items()}


def _first_model(recipe: SuctionRecipe) -> SuctionModel:
    if not recipe.start_from:
        return SuctionModel(SuctionConfig.checked(**recipe.model))
    start = SuctionModel.load(recipe.start_from)
    model = SuctionModel(SuctionConfig.checked(**{**start.config.model_dump(), **recipe.model}))
    if (model.config.architecture, model.config.width) != (start.config.architecture, start.config.width):
        raise ModelError(f"a recipe that starts from '{recipe.start_from}' cannot change its architecture or width")
    model.load_state_dict(start.state_dict())
    return model
