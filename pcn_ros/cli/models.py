import json
import textwrap
from typing import Annotated

import typer


def models(as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each.")] = False) -> None:
    """List the shipped models, and the shipped recipes for training."""
    from pcn_ros.io.files import read_mapping
    from pcn_ros.io.shipped import CONFIG, WEIGHTS, shipped_models, shipped_recipes

    rows = []
    for name, folder in shipped_models().items():
        config = read_mapping(folder / CONFIG)
        shape = config.get("shape", {})
        parts = [f"{shape[key]} {key}" for key in ("encoder", "voxels", "decoder") if shape.get(key, "none") != "none"]
        network = config.get("architecture") or ", ".join(parts) or "mirrored patches"
        megabytes = round((folder / WEIGHTS).stat().st_size / 1e6, 1)
        rows.append(
            {"name": name, "task": config["task"], "megabytes": megabytes, "network": network, "folder": str(folder)}
        )
    rows.sort(key=lambda row: (row["task"], row["name"] != "default"))
    if as_json:
        print("\n".join(map(json.dumps, rows)))
        return
    for row in [{"name": "model", "task": "task", "megabytes": "MB", "network": "network"}, *rows]:
        print("{name:17}{task:12}{megabytes:>4}  {network}".format(**row))
    print("\n" + textwrap.fill(f"Recipes for `pcn_ros train`: {', '.join(shipped_recipes())}", 100))
