import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pcn_ros.classes import COLOURS
from pcn_ros.cli.options import with_settings
from pcn_ros.errors import InputError, OutputError
from pcn_ros.settings import DeviceSettings

if TYPE_CHECKING:
    from pcn_ros.recognise import Recogniser

NORMALS = (("nx", "ny", "nz"), ("normal_x", "normal_y", "normal_z"))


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
    """Name shapes, or label their points or faces, with a model that you trained."""
    from pcn_ros.recognise import Recogniser

    recogniser = Recogniser(model, settings.device)
    if output and (len(files) > 1 or recogniser.task != "labelling"):
        raise OutputError("-o is for a labelling model and one file")
    for path in files:
        result = _predict(recogniser, path, output)
        if as_json:
            print(json.dumps({"file": str(path), **result}), flush=True)
        elif "class" in result:
            print(f"{path}: {result['class']} ({result['confidence']:.2f})", flush=True)
        else:
            counts = ((name, result["labels"].count(place)) for place, name in enumerate(result["names"]))
            print(f"{path}: " + ", ".join(f"{name} {count}" for name, count in counts if count), flush=True)


def _predict(recogniser: "Recogniser", path: Path, output: Path | None) -> dict[str, Any]:
    import numpy as np

    from pcn_ros.cloud import XYZ, field_names, with_fields
    from pcn_ros.io import clouds, meshes
    from pcn_ros.io.coloured import write_coloured
    from pcn_ros.io.files import reading, writing

    mesh = meshes.read_mesh(path) if meshes.holds_faces(path) else None
    rows: Any = None if mesh else clouds.read_cloud(path)
    with reading(path, "shape"):
        if mesh:
            points = recogniser.sample_mesh(mesh.vertices, mesh.faces)
        else:
            normal = next((each for each in NORMALS if set(each) <= set(field_names(rows))), ())
            if len(XYZ + normal) < recogniser.columns:
                raise InputError(f"this model needs normals, in the fields {' or '.join(map(' '.join, NORMALS))}")
            points = np.column_stack([rows[name] for name in (XYZ + normal)[: recogniser.columns]])
        if recogniser.task == "classification":
            return dict(zip(("class", "confidence"), recogniser.classify(points), strict=True))
        labels = recogniser.label_faces(mesh.vertices, mesh.faces) if mesh else recogniser.label(points)
    if output and mesh:
        write_coloured(output, mesh.vertices, mesh.faces, labels % len(COLOURS), COLOURS, overwrite=False)
    elif output:
        if output.suffix.lower() not in (".pcd", ".ply", ".npy"):
            raise OutputError(f"{output}: a labelled cloud is a .pcd, .ply or .npy file")
        labelled = with_fields(rows, {"part_label": np.dtype("<i4")})
        labelled["part_label"] = labels
        with writing(output) as scratch:
            clouds.write_cloud(scratch, labelled)
    return {"names": recogniser.names, "of": "faces" if mesh else "points", "labels": labels.tolist()}
