"""`pcn_ros models`: list what comes with the package."""

import json
import textwrap
from pathlib import Path
from typing import Annotated, Any

import typer

TABLE_ROW = "{name:17}{task:14}{megabytes:>4}  {network}"


def models(as_json: Annotated[bool, typer.Option("--json", help="Print one line of JSON for each.")] = False) -> None:
    """List the shipped models, and the shipped recipes for training."""
    from pcn_ros.io.shipped import shipped_models, shipped_recipes

    summaries = [_model_summary(name, folder) for name, folder in shipped_models().items()]
    summaries.sort(key=lambda summary: (summary["task"], summary["name"] != "default"))
    if as_json:
        print("\n".join(map(json.dumps, summaries)))
        return
    print(TABLE_ROW.format(name="model", task="task", megabytes="MB", network="network"))
    for summary in summaries:
        print(TABLE_ROW.format(**summary))
    print()
    print(textwrap.fill(f"Recipes for `pcn_ros train`: {', '.join(shipped_recipes())}", width=100))


def _model_summary(name: str, folder: Path) -> dict[str, Any]:
    from pcn_ros.io.files import read_yaml
    from pcn_ros.io.shipped import CONFIG_FILE, WEIGHTS_FILE

    config = read_yaml(folder / CONFIG_FILE)
    return {
        "name": name,
        "task": config["task"],
        "megabytes": round((folder / WEIGHTS_FILE).stat().st_size / 1e6, 1),
        "network": _describe_network(config),
        "folder": str(folder),
    }


def _describe_network(config: dict[str, Any]) -> str:
    """A model's architecture, or the components of a completion model's shape network."""
    if config.get("architecture"):
        return str(config["architecture"])
    if config["task"] == "segmentation":
        return "sparse U-Net over pillars"
    shape_config = config.get("shape", {})
    components = [
        f"{shape_config[key]} {key}"
        for key in ("encoder", "voxels", "decoder")
        if shape_config.get(key, "none") != "none"
    ]
    # The default shape network has no exchangeable components.
    return ", ".join(components) or "mirrored patches"
