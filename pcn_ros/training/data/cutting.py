"""Cut labelled scans into clusters, as segmenters of several kinds would, and say which object each cluster is."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from pcn_ros.classes import is_person
from pcn_ros.geometry import Array, Clusters, group_by
from pcn_ros.io.labelled_scans import BACKGROUND, IGNORED, LabelledScan
from pcn_ros.lidar.segmentation.ground import height_over_ground
from pcn_ros.lidar.segmentation.segmenter import NO_CLUSTER, Segmenter
from pcn_ros.nn.road.views import MAX_SPAN
from pcn_ros.settings import NO_MODEL

MIN_POINTS = 10
CLEARANCES = (0.15, 0.2, 0.2, 0.24)  # m, of the learned segmenter
# The shares of scans that are cut by the learned segmenter, and by geometry alone. The rest are cut exactly.
LEARNED_SHARE = 0.55
GEOMETRIC_SHARE = 0.15
# A cluster is an object if this much of it is that object, and it holds this much of what was seen of it.
PURITY = 0.65
SHARE_OF_OBJECT = 0.3
# A cluster with more than this share of ignored points is ignored.
IGNORED_SHARE = 0.4
# So is one that is no single object, if more than this share of it is people.
PEOPLE_SHARE = 0.5


@dataclass(frozen=True)
class CutScan:
    clusters: Clusters
    owners: Array  # (clusters,): an object of the scan, BACKGROUND, or IGNORED
    objectness: Array  # (clusters,): the segmenter's, or NaN
    ground: Array  # (3, N): the points in no cluster


class Cutter:
    def __init__(self, model: str) -> None:
        self._learned = [Segmenter(model=model, device="cpu", ground_clearance=height) for height in CLEARANCES]

    def cut(self, scan: LabelledScan, rng: Generator) -> CutScan:
        ids, objectness = self._segment(scan, rng)
        members = np.flatnonzero(ids != NO_CLUSTER)
        _, order, counts = group_by(ids[members])
        members = members[order]
        clusters = Clusters(scan.points.T.take(members, axis=1), counts)
        owners = _cluster_owners(clusters, scan.owners[members], scan.class_ids)
        low, high = clusters.bounds
        owners[(counts < MIN_POINTS) | ((high - low).max(axis=1) > MAX_SPAN)] = IGNORED
        mean_objectness = clusters.means(objectness[members])
        return CutScan(clusters, owners, mean_objectness, scan.points.T.compress(ids == NO_CLUSTER, axis=1))

    def _segment(self, scan: LabelledScan, rng: Generator) -> tuple[Array, Array]:
        """(N,) cluster IDs, and (N,) objectness."""
        way = rng.random()
        if way < LEARNED_SHARE:
            return self._learned[rng.integers(len(self._learned))].segment(scan.points)
        segmenter = Segmenter(
            model=NO_MODEL, ground_clearance=rng.uniform(0.12, 0.28), cell_size=rng.uniform(0.16, 0.26)
        )
        unknown = np.full(len(scan.points), np.nan)
        ids = segmenter.label(scan.points)
        if way < LEARNED_SHARE + GEOMETRIC_SHARE:
            return ids, unknown
        raised = height_over_ground(*np.ascontiguousarray(scan.points.T)) > rng.uniform(0.1, 0.28)
        exact = np.where(raised, scan.owners + ids.max() + 1, NO_CLUSTER)
        return np.where(scan.owners >= 0, exact, ids), unknown


def _cluster_owners(clusters: Clusters, point_owners: Array, class_ids: Array) -> Array:
    # Columns: ignored points, the background, then each object.
    columns = len(class_ids) - IGNORED
    cells = clusters.per_point(np.arange(len(clusters))) * columns + point_owners - IGNORED
    table = np.bincount(cells, minlength=len(clusters) * columns).reshape(-1, columns)
    likeliest = table[:, 1:].argmax(axis=1) + 1
    own_points = table[np.arange(len(clusters)), likeliest]
    is_object = own_points >= PURITY * (clusters.counts - table[:, 0])
    is_object &= own_points >= SHARE_OF_OBJECT * table.sum(axis=0)[likeliest]
    owners = np.where(is_object, likeliest + IGNORED, BACKGROUND)
    # Two people, or part of one, have no true box. To call them clutter would teach the networks to decline people.
    person_points = table[:, -IGNORED:] @ is_person(class_ids)
    is_people = ~is_object & (person_points > PEOPLE_SHARE * clusters.counts)
    return np.where(is_people | (table[:, 0] > IGNORED_SHARE * clusters.counts), IGNORED, owners)
