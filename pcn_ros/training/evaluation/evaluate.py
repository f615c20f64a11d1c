"""Evaluate models on one data set. The models' task and the data's layout decide which measures are used."""

import warnings
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from torch import Tensor, nn

from pcn_ros.errors import InputError, ModelError
from pcn_ros.geometry import Array
from pcn_ros.io.files import read_yaml
from pcn_ros.io.kitti_cars import TRACKLETS_FILE, LabelledCar, read_cars
from pcn_ros.io.pairs import ScannedShape, fingerprint, is_pairs_data_set, read_split
from pcn_ros.io.shipped import RUN_FILE
from pcn_ros.lidar.completer import Completer
from pcn_ros.nn.network import CompletionNetwork
from pcn_ros.nn.recognition import BUILDERS, RecognitionModel
from pcn_ros.nn.road.boxed import SWAP_Y_Z
from pcn_ros.nn.road.model import TASK, AlignedModel, build_completion_model
from pcn_ros.nn.runtime.device import choose_device
from pcn_ros.nn.runtime.model_folder import load_model
from pcn_ros.settings import EvaluationSettings
from pcn_ros.training.evaluation.cars import MEASURES as CAR_MEASURES
from pcn_ros.training.evaluation.cars import complete_in_box, read_references, score_cars
from pcn_ros.training.evaluation.recognition import evaluate_recognition
from pcn_ros.training.evaluation.report import OVERALL, Advance, EvaluationReport, Scores, mean_scores
from pcn_ros.training.evaluation.shapes import MEASURES as SHAPE_MEASURES
from pcn_ros.training.evaluation.shapes import ScoredScan, score_shape

MAX_PICTURED_CATEGORIES = 64
PICTURED_CARS = 8
NO_COMPLETION = "no completion"  # the name under which the raw scans are scored

# By model name: its network if it is a model for aligned shapes, or None if it is a road model.
AlignedNetworks = dict[str, CompletionNetwork | None]
# By model name: an (N, 3) cloud for each car, or None where the model declined.
CarOutputs = dict[str, list[Array | None]]


def evaluate(
    models: list[str],
    data: Path,
    settings: EvaluationSettings,
    advance: Advance,
    report: Callable[[str], None] = warnings.warn,
) -> EvaluationReport:
    """Score models, given by shipped name or by folder. `report` receives warnings."""
    device = choose_device(settings.device)
    builders: dict[str, Callable[[dict[str, Any]], nn.Module]] = {TASK: build_completion_model, **BUILDERS}
    loaded = {name: load_model(name, builders).to(device) for name in models}
    if not data.exists():
        raise InputError(f"{data}: no such file or folder")
    tasks = {getattr(model, "task", TASK) for model in loaded.values()}
    if len(tasks) > 1:
        raise ModelError("these models are for different tasks: evaluate them separately")

    recognition_models = {name: model for name, model in loaded.items() if isinstance(model, RecognitionModel)}
    if recognition_models:
        return evaluate_recognition(recognition_models, data, report)
    networks = {name: model.shape if isinstance(model, AlignedModel) else None for name, model in loaded.items()}
    if is_pairs_data_set(data):
        return _evaluate_on_shapes(networks, data, settings, advance)
    if data.suffix.lower() == ".npz" or any(data.rglob(TRACKLETS_FILE)) or any(data.rglob("*.bin")):
        return _evaluate_on_cars(networks, data, settings, advance)
    raise InputError(
        f"{data}: neither pairs of clouds (`pcn_ros data --pairs`) nor a KITTI drive with {TRACKLETS_FILE}"
    )


def _evaluate_on_shapes(
    networks: AlignedNetworks, data: Path, settings: EvaluationSettings, advance: Advance
) -> EvaluationReport:
    shapes = read_split(data, settings.split)
    max_scans = settings.views or None
    aligned_networks = {}
    for name, network in networks.items():
        if network is None:
            raise ModelError(f"'{name}' is a road model, which needs LiDAR scans: give --data a KITTI drive")
        if _was_trained_on(name, shapes) and settings.split != "train":
            raise InputError(f"'{name}' trained on these very shapes: give others, or add --split train")
        aligned_networks[name] = network

    scan_count = sum(len(shape.partials[:max_scans]) for shape in shapes)
    subject = f"Means over {scan_count} scans of {len(shapes)} shapes, whose diagonals are 1."
    report = EvaluationReport(subject, SHAPE_MEASURES)
    truths = {}
    for name, network in aligned_networks.items():
        report.scores[name], examples = _score_shapes(network, shapes, max_scans, advance)
        for category, scan in examples.items():
            sheet_row = report.pictures.setdefault(category, {"input": scan.inputs})
            sheet_row[f"output: {name}"] = scan.output
            truths[category] = scan.truth
    # Added last, so that the truth is the sheet's last column.
    for category, truth in truths.items():
        report.pictures[category]["truth"] = truth
    return report


def _was_trained_on(model: str, shapes: list[ScannedShape]) -> bool:
    record = Path(model).expanduser() / RUN_FILE
    return record.is_file() and read_yaml(record).get("data", {}).get("sha256") == fingerprint(shapes)


def _score_shapes(
    network: CompletionNetwork, shapes: list[ScannedShape], max_scans: int | None, advance: Advance
) -> tuple[dict[str, Scores], dict[str, ScoredScan]]:
    """The mean scores by category and overall, and the first scan of each category for the picture sheet."""
    by_category: dict[str, list[Scores]] = defaultdict(list)
    examples: dict[str, ScoredScan] = {}
    for done, shape in enumerate(shapes, 1):
        for scan in score_shape(network, shape, max_scans):
            by_category[shape.category].append(scan.scores)
            if len(examples) < MAX_PICTURED_CATEGORIES:
                examples.setdefault(shape.category, scan)
        advance(done, len(shapes))
    means = {category: mean_scores(scans) for category, scans in by_category.items()}
    means[OVERALL] = mean_scores([scores for scans in by_category.values() for scores in scans])
    return means, examples


def _evaluate_on_cars(
    networks: AlignedNetworks, data: Path, settings: EvaluationSettings, advance: Advance
) -> EvaluationReport:
    cars = read_cars(data)
    references = _read_reference_cars(settings.cars) if settings.cars else None
    outputs = _complete_cars(networks, cars, settings.device)

    tracked = {(car.track, car.frame) for car in cars if car.track}
    pair_count = sum((track, frame + settings.gap) in tracked for track, frame in tracked)
    subject = f"Means over {len(cars)} scans of cars, and {pair_count} pairs at a gap of {settings.gap}."
    report = EvaluationReport(subject, CAR_MEASURES, pictures=_car_pictures(cars, outputs))
    for name, clouds in outputs.items():
        scan_scores = []
        for scores in score_cars(cars, clouds, references, settings.gap):
            scan_scores.append(scores)
            advance(len(scan_scores), len(cars))
        report.scores[name] = {OVERALL: mean_scores(scan_scores)}
    return report


def _read_reference_cars(pairs_folder: str) -> Tensor:
    shapes = read_split(Path(pairs_folder).expanduser(), "train")
    car_shapes = [shape for shape in shapes if shape.category.lower() == "car"]
    if not car_shapes:
        raise InputError(f"{pairs_folder}: it has no category `car` to match")
    return read_references(car_shapes)


def _complete_cars(networks: AlignedNetworks, cars: list[LabelledCar], device: str) -> CarOutputs:
    outputs: CarOutputs = {NO_COMPLETION: [car.points for car in cars]}
    for name, network in networks.items():
        if network is None:
            results = Completer(name, device).complete([car.points for car in cars])
            outputs[name] = [result.points if result.completed else None for result in results]
        else:
            outputs[f"{name} (given the labelled box)"] = [complete_in_box(network, car) for car in cars]
    return outputs


def _car_pictures(cars: list[LabelledCar], outputs: CarOutputs) -> dict[str, dict[str, Array]]:
    """The sheet's rows: cars at even quantiles from the sparsest scan to the densest."""
    by_point_count = np.argsort([len(car.points) for car in cars])
    ranks = ((np.arange(PICTURED_CARS) + 0.5) * len(cars) / PICTURED_CARS).astype(int)
    pictures = {}
    for index in by_point_count[ranks]:
        car = cars[index]
        sheet_row = {}
        for name, clouds in outputs.items():
            output = clouds[index]
            shown = car.points if output is None else output
            sheet_row[name] = car.to_box_frame(shown)[:, SWAP_Y_Z]
        pictures[f"{len(car.points)} points"] = sheet_row
    return pictures
