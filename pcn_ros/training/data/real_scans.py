"""Real labelled scans as a source of backgrounds and cutouts for a data set."""

from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array
from pcn_ros.io.labelled_scans import LabelledScan, read_labelled_scan
from pcn_ros.training.data.pasting import Cutout, cut_clutter, cut_objects

# A shard draws on this many files, which bounds its memory and its time.
FILES_PER_SHARD = 20


class RealScans:
    def __init__(self, drives: dict[str, list[Path]], rng: Generator) -> None:
        """Each drive is drawn equally often, since the scans of one are much alike."""
        self._rng = rng
        files = list(drives.values())
        paths = [rng.choice(np.array(files[drive])) for drive in rng.integers(len(files), size=FILES_PER_SHARD)]
        self._scans = [read_labelled_scan(path) for path in paths]
        self.cutouts: list[Cutout] = [c for scan in self._scans for c in cut_objects(scan) + cut_clutter(scan)]

    def background(self) -> LabelledScan:
        """One scan, mirrored or not, and resized. Most are made smaller, to a European town's cars."""
        rng = self._rng
        scan = self._scans[rng.integers(len(self._scans))]
        side = rng.choice([-1, 1])
        wider = rng.uniform(0.86, 1.04)
        taller = wider**0.5 * rng.uniform(0.96, 1.04)
        scale = np.array([wider, wider * side, taller], np.float32)
        return replace(scan, points=scan.points * scale, boxes=scan.boxes * (*scale, *np.abs(scale), side))


def with_fewer_beams(scan: LabelledScan, rng: Generator) -> LabelledScan:
    """As a coarser sensor would see it: in each of its cells, the point nearest to its beam."""
    beam_step = np.exp(rng.uniform(np.log(0.33), np.log(2)))
    azimuth_step = rng.choice([0.1, 0.2, 0.33])
    x, y, z = scan.points.T
    beams: Array = np.degrees(np.arctan2(z, np.hypot(x, y))) / beam_step + rng.random()
    columns = (np.degrees(np.arctan2(y, x)) + 180) // azimuth_step
    off_beam = np.abs(beams - np.rint(beams))
    cells = np.rint(beams).astype(float) * 4096 + columns
    order = np.argsort(cells + off_beam)
    is_first = np.diff(cells[order], prepend=-np.inf) > 0
    return scan.keep_points(np.sort(order[is_first]))
