"""`pcn_ros predict`: classify shapes, or label their points or faces."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pcn_ros.classes import COLOURS
from pcn_ros.cli.options import with_settings
from pcn_ros.errors import InputError, OutputError
from pcn_ros.settings import DeviceSettings

if TYPE_CHECKING:
    from pcn_ros.geometry import Array
    from pcn_ros.recognise import Recogniser

# As PLY and as PCL name them.
NORMAL_FIELDS = (("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z"))
# What --json prints for a file: "class" and "confidence", or "names", "of" and "labels".
Prediction = dict[str, Any]


@with_settings(DeviceSettings)
def predict(
    settings: DeviceSettings,
    model: Annotated[str, typer.Argument(help="A classification or labelling model's folder.")],
    files: Annotated[list[Path], typer.Argument(help="Clouds or meshes.")],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="For labelling one file: a new cloud, or a coloured mesh.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each, with every label.")] = False,
) -> None:
    """Classify shapes, or label their points or faces, with a model that you trained."""
    from pcn_ros.io.meshes import is_mesh_file
    from pcn_ros.recognise import Recogniser

    recogniser = Recogniser(model, settings.device)
    if output and (len(files) > 1 or recogniser.task != "labelling"):
        raise OutputError("-o is for a labelling model and one file")
    for path in files:
        predict_file = _predict_mesh if is_mesh_file(path) else _predict_cloud
        prediction = predict_file(recogniser, path, output)
        if as_json:
            print(json.dumps({"file": str(path), **prediction}), flush=True)
        else:
            print(f"{path}: {_summary(prediction)}", flush=True)


def _predict_mesh(recogniser: "Recogniser", path: Path, output: Path | None) -> Prediction:
    from pcn_ros.io.coloured import write_coloured_mesh
    from pcn_ros.io.files import reading
    from pcn_ros.io.meshes import read_mesh

    mesh = read_mesh(path)
    with reading(path, "shape"):
        points = recogniser.sample_mesh(mesh.vertices, mesh.faces)
        if recogniser.task == "classification":
            return _classify(recogniser, points)
        labels = recogniser.label_faces(mesh.vertices, mesh.faces)
    if output:
        write_coloured_mesh(output, mesh.vertices, mesh.faces, labels % len(COLOURS), COLOURS, overwrite=False)
    return {"names": recogniser.names, "of": "faces", "labels": labels.tolist()}


def _predict_cloud(recogniser: "Recogniser", path: Path, output: Path | None) -> Prediction:
    from pcn_ros.io.clouds import read_cloud
    from pcn_ros.io.files import reading

    cloud = read_cloud(path)
    with reading(path, "shape"):
        points = _network_input(cloud, recogniser.columns)
        if recogniser.task == "classification":
            return _classify(recogniser, points)
        labels = recogniser.label(points)
    if output:
        _write_labelled_cloud(output, cloud, labels)
    return {"names": recogniser.names, "of": "points", "labels": labels.tolist()}


def _classify(recogniser: "Recogniser", points: "Array") -> Prediction:
    class_name, confidence = recogniser.classify(points)
    return {"class": class_name, "confidence": confidence}


def _network_input(cloud: "Array", column_count: int) -> "Array":
    """(N, 3) points, or (N, 6) with their normals."""
    import numpy as np

    from pcn_ros.cloud import XYZ, field_names

    available = set(field_names(cloud))
    normal_fields = next((names for names in NORMAL_FIELDS if available.issuperset(names)), ())
    fields = XYZ + normal_fields
    if len(fields) < column_count:
        choices = " or ".join(" ".join(names) for names in NORMAL_FIELDS)
        raise InputError(f"this model needs normals, in the fields {choices}")
    return np.column_stack([cloud[name] for name in fields[:column_count]])


def _write_labelled_cloud(path: Path, cloud: "Array", labels: "Array") -> None:
    import numpy as np

    from pcn_ros.cloud import with_fields
    from pcn_ros.io.clouds import write_cloud
    from pcn_ros.io.files import atomic_write

    if path.suffix.lower() not in (".pcd", ".ply", ".npy"):
        raise OutputError(f"{path}: a labelled cloud is a .pcd, .ply or .npy file")
    labelled_cloud = with_fields(cloud, {"part_label": np.dtype("<i4")})
    labelled_cloud["part_label"] = labels
    with atomic_write(path) as temporary_path:
        write_cloud(temporary_path, labelled_cloud)


def _summary(prediction: Prediction) -> str:
    """The class and its confidence, or how many points or faces have each label."""
    if "class" in prediction:
        return f"{prediction['class']} ({prediction['confidence']:.2f})"
    counts = [(name, prediction["labels"].count(label)) for label, name in enumerate(prediction["names"])]
    return ", ".join(f"{name} {count}" for name, count in counts if count)
