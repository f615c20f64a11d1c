"""Procedural pedestrians, bicycles and cyclists."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array
from pcn_ros.simulate.shapes import Shape
from pcn_ros.simulate.solids import Material, Solid, ball, blob, block, join, sheet, tube


def pedestrian(rng: Generator) -> Shape:
    girth, stride = rng.uniform(0.9, 1.55), rng.uniform(0, 0.1) if rng.random() < 0.15 else rng.uniform(0.2, 0.55)
    hip = np.array([0, 0, 0.92])
    parts, neck = _trunk(hip, rng.uniform(-0.03, 0.15), girth, rng)
    for side, swing in zip((1, -1), rng.permutation([stride, -stride]), strict=True):
        thigh = hip + np.array([0, 0.09 * side, 0])
        knee = thigh + _limb(swing + 0.08, 0.44, 0.02 * side)
        ankle = knee + _limb(swing - rng.uniform(0.05, 0.4), 0.43, 0.02 * side)
        shoulder = neck + np.array([0, 0.19 * side * girth**0.6, -0.06])
        elbow = shoulder + _limb(-0.8 * swing, 0.3, rng.uniform(0.02, 0.12) * side)
        hand = elbow + _limb(-0.8 * swing + rng.uniform(0.1, 1.2), 0.33, rng.uniform(-0.05, 0.06) * side)
        parts += _chain([thigh, knee, ankle, ankle + np.array([0.2, 0, -0.01])], 0.085 * girth)
        parts += _chain([shoulder, elbow, hand], 0.052 * girth)
        if rng.random() < 0.15:
            parts.append(blob(hand - np.array([0, 0, 0.15]), (0.18, 0.07, 0.17), squareness=0.5))
    if rng.random() < 0.25:
        parts.append(blob(hip - np.array([0, 0, 0.05]), (0.17 * girth, 0.21 * girth, 0.35), squareness=0.5))
    height = rng.uniform(1.1, 1.55) if rng.random() < 0.07 else rng.normal(1.74, 0.09)
    return Shape.of("pedestrian", join(parts).moved(scale=height / 1.75))


def cyclist(rng: Generator) -> Shape:
    girth, crank = rng.uniform(0.9, 1.3), rng.uniform(0, 2 * np.pi)
    hip = np.array([-0.25, 0, rng.uniform(0.92, 1.06)])
    parts, neck = _trunk(hip, rng.uniform(0.1, 0.8), girth, rng)
    for side in (1, -1):
        pedal = np.array([-0.08 + 0.17 * side * np.cos(crank), 0.15 * side, 0.33 + 0.17 * side * np.sin(crank)])
        thigh = hip + np.array([0, 0.09 * side, 0])
        bend = np.sqrt(max(0.45**2 - np.square(pedal - thigh).sum() / 4, 0))
        knee = (thigh + pedal) / 2 + bend * np.array([0.95, 0.15 * side, 0.3])
        parts += _chain([thigh, knee, pedal], 0.082 * girth)
        parts += _chain([neck + np.array([0, 0.2 * side, -0.06]), np.array([0.38, 0.27 * side, 1.02])], 0.05 * girth)
    return Shape.of("cyclist", join([*parts, bicycle(rng)]).moved(scale=rng.uniform(0.92, 1.07)))


def bicycle(rng: Generator) -> Solid:
    """Thin parts are drawn thicker than they are, because a beam has width and a ray has none."""
    back, front, crank, seat, bar = np.array(
        [[-0.53, 0, 0.34], [0.55, 0, 0.34], [-0.08, 0, 0.3], [-0.25, 0, 0.9], [0.38, 0, 1]]
    )
    bars = [(back, crank), (back, seat), (crank, seat), (crank, bar), (0.85 * seat, 0.85 * bar), (bar, front)]
    parts = [tube(a, b, 0.025, sides=4) for a, b in [*bars, (bar - (0, 0.29, 0), bar + np.array([0, 0.29, 0]))]]
    rim = ball(14)[3, :, :2] / np.linalg.norm(ball(14)[3, 0, :2])
    tyre = np.array([(0.34, 0), (0.31, 0.03), (0.27, 0), (0.31, -0.03), (0.34, 0)])
    for hub in (back, front):
        rings = [np.insert(radius * rim, 1, y, axis=1) + hub for radius, y in tyre]
        parts.append(sheet(np.stack(rings), Material.RUBBER))
    if rng.random() < 0.4:
        parts.append(block((-0.78, -0.17, rng.uniform(0.4, 0.72)), (-0.4, 0.17, rng.uniform(0.76, 0.95))))
    return join(parts)


def _limb(swing: float, length: float, outward: float) -> Array:
    return np.array([length * np.sin(swing), outward, -length * np.cos(swing)])


def _chain(joints: list[Array], radius: float) -> list[Solid]:
    return [tube(a, b, radius * 0.78**i) for i, (a, b) in enumerate(pairwise(joints))]


def _trunk(hip: Array, lean: float, girth: float, rng: Generator) -> tuple[list[Solid], Array]:
    """The torso, head and any rucksack, and where the neck is."""
    spine = np.array([np.sin(lean), 0, np.cos(lean)])
    forward = np.array([np.cos(lean), 0, -np.sin(lean)])
    axes = np.stack([0.12 * girth * forward, (0, 0.18 * girth**0.7, 0), 0.33 * spine])
    neck = hip + 0.56 * spine
    parts = [
        sheet(ball(8, 0.5) @ axes + hip + 0.25 * spine),
        blob(neck + np.array([0.02, 0, 0.14]), (0.105, 0.085, 0.13)),
    ]
    if rng.random() < 0.25:
        parts.append(blob(hip + 0.3 * spine - 0.2 * forward, (0.11, 0.15, 0.22), squareness=0.5))
    return parts, neck
