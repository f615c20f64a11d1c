"""How the whole scene moved between two scans, from their clusters alone. Places on the ground are complex numbers."""

from dataclasses import dataclass

import numpy as np

from pcn_ros.geometry import Array, Clusters
from pcn_ros.lidar.neighbours import nearest_by_sector

TOP_SPEED = 45.0
# A landmark is a cluster whose middle means something: not a speck, and not a wall.
LANDMARKS, LEAST_POINTS, WIDEST = 64, 8, 5.0
LEAST_AGREEING, AGREEING_SHARE = 5, 0.3
# Turns to try when the last one does not hold, in radians.
OTHER_TURNS = 0.05 * np.array([1, -1, 2, -2, 3, -3, 4, -4, 5, -5, 6, -6])
SECTORS, LEAST_SECTORS, ALIKE_SHARE = 120, 40, 0.3


@dataclass(frozen=True)
class Motion:
    """A still thing at `p` is next at `p * exp(i * turn) + shift`."""

    turn: float = 0.0
    shift: complex = 0j
    known: bool = False

    def moved(self, places: Array) -> Array:
        return np.asarray(places * np.exp(1j * self.turn) + self.shift)


class Scenery:
    def __init__(self, clusters: Clusters) -> None:
        low, high = clusters.bounds
        middle, span = (low + high) / 2, high - low
        self.places, width = middle[:, 0] + 1j * middle[:, 1], np.hypot(span[:, 0], span[:, 1])
        usable = np.flatnonzero((clusters.counts >= LEAST_POINTS) & (width < WIDEST))
        chosen = usable[np.argsort(-clusters.counts[usable] / (1 + width[usable]), kind="stable")[:LANDMARKS]]
        self._marks = self.places[chosen]
        self._looks = np.log([width[chosen] + 0.5, span[chosen, 2] + 0.5, np.sqrt(clusters.counts[chosen])])
        x, y = clusters.xyz[:2, :: clusters.xyz.shape[1] // 4000 + 1]
        self._skyline = nearest_by_sector(np.arctan2(y, x), np.hypot(x, y), SECTORS)

    def motion_since(self, before: "Scenery", seconds: float, likely_turn: float) -> Motion:
        least = max(LEAST_AGREEING, AGREEING_SHARE * min(len(self._marks), len(before._marks)))
        if min(len(self._marks), len(before._marks)) < least:
            return Motion()
        alike = np.square(before._looks[:, :, None] - self._looks[:, None]).sum(axis=0) < 0.25
        for turns in ([likely_turn], likely_turn + OTHER_TURNS):
            fits = [_fit(before._marks, self._marks, alike, turn, TOP_SPEED * seconds + 0.5) for turn in turns]
            agreeing, motion = max(fits, key=lambda fit: fit[0])
            if agreeing >= least:
                return motion
        return Motion()

    def is_elsewhere(self, before: "Scenery") -> bool:
        """Whether two well-filled scans show different places, as the frames of KITTI's object benchmark do."""
        both = np.isfinite(self._skyline) & np.isfinite(before._skyline)
        if both.sum() < LEAST_SECTORS:
            return False
        now, then = self._skyline[both], before._skyline[both]
        return bool((np.abs(now - then) < 0.12 * then).mean() < ALIKE_SHARE)


def _fit(before: Array, now: Array, alike: Array, turn: float, reach: float) -> tuple[int, Motion]:
    """Let the pairs vote for a shift, then refine it and the turn on those that agree."""
    first, second = np.nonzero(alike & (np.abs(now - before[:, None] * np.exp(1j * turn)) < reach))
    if len(first) < LEAST_AGREEING:
        return 0, Motion()
    start, end = before[first], now[second]
    shifts, slack = (end - start * np.exp(1j * turn)).astype(np.complex64), 0.25 + 0.025 * np.abs(start)
    voters = shifts[:: len(shifts) // 256 + 1]
    motion = Motion(turn, voters[(np.abs(voters[:, None] - shifts) < slack).sum(axis=1).argmax()])
    for tolerance in (slack, slack / 2, 0.2, 0.2):
        weights = 1e-9 + np.exp(-np.square(np.abs(motion.moved(start) - end) / tolerance))
        here, there = weights @ start / weights.sum(), weights @ end / weights.sum()
        turn = float(np.angle(weights @ ((end - there) * (start - here).conj())))
        motion = Motion(turn, there - here * np.exp(1j * turn), True)
    return len(np.unique(first[np.abs(motion.moved(start) - end) < 0.3])), motion
