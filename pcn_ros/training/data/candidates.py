"""What the surroundings network learns from: the trained pose network's boxes in whole scans, and the true ones."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
import torch
from numpy.random import Generator
from torch import Tensor

from pcn_ros.classes import DECLINED, is_person
from pcn_ros.io.labelled_scans import BACKGROUND, IGNORED, LabelledScan
from pcn_ros.lidar.lift import lift_to_usual_height
from pcn_ros.lidar.surroundings import MIN_OBJECTNESS, Surroundings
from pcn_ros.nn.road.model import CompletionModel, classify
from pcn_ros.nn.road.surroundings import Candidates
from pcn_ros.nn.road.views import make_views
from pcn_ros.training.data.cutting import CutScan, Cutter

# Each scan is used again as another segmenter might pass it on, with these probabilities of lacking each thing.
NO_OBJECTNESS = 0.5
NO_GROUND = 0.35
NO_CLUTTER = 0.12
# Scans are shrunk by up to this along x and y, as the pose network's cars are in its own training.
MAX_SHRINKAGE = 0.07
# A cloud's origin is seldom exactly where its beams start. The standard deviation of the difference, in metres.
ORIGIN_ERROR = 0.12
ORIGIN_ERROR_PROBABILITY = 0.4


@dataclass(frozen=True)
class LabelledCandidates:
    candidates: Candidates
    is_object: Tensor  # (B,): it is a road user, and the pose network told vehicle from person rightly
    true_boxes: Tensor  # (B, 7)

    def __len__(self) -> int:
        return len(self.is_object)

    def _columns(self) -> list[Tensor]:
        return [*self.candidates, self.is_object, self.true_boxes]

    @classmethod
    def _from_columns(cls, columns: Iterable[Tensor]) -> "LabelledCandidates":
        *candidates, is_object, true_boxes = columns
        return cls(Candidates(*candidates), is_object, true_boxes)

    @classmethod
    def concatenate(cls, parts: list["LabelledCandidates"]) -> "LabelledCandidates":
        return cls._from_columns(map(torch.cat, zip(*(part._columns() for part in parts), strict=True)))

    def to(self, device: torch.device) -> "LabelledCandidates":
        return self._from_columns(column.to(device) for column in self._columns())

    def draw(self, count: int, rng: Generator) -> "LabelledCandidates":
        indices = torch.from_numpy(rng.integers(len(self), size=count))
        return self._from_columns(column[indices] for column in self._columns())


def collect_candidates(scans: Iterable[LabelledScan], model: CompletionModel, segmenter: str) -> LabelledCandidates:
    cutter = Cutter(segmenter)
    rng = np.random.default_rng(1)
    parts: list[LabelledCandidates] = []
    for original in scans:
        scan = _varied(original, rng)
        cut = cutter.cut(scan, rng)
        for variant in (cut, _with_less_context(cut, rng)):
            parts.extend(_candidates(scan, variant, model))
    return LabelledCandidates.concatenate(parts)


def _varied(scan: LabelledScan, rng: Generator) -> LabelledScan:
    shrink = 1 - rng.uniform(0, MAX_SHRINKAGE)
    scale = np.array([shrink, shrink, 1], np.float32)
    shift = np.zeros(3, np.float32)
    if rng.random() < ORIGIN_ERROR_PROBABILITY:
        shift[:] = rng.normal(0, ORIGIN_ERROR, 3)
    boxes = scan.boxes * (*scale, *scale, 1) + np.pad(shift, (0, 4))
    return replace(scan, points=scan.points * scale + shift, boxes=boxes)


def _with_less_context(cut: CutScan, rng: Generator) -> CutScan:
    clusters = cut.clusters
    kept = np.less(rng.random(clusters.xyz.shape[1]), rng.uniform(0.4, 1))
    kept[clusters.starts] = True
    cut = replace(cut, clusters=clusters.keep_points(kept))
    if rng.random() < NO_OBJECTNESS:
        cut = replace(cut, objectness=np.full(len(clusters), np.nan))
    if rng.random() < NO_GROUND:
        cut = replace(cut, ground=cut.ground[:, :0])
    if rng.random() < NO_CLUTTER:
        is_kept = (cut.owners != BACKGROUND) | (rng.random(len(clusters)) < 0.3)
        cut = CutScan(cut.clusters.select(is_kept), cut.owners[is_kept], cut.objectness[is_kept], cut.ground)
    return cut


@torch.no_grad()
def _candidates(scan: LabelledScan, cut: CutScan, model: CompletionModel) -> Iterator[LabelledCandidates]:
    """Those that `Pipeline` would judge in this scan, if there are any."""
    config = model.config
    assert config.surroundings
    is_used = (cut.owners != IGNORED) & (cut.clusters.counts >= config.min_points) & ~(cut.objectness < MIN_OBJECTNESS)
    if not is_used.any():
        return
    surroundings = Surroundings.of(cut.clusters.xyz, cut.ground)
    clusters = cut.clusters.select(is_used)
    views = make_views(
        clusters, config.input_points, lift_to_usual_height(cut.clusters, surroundings.ground, is_used)[is_used]
    )
    with torch.inference_mode():
        pose = model.pose(views)
        probabilities = pose.class_logits.softmax(1)
        class_ids, object_classes = classify(probabilities, config.surroundings.candidate_threshold)
        boxes = views.boxes_to_sensor(pose.boxes(object_classes).numpy())

    is_candidate = class_ids.numpy() != DECLINED
    if not is_candidate.any():
        return
    owners = cut.owners[is_used][is_candidate]
    objectness = cut.objectness[is_used][is_candidate]
    candidates = surroundings.describe(
        clusters.select(is_candidate), boxes[is_candidate], probabilities.numpy()[is_candidate], objectness
    )
    true_classes = np.append(scan.class_ids, DECLINED)[owners]
    is_object = (true_classes != DECLINED) & (is_person(true_classes) == is_person(class_ids.numpy()[is_candidate]))
    true_boxes = np.vstack([scan.boxes, np.ones(7)], dtype=np.float32)[owners]
    # Half precision halves the memory of the largest array.
    candidates = candidates._replace(probes=candidates.probes.half())
    yield LabelledCandidates(candidates, torch.from_numpy(is_object), torch.from_numpy(true_boxes))
