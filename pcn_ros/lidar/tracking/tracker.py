"""Follow objects from scan to scan, with no odometry: which cluster is which object, and when one begins and ends."""

import numpy as np

from pcn_ros.classes import DECLINED
from pcn_ros.geometry import Array, Clusters, to_box
from pcn_ros.lidar.neighbours import near_pairs
from pcn_ros.lidar.objects import UNTRACKED, ClusterLabels, Estimates, Objects
from pcn_ros.lidar.tracking import accumulation as memory
from pcn_ros.lidar.tracking import association as matching
from pcn_ros.lidar.tracking import tracks as beliefs
from pcn_ros.lidar.tracking.ego_motion import Motion, Scenery
from pcn_ros.lidar.tracking.kalman import PLACE, SIZE
from pcn_ros.lidar.tracking.tracks import PEDESTRIAN, Sightings, boxes_of

# Seconds. A longer gap between stamps is a jump. A track ends when unseen for this long, and a new one sooner.
LONGEST_GAP, LONGEST_UNSEEN, NEW_UNSEEN, USUAL_PERIOD = 1.05, 1.5, 0.25, 0.1
# Stamps closer than this are taken to be equal.
SHORTEST_GAP = 0.001
ESTABLISHED = 3
# A sighting corrects a track only if it is this long, as a share of the track.
LEAST_LENGTH = 0.4
# A track owns a cluster that is this much in its box, unless that is this sure to be a person or a cyclist.
OWNED_SHARE, SURE = 0.6, 0.7
# The middle of a whole side lies on a box's face, or before it by up to this share of its length.
SLACK = 0.15
# A person hardly moves a car's box, and a person's cluster holds no car: they differ by more than this in area.
ALIKE_AREAS = 4.0
# A cluster within this of where one of the last scan has moved to is the same thing.
SAME_PLACE = 0.8


class Tracker:
    def __init__(self, threshold: float, points: int) -> None:
        """`threshold`: how likely to be an object a thing must be. `points`: in each shape."""
        self._threshold, self._points, self.next_id = threshold, points, 0
        self._stamp, self._frame = 0, ""
        self.reset()

    def reset(self) -> None:
        """Forget every track. Their IDs are not used again."""
        self._tracks, self._promise = beliefs.no_tracks(self._points), np.zeros(0)
        self._turn_rate, self._drift, self._scans, self._age = 0.0, 0j, 0, 0.0
        self._scenery: Scenery | None = None

    def step(self, clusters: Clusters, found: Estimates, stamp: int, frame: str) -> tuple[ClusterLabels, Objects]:
        promise = self._advance(Scenery(clusters), 1 - found.probabilities[:, DECLINED], stamp, frame)
        owner, fresh = self._observe(clusters, found, promise)
        rows, tracks, (low, high) = _best_of_each(owner, clusters.counts, fresh), self._tracks, clusters.bounds
        boxes, fresh = boxes_of(tracks)[owner[rows]], fresh[rows]
        shown = np.where(fresh, 1, (np.hypot(*(high - low)[rows, :2].T) / boxes[:, 3]).clip(max=1) ** 2)
        beliefs.vote(tracks, owner[rows], found.probabilities[rows], clusters.counts[rows], shown * found.judged[rows])
        labels = self._label(owner, 1 - promise)

        drawn = labels.class_ids[rows] != DECLINED
        shapes, velocities = tracks["shape"][owner[rows[drawn]]], beliefs.velocities_of(tracks, self._turn_rate)
        if self._scans > 1 and not self._age:
            velocities[:] = np.nan
        memory.weave(tracks["memory"][owner[rows[drawn]]], shapes)
        memory.remember(tracks["memory"], owner[rows[fresh]], clusters.take(rows[fresh]), boxes[fresh])
        return labels, Objects(rows[drawn], boxes[drawn], velocities[owner[rows[drawn]]], shapes)

    def _observe(self, clusters: Clusters, found: Estimates, promise: Array) -> tuple[Array, Array]:
        """Correct the tracks and begin new ones. Return each cluster's track, and which clusters were used."""
        sighted = found.class_ids != DECLINED
        seen = Sightings(found.boxes, np.zeros((len(clusters), 6)), clusters.counts)
        seen.margins[sighted] = matching.margins(clusters.select(sighted), found.boxes[sighted])
        owner, rows = self._assign(clusters, seen, found)
        # A sliver of a hidden car may look like a whole person.
        whole = found.boxes[rows, 3] > LEAST_LENGTH * boxes_of(self._tracks)[owner[rows], 3]
        rows = rows[sighted[rows] & (whole | (found.class_ids[rows] == self._tracks["class_id"][owner[rows]]))]
        rows = rows[~self._shared(clusters, rows, owner)]
        beliefs.correct(self._tracks, owner[rows], seen[rows])
        new = np.flatnonzero(sighted & (owner == UNTRACKED) & (promise >= self._threshold))
        owner[new], rows = self._begin(seen[new], found.class_ids[new]), np.append(rows, new)
        shapes = found.shapes[np.cumsum(sighted)[rows] - 1]
        beliefs.reshape(self._tracks, owner[rows], seen[rows], found.class_ids[rows], shapes)
        return owner, np.isin(np.arange(len(clusters)), rows)

    def _advance(self, scenery: Scenery, probabilities: Array, stamp: int, frame: str) -> Array:
        """Move the tracks on to this scan. Return how likely each cluster is to be an object, given the last scan."""
        seconds, before, motion = (stamp - self._stamp) / 1e9, self._scenery, Motion()
        follows = frame == self._frame and 0 <= seconds <= LONGEST_GAP
        seconds *= seconds >= SHORTEST_GAP
        if before and follows:
            motion = scenery.motion_since(before, seconds or USUAL_PERIOD, self._turn_rate * seconds)
        if before and follows and (motion.known or not scenery.is_elsewhere(before)):
            self._retire(seconds or USUAL_PERIOD)
            beliefs.predict(self._tracks, seconds, motion)
            self._age += seconds
            if seconds:
                self._turn_rate, self._drift = motion.turn / seconds, motion.shift / seconds
            now, then = (each[:, None].view(float) for each in (scenery.places, motion.moved(before.places)))
            rows, earlier = near_pairs(now, then, SAME_PLACE, 1)
            probabilities[rows] = (probabilities[rows] + self._promise[earlier]) / 2
        else:
            self.reset()
        self._scenery, self._promise, self._stamp, self._frame = scenery, probabilities, stamp, frame
        self._scans += 1
        return probabilities

    def _retire(self, seconds: float) -> None:
        """End the tracks that have been unseen too long, and the unseen doubles of vehicles that are seen."""
        tracks, boxes = self._tracks, boxes_of(self._tracks)
        patience = np.where(tracks["sightings"] < ESTABLISHED, max(NEW_UNSEEN, 1.5 * seconds), LONGEST_UNSEEN)
        alive, seen = tracks["unseen"] + seconds <= patience, tracks["unseen"] == 0
        # With no velocity yet, a track that has missed a scan could be taken for any of its neighbours.
        alive &= seen | (tracks["sightings"] > 1)
        lost = np.flatnonzero(~seen & (tracks["class_id"] < PEDESTRIAN))
        rows, hosts = matching.inside(boxes[lost, :3], boxes[seen])
        alive[lost[rows[tracks["sightings"][lost[rows]] <= tracks["sightings"][seen][hosts]]]] = False
        tracks["unseen"] += seconds
        self._tracks = tracks if alive.all() else tracks[alive]

    def _assign(self, clusters: Clusters, seen: Sightings, found: Estimates) -> tuple[Array, Array]:
        """Each cluster's track, and the cluster that stands for each such track.

        An established track also owns what lies in its box: its pieces, or what is left when it is mostly hidden.
        """
        owner, matched = np.full(len(clusters), UNTRACKED), np.zeros(len(clusters), bool)
        boxes, rows, (low, high) = boxes_of(self._tracks), found.objects, clusters.bounds
        tracks, pairs = matching.match(boxes, self._tracks["spread"][:, PLACE, PLACE], seen[rows])
        owner[rows[pairs]], matched[rows[pairs]] = tracks, True

        known = np.flatnonzero(self._tracks["sightings"] >= ESTABLISHED)
        free = np.flatnonzero(~matched & ~found.too_large)
        rows, hosts = matching.inside((low + high)[free] / 2, boxes[known], SLACK * np.hypot(*(high - low)[free, :2].T))
        rows, hosts = free[rows], known[hosts]
        within = matching.share_inside(clusters.take(rows), boxes[hosts]) > OWNED_SHARE
        # A plain person or cyclist where a vehicle has gone missing is a newcomer.
        newcomer = found.probabilities[rows, PEDESTRIAN:].sum(axis=1) > SURE
        within &= ~(newcomer & (self._tracks["class_id"][hosts] < PEDESTRIAN) & ~np.isin(hosts, tracks))
        owner[rows[within]] = hosts[within]
        return owner, _best_of_each(owner, clusters.counts, matched)

    def _shared(self, clusters: Clusters, rows: Array, owner: Array) -> Array:
        """Which of these clusters also hold a track that has none of its own: two that pass close are cut as one."""
        lost, boxes = self._tracks["sightings"] >= ESTABLISHED, boxes_of(self._tracks)
        lost[owner[owner != UNTRACKED]] = False
        own, places = boxes[owner[rows]], boxes[lost, :3]
        pairs, others = near_pairs(own[:, :2], places[:, :2], matching.REACH, matching.NEIGHBOURS)
        box = own[pairs]
        margins = matching.margins(clusters.take(rows[pairs]), box)
        local = to_box(places[others], box)
        among = (local > margins[:, :3] - box[:, SIZE] / 2) & (local < box[:, SIZE] / 2 - margins[:, 3:])
        apart = (np.abs(local) > box[:, SIZE] / 2 - 0.2)[:, :2].any(axis=1)
        alike = np.abs(np.log(boxes[lost, 3:5][others] / box[:, 3:5]).sum(axis=1)) < np.log(ALIKE_AREAS)
        return np.isin(np.arange(len(rows)), pairs[among[:, :2].all(axis=1) & apart & alike])

    def _begin(self, seen: Sightings, class_ids: Array) -> Array:
        numbers, before = np.arange(len(class_ids)), len(self._tracks)
        if len(numbers):
            new = beliefs.begin(self._tracks.dtype, (self.next_id + numbers) % 2**31, seen, class_ids, self._drift)
            self._tracks, self.next_id = np.concatenate([self._tracks, new]), self.next_id + len(numbers)
        return before + numbers

    def _label(self, owner: Array, doubt: Array) -> ClusterLabels:
        labels = ClusterLabels(np.full(len(owner), UNTRACKED), np.full(len(owner), DECLINED), doubt)
        rows = np.flatnonzero(owner != UNTRACKED)
        ids, class_ids, votes = (self._tracks[name][owner[rows]] for name in ("id", "class_id", "class_votes"))
        probabilities = votes / votes.sum(axis=1, keepdims=True)
        real = 1 - probabilities[:, DECLINED] >= self._threshold - 1e-6
        labels.track_ids[rows[real]], labels.class_ids[rows[real]] = ids[real], class_ids[real]
        labels.confidence[rows] = probabilities[np.arange(len(rows)), labels.class_ids[rows]]
        return labels


def _best_of_each(owner: Array, counts: Array, preferred: Array) -> Array:
    """One cluster for each track that has any, in order: a preferred one, or else the largest."""
    owned = np.flatnonzero(owner != UNTRACKED)
    owned = owned[np.lexsort((-counts[owned], ~preferred[owned]))]
    return np.sort(owned[np.unique(owner[owned], return_index=True)[1]])
