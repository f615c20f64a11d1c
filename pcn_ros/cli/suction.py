"""`pcn_ros suction`: find grasps on mesh files."""

import json
from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.classes import FACE_COLOURS
from pcn_ros.cli.console import log
from pcn_ros.cli.options import with_settings
from pcn_ros.cli.pages import DEFAULT_PORT, BrowserOption, PortOption, serve
from pcn_ros.errors import InputError, OutputError
from pcn_ros.process import loading
from pcn_ros.settings import PartSettings, SuctionSettings


class SuctionCommandSettings(SuctionSettings, PartSettings):
    """The settings that this command takes as options."""


@with_settings(SuctionCommandSettings)
def suction(
    settings: SuctionCommandSettings,
    parts: Annotated[list[Path], typer.Argument(help="STL, OBJ, PLY, OFF, GLB, DAE, 3MF or STEP files, or folders.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each part.")] = False,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="A coloured mesh (.ply, .glb, .obj), or a folder for them.")
    ] = None,
    force: Annotated[bool, typer.Option("--force", help="Replace existing output files.")] = False,
    view: Annotated[bool, typer.Option("--view", help="Show the faces and grasps in a browser.")] = False,
    port: PortOption = DEFAULT_PORT,
    browser: BrowserOption = True,
) -> None:
    """Find where a suction cup seals on CAD parts, and rank the grasps."""
    with loading():
        from pcn_ros.io.coloured import write_coloured_mesh
        from pcn_ros.suction import report
        from pcn_ros.suction.analyse import SuctionAnalyzer

        paths = _expand_folders(parts)
        output_paths = _output_paths(paths, output) if output else {}
        analyzer = SuctionAnalyzer(**settings.of(SuctionSettings))

    parts_to_view = []
    failure_count = 0
    for path in paths:
        try:
            part = analyzer.analyze(path, settings.unit)
            if output:
                write_coloured_mesh(output_paths[path], part.vertices, part.faces, part.good, FACE_COLOURS, force)
        except (InputError, OutputError) as error:
            failure_count += 1
            _report_failure(path, error, as_json)
            continue
        if as_json:
            print(json.dumps(report.json_record(str(path), part)), flush=True)
        else:
            print(report.summary(str(path), part), flush=True)
        if view:
            parts_to_view.append((report.summary(path.name, part), part))

    if failure_count and len(paths) > 1:
        log(f"pcn_ros: {failure_count} of {len(paths)} parts failed")
    if parts_to_view:
        from pcn_ros.viewer.part import GraspView

        serve(GraspView(parts_to_view, port), browser)
    raise typer.Exit(1 if failure_count else 0)


def _report_failure(path: Path, error: Exception, as_json: bool) -> None:
    log(f"pcn_ros: {error}")
    if as_json:
        print(json.dumps({"part": str(path), "status": "error", "cause": str(error)}), flush=True)


def _expand_folders(arguments: list[Path]) -> list[Path]:
    """Replace each folder with the meshes in it, and drop repeats. A folder with none stays, to fail when read."""
    from pcn_ros.io.meshes import MESH_SUFFIXES

    paths = []
    for argument in arguments:
        meshes = sorted(path for path in argument.glob("[!.]*") if path.suffix.lower() in MESH_SUFFIXES)
        paths += meshes or [argument]
    return list(dict.fromkeys(paths))


def _output_paths(part_paths: list[Path], output: Path) -> dict[Path, Path]:
    """Where each part's coloured mesh goes. None may replace an input or another output."""
    from pcn_ros.io.coloured import check_coloured_mesh_name
    from pcn_ros.io.files import names_folder

    if names_folder(output):
        output_paths = {path: output / f"{path.name}.ply" for path in part_paths}
    elif len(part_paths) > 1:
        raise OutputError(f"{output}: for several parts, -o names a folder")
    else:
        check_coloured_mesh_name(output)
        output_paths = {part_paths[0]: output}

    used_paths = {path.resolve() for path in part_paths}
    for path in output_paths.values():
        if path.resolve() in used_paths:
            raise OutputError(f"{path} would replace a part, or another part's result: choose another name")
        used_paths.add(path.resolve())
    return output_paths
