import json
from pathlib import Path
from typing import Annotated

import typer

from pcn_ros.classes import FACE_COLOURS
from pcn_ros.cli.console import remark
from pcn_ros.cli.options import with_settings
from pcn_ros.cli.pages import Browser, Port, serve
from pcn_ros.errors import InputError, OutputError
from pcn_ros.process import loading
from pcn_ros.settings import PartSettings, SuctionSettings


class SuctionCommandSettings(SuctionSettings, PartSettings):
    pass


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
    port: Port = 8080,
    browser: Browser = True,
) -> None:
    """Find where a suction cup seals on CAD parts, and rank the grasps."""
    with loading():
        from pcn_ros.io.coloured import write_coloured
        from pcn_ros.suction import report
        from pcn_ros.suction.analyse import SuctionAnalyzer

        paths = _files(parts)
        targets = _targets(paths, output) if output else {}
        analyzer, shown, failed = SuctionAnalyzer(**settings.of(SuctionSettings)), [], 0
    for path in paths:
        try:
            part = analyzer.analyze(path, settings.unit)
            if output:
                write_coloured(targets[path], part.vertices, part.faces, part.good, FACE_COLOURS, force)
        except (InputError, OutputError) as error:
            failed += 1
            remark(f"pcn_ros: {error}")
            if as_json:
                print(json.dumps({"part": str(path), "status": "error", "cause": str(error)}), flush=True)
            continue
        print(json.dumps(report.plain(str(path), part)) if as_json else report.summary(str(path), part), flush=True)
        if view:
            shown.append((report.summary(path.name, part), part))
    if failed and len(paths) > 1:
        remark(f"pcn_ros: {failed} of {len(paths)} parts failed")
    if shown:
        from pcn_ros.viewer.part import GraspView

        serve(GraspView(shown, port), browser)
    raise typer.Exit(1 if failed else 0)


def _files(parts: list[Path]) -> list[Path]:
    """A folder stands for the meshes in it. One with none stays, to be reported."""
    from pcn_ros.io.meshes import MESH_SUFFIXES

    inside = [sorted(path for path in part.glob("[!.]*") if path.suffix.lower() in MESH_SUFFIXES) for part in parts]
    return list(dict.fromkeys(path for part, paths in zip(parts, inside, strict=True) for path in paths or [part]))


def _targets(paths: list[Path], output: Path) -> dict[Path, Path]:
    from pcn_ros.io.coloured import check_coloured_name

    if output.is_dir() or not any(map(str.isalpha, output.suffix)):
        targets = {path: output / f"{path.name}.ply" for path in paths}
    elif len(paths) > 1:
        raise OutputError(f"{output}: for several parts, -o names a folder")
    else:
        check_coloured_name(output)
        targets = {paths[0]: output}
    taken = {path.resolve() for path in paths}
    for target in targets.values():
        if target.resolve() in taken:
            raise OutputError(f"{target} would replace a part, or another part's result: choose another name")
        taken.add(target.resolve())
    return targets
