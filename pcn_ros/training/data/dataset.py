"""The street data set on disk: `dataset.yaml` and numbered .npz shards.

A shard of format 2 holds whole labelled scans (`scans.py`). One of format 1 holds clusters that are already cut out
(`clusters.py`), which serve for the pose and shape networks only.
"""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pcn_ros.classes import CLASSES
from pcn_ros.errors import InputError
from pcn_ros.io.files import read_yaml, reading, write_yaml
from pcn_ros.io.labelled_scans import LabelledScan
from pcn_ros.training.data.scans import ScanShard

CLUSTER_FORMAT = 1
SCAN_FORMAT = 2
INDEX = "dataset.yaml"
SHARDS_PER_HELD_OUT = 40  # one shard in this many is held out, and at least one


class StreetDataset:
    """Its training shards and its held-out ones share no simulated street and no procedural shape."""

    def __init__(self, folder: Path) -> None:
        if not (folder / INDEX).is_file():
            raise InputError(f"{folder}: not a data set (it has no {INDEX}); make one with `pcn_ros data -o FOLDER`")
        self.folder = folder
        self.index = read_yaml(folder / INDEX)
        version = self.index.get("format")
        if version not in (CLUSTER_FORMAT, SCAN_FORMAT):
            raise InputError(f"{folder}: data set format {version}, but this pcn_ros reads formats 1 and 2")
        self.holds_scans = version == SCAN_FORMAT
        with reading(folder / INDEX, "data set index"):
            shards = [shard_path(folder, shard) for shard in range(self.index["shards"])]
        held_out_count = max(len(shards) // SHARDS_PER_HELD_OUT, 1)
        self.training_shards = shards[held_out_count:]
        self.held_out_shards = shards[:held_out_count]

    @property
    def held_out_description(self) -> str:
        return "held-out mixed scans" if self.index.get("scans") else "held-out simulated streets"

    def require_scans(self, network: str) -> None:
        if not self.holds_scans:
            raise InputError(
                f"{self.folder} holds clusters (format 1), and the {network} network needs whole scans: "
                "make a new data set with `pcn_ros data -o FOLDER`"
            )


def shard_path(folder: Path, shard: int) -> Path:
    return folder / f"shard-{shard:05}.npz"


def read_scans(shards: list[Path]) -> Iterator[LabelledScan]:
    for path in shards:
        yield from ScanShard.load(path).scans


def write_index(folder: Path, shard_count: int, provenance: dict[str, Any]) -> None:
    labels = "computed by the pcn_ros simulator"
    if provenance.get("scans"):
        labels += ", and for the real scans from their own boxes"
    index = {"format": SCAN_FORMAT, "classes": list(CLASSES), "labels": labels, "shards": shard_count, **provenance}
    write_yaml(folder / INDEX, index)
