"""Judge some models on one data set, of any kind."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from torch import nn

from pcn_ros.errors import InputError, ModelError
from pcn_ros.geometry import Array
from pcn_ros.io.files import read_mapping
from pcn_ros.io.kitti_cars import LABELS, read_cars
from pcn_ros.io.pairs import fingerprint, holds_pairs, read_split
from pcn_ros.io.shipped import RUN
from pcn_ros.lidar.completer import Completer
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.recognition import BUILDERS, RecognitionModel
from pcn_ros.nn.road.boxed import SWAP_UP
from pcn_ros.nn.road.model import TASK, AlignedModel, build_either
from pcn_ros.nn.runtime.device import choose_device
from pcn_ros.nn.runtime.model_folder import load_model
from pcn_ros.settings import EvaluationSettings
from pcn_ros.training.evaluation import cars, recognition, shapes
from pcn_ros.training.evaluation.report import ALL, Report, mean_scores

# It hears how many of a model's scans or shapes are done, and how many there are.
Advance = Callable[[int, int], None]
SHEET_CATEGORIES, SHEET_CARS = 64, 8
UNTOUCHED = "no completion"


def evaluate(
    models: list[str],
    data: Path,
    settings: EvaluationSettings,
    advance: Advance,
    report: Callable[[str], None] = warnings.warn,
) -> Report:
    device = choose_device(settings.device)
    builders: dict[str, Callable[[dict[str, Any]], nn.Module]] = {TASK: build_either, **BUILDERS}
    loaded = {name: load_model(name, builders).to(device) for name in models}
    if not data.exists():
        raise InputError(f"{data}: no such file or folder")
    if len({getattr(model, "task", TASK) for model in loaded.values()}) > 1:
        raise ModelError("these models are for different tasks: evaluate them apart")
    if naming := {name: model for name, model in loaded.items() if isinstance(model, RecognitionModel)}:
        return recognition.on_specimens(naming, data, report)
    networks = {name: model.shape if isinstance(model, AlignedModel) else None for name, model in loaded.items()}
    if holds_pairs(data):
        return _on_shapes(networks, data, settings, advance)
    if data.suffix.lower() == ".npz" or any(data.rglob(LABELS)) or any(data.rglob("*.bin")):
        return _on_cars(networks, data, settings, advance)
    raise InputError(f"{data}: neither pairs of clouds (`pcn_ros data --pairs`) nor a KITTI drive with {LABELS}")


def _on_shapes(
    networks: dict[str, CompletionNetwork | None], data: Path, settings: EvaluationSettings, advance: Advance
) -> Report:
    tested, views = read_split(data, settings.split), settings.views or None
    scans = sum(len(shape.partials[:views]) for shape in tested)
    report = Report(f"Means over {scans} scans of {len(tested)} shapes, whose diagonals are 1.", shapes.MEASURES)
    aligned = {name: network for name, network in networks.items() if network is not None}
    for name in networks:
        if name not in aligned:
            raise ModelError(f"'{name}' is a road model, which needs LiDAR scans: give --data a KITTI drive")
        run = Path(name).expanduser() / RUN
        learnt = run.is_file() and read_mapping(run).get("data", {}).get("sha256") == fingerprint(tested)
        if learnt and settings.split != "train":
            raise InputError(f"'{name}' trained on these very shapes: give others, or add --split train")
    truths = {}
    for name, network in aligned.items():
        by_category: dict[str, list[dict[str, float]]] = defaultdict(list)
        for done, shape in enumerate(tested, 1):
            for scan in shapes.score_shape(network, shape, views):
                if shape.category not in by_category and len(by_category) < SHEET_CATEGORIES:
                    report.pictures.setdefault(shape.category, {"input": scan.seen})[f"output: {name}"] = scan.output
                    truths[shape.category] = scan.truth
                by_category[shape.category].append(scan.scores)
            advance(done, len(tested))
        groups = {**by_category, ALL: [scores for group in by_category.values() for scores in group]}
        report.scores[name] = {category: mean_scores(group) for category, group in groups.items()}
    for category, truth in truths.items():
        report.pictures[category]["truth"] = truth
    return report


def _on_cars(
    networks: dict[str, CompletionNetwork | None], data: Path, settings: EvaluationSettings, advance: Advance
) -> Report:
    found, references = read_cars(data), None
    if settings.cars:
        known = [
            shape for shape in read_split(Path(settings.cars).expanduser(), "train") if shape.category.lower() == "car"
        ]
        if not known:
            raise InputError(f"{settings.cars}: it has no category `car` to match")
        references = cars.read_references(known)
    places = {(car.track, car.frame) for car in found if car.track}
    pairs = sum((track, frame + settings.gap) in places for track, frame in places)
    report = Report(
        f"Means over {len(found)} scans of cars, and {pairs} pairs at a gap of {settings.gap}.", cars.MEASURES
    )
    outputs: dict[str, list[Array | None]] = {UNTOUCHED: [car.points for car in found]}
    for name, network in networks.items():
        if network is None:
            results = Completer(name, settings.device).complete([car.points for car in found])
            outputs[name] = [done.points if done.completed else None for done in results]
        else:
            outputs[f"{name} (given the labelled box)"] = [cars.complete_in_box(network, car) for car in found]
    for name, clouds in outputs.items():
        scores = []
        for each in cars.score_cars(found, clouds, references, settings.gap):
            scores.append(each)
            advance(len(scores), len(found))
        report.scores[name] = {ALL: mean_scores(scores)}
    by_size = np.argsort([len(car.points) for car in found])
    for i in by_size[((np.arange(SHEET_CARS) + 0.5) * len(found) / SHEET_CARS).astype(int)]:
        car = found[i]
        shown = {name: car.points if (cloud := clouds[i]) is None else cloud for name, clouds in outputs.items()}
        report.pictures[f"{len(car.points)} points"] = {
            name: car.in_box(each)[:, SWAP_UP] for name, each in shown.items()
        }
    return report
