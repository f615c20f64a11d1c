"""`pcn_ros export`: write a model as ONNX."""

from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.cli.console import requires_extra
from pcn_ros.errors import OutputError
from pcn_ros.io.files import require_force
from pcn_ros.settings import CompleterSettings


def export(
    output: Annotated[Path, typer.Option("--output", "-o", help="The .onnx file to write.")],
    model: Annotated[
        str, typer.Argument(help="A shipped completion, segmentation or suction model's name, or a folder.")
    ] = "default",
    points: Annotated[int, typer.Option(help="Completion: points generated for each object.")] = 2048,
    force: Annotated[bool, typer.Option("--force", help="Replace an existing output file.")] = False,
) -> None:
    """Write a model as ONNX, for any batch size, and check it against PyTorch in ONNX Runtime."""
    points = CompleterSettings.checked(points=points).points
    if output.suffix.lower() != ".onnx":
        raise OutputError(f"{output}: name a file that ends in .onnx")
    require_force(output, force)
    with requires_extra("export"):
        from pcn_ros.nn.runtime.export import export as write_onnx

    difference = write_onnx(model, output, points, force)
    megabytes = output.stat().st_size / 1e6
    print(f"{output}: {megabytes:.1f} MB; ONNX Runtime is typically within {difference:.0e} of PyTorch")
