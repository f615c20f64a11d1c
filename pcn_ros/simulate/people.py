"""Procedural pedestrians, bicycles and cyclists. They face +x. `side` is +1 for the left limb and -1 for the right."""

from itertools import pairwise

import numpy as np
from numpy.random import Generator

from pcn_ros.geometry import Array
from pcn_ros.simulate.shapes import RoadUserShape
from pcn_ros.simulate.solids import Material, Solid, cuboid, cylinder, ellipsoid, grid_surface, merge, sphere_grid

MODEL_HEIGHT = 1.75  # metres: a pedestrian is built at this height, then scaled
LIMB_TAPER = 0.78  # the radius of each segment of a limb, relative to the one before
CRANK_LENGTH = 0.17


def pedestrian(rng: Generator) -> RoadUserShape:
    """An adult or a child, standing or in mid-stride, perhaps with bags or a long coat."""
    girth = rng.uniform(0.9, 1.55)
    is_standing = rng.random() < 0.15
    stride_angle = rng.uniform(0, 0.1) if is_standing else rng.uniform(0.2, 0.55)
    lean = rng.uniform(-0.03, 0.15)
    pelvis = np.array([0, 0, 0.92])
    parts, neck = _upper_body(pelvis, lean, girth, rng)
    leg_angles = rng.permutation([stride_angle, -stride_angle])
    for side, leg_angle in zip((1, -1), leg_angles, strict=True):
        parts += _walking_leg(pelvis, side, leg_angle, girth, rng)
        parts += _swinging_arm(neck, side, -0.8 * leg_angle, girth, rng)
    if rng.random() < 0.25:
        coat = ellipsoid(pelvis - np.array([0, 0, 0.05]), (0.17 * girth, 0.21 * girth, 0.35), squareness=0.5)
        parts.append(coat)
    is_child = rng.random() < 0.07
    height = rng.uniform(1.1, 1.55) if is_child else rng.normal(1.74, 0.09)
    return RoadUserShape.from_solid("pedestrian", merge(parts).moved(scale=height / MODEL_HEIGHT))


def _walking_leg(pelvis: Array, side: int, angle: float, girth: float, rng: Generator) -> list[Solid]:
    hip = pelvis + np.array([0, 0.09 * side, 0])
    knee = hip + _segment_vector(angle + 0.08, length=0.44, lateral=0.02 * side)
    knee_bend = rng.uniform(0.05, 0.4)
    ankle = knee + _segment_vector(angle - knee_bend, length=0.43, lateral=0.02 * side)
    toe = ankle + np.array([0.2, 0, -0.01])
    return _limb([hip, knee, ankle, toe], radius=0.085 * girth)


def _swinging_arm(neck: Array, side: int, angle: float, girth: float, rng: Generator) -> list[Solid]:
    shoulder = neck + np.array([0, 0.19 * side * girth**0.6, -0.06])
    elbow = shoulder + _segment_vector(angle, length=0.3, lateral=rng.uniform(0.02, 0.12) * side)
    elbow_bend = rng.uniform(0.1, 1.2)
    hand = elbow + _segment_vector(angle + elbow_bend, length=0.33, lateral=rng.uniform(-0.05, 0.06) * side)
    parts = _limb([shoulder, elbow, hand], radius=0.052 * girth)
    if rng.random() < 0.15:
        bag = ellipsoid(hand - np.array([0, 0, 0.15]), (0.18, 0.07, 0.17), squareness=0.5)
        parts.append(bag)
    return parts


def standing_person(rng: Generator) -> RoadUserShape:
    """Someone who waits, in summer or winter clothes, perhaps with luggage."""
    girth = rng.uniform(0.95, 1.8)
    pelvis = np.array([0, 0, 0.92])
    parts, neck = _upper_body(pelvis, rng.uniform(-0.05, 0.35), girth, rng)
    for side in (1, -1):
        parts += _resting_leg(pelvis, side, rng.normal(0.05, 0.12), rng.normal(-0.08, 0.1), girth**0.7, rng)
        parts += _resting_arm(neck, side, girth, rng)
    if rng.random() < 0.3:
        coat_centre = pelvis - np.array([0, 0, rng.uniform(0, 0.25)])
        parts.append(ellipsoid(coat_centre, (0.16 * girth, 0.19 * girth, 0.45), squareness=0.5))
    if rng.random() < 0.15:
        luggage_centre = (rng.normal(0, 0.15), 0.33, rng.uniform(0.35, 0.9))
        parts.append(ellipsoid(luggage_centre, rng.uniform((0.1, 0.08, 0.15), (0.25, 0.15, 0.35)), squareness=0.7))
    return RoadUserShape.from_solid("pedestrian", merge(parts).moved(scale=rng.normal(1.7, 0.11) / MODEL_HEIGHT))


def seated_person(rng: Generator) -> RoadUserShape:
    """On a seat that is 45 cm high, and is not part of the shape."""
    girth = rng.uniform(0.95, 1.6)
    pelvis = np.array([0, 0, 0.52])
    parts, neck = _upper_body(pelvis, rng.uniform(-0.15, 0.4), girth, rng)
    for side in (1, -1):
        parts += _resting_leg(pelvis, side, rng.uniform(1.35, 1.6), rng.uniform(-0.3, 0.5), girth, rng)
        parts += _resting_arm(neck, side, girth, rng)
    return RoadUserShape.from_solid("pedestrian", merge(parts).moved(scale=rng.normal(1, 0.04)))


def _resting_leg(
    pelvis: Array, side: int, thigh_angle: float, shin_angle: float, girth: float, rng: Generator
) -> list[Solid]:
    hip = pelvis + np.array([0, 0.09 * side, 0])
    knee = hip + _segment_vector(thigh_angle, length=0.44, lateral=rng.uniform(0, 0.08) * side)
    ankle = knee + _segment_vector(shin_angle, length=0.43, lateral=rng.uniform(0, 0.05) * side)
    toe = ankle + np.array([0.2, 0.05 * side, -0.01])
    return _limb([hip, knee, ankle, toe], radius=0.085 * girth)


def _resting_arm(neck: Array, side: int, girth: float, rng: Generator) -> list[Solid]:
    """One that hangs, or is bent as if to hold something."""
    shoulder = neck + np.array([0, 0.19 * side * girth**0.6, -0.06])
    elbow = shoulder + _segment_vector(rng.normal(0, 0.25), length=0.3, lateral=rng.uniform(0.02, 0.14) * side)
    hand = elbow + _segment_vector(rng.uniform(0, 2.4), length=0.33, lateral=rng.uniform(-0.15, 0.06) * side)
    return _limb([shoulder, elbow, hand], radius=0.052 * girth)


def cyclist(rng: Generator) -> RoadUserShape:
    """A rider together with the bicycle."""
    girth = rng.uniform(0.9, 1.3)
    crank_angle = rng.uniform(0, 2 * np.pi)
    pelvis = np.array([-0.25, 0, rng.uniform(0.92, 1.06)])
    lean = rng.uniform(0.1, 0.8)
    parts, neck = _upper_body(pelvis, lean, girth, rng)
    for side in (1, -1):
        parts += _pedalling_leg(pelvis, side, crank_angle, girth)
        shoulder = neck + np.array([0, 0.2 * side, -0.06])
        hand = np.array([0.38, 0.27 * side, 1.02])
        parts += _limb([shoulder, hand], radius=0.05 * girth)
    parts.append(bicycle(rng))
    return RoadUserShape.from_solid("cyclist", merge(parts).moved(scale=rng.uniform(0.92, 1.07)))


def _pedalling_leg(pelvis: Array, side: int, crank_angle: float, girth: float) -> list[Solid]:
    pedal_x = -0.08 + CRANK_LENGTH * side * np.cos(crank_angle)
    pedal_z = 0.33 + CRANK_LENGTH * side * np.sin(crank_angle)
    pedal = np.array([pedal_x, 0.15 * side, pedal_z])
    hip = pelvis + np.array([0, 0.09 * side, 0])
    # Thigh and shin are 0.45 m each, so the knee is the apex of an isosceles triangle over hip and pedal.
    apex_height = np.sqrt(max(0.45**2 - np.square(pedal - hip).sum() / 4, 0))
    knee = (hip + pedal) / 2 + apex_height * np.array([0.95, 0.15 * side, 0.3])
    return _limb([hip, knee, pedal], radius=0.082 * girth)


def bicycle(rng: Generator) -> Solid:
    """Thin parts are thicker than real ones, because a real beam has width and a simulated ray has none."""
    rear_hub = np.array([-0.53, 0, 0.34])
    front_hub = np.array([0.55, 0, 0.34])
    crank = np.array([-0.08, 0, 0.3])
    saddle = np.array([-0.25, 0, 0.9])
    stem = np.array([0.38, 0, 1])
    half_handlebar = np.array([0, 0.29, 0])
    frame_tubes = [
        (rear_hub, crank),
        (rear_hub, saddle),
        (crank, saddle),
        (crank, stem),
        (0.85 * saddle, 0.85 * stem),
        (stem, front_hub),
        (stem - half_handlebar, stem + half_handlebar),
    ]
    parts = [cylinder(start, end, 0.025, sides=4) for start, end in frame_tubes]
    parts += [_tyre(rear_hub), _tyre(front_hub)]
    if rng.random() < 0.4:
        pannier_bottom = rng.uniform(0.4, 0.72)
        pannier_top = rng.uniform(0.76, 0.95)
        parts.append(cuboid((-0.78, -0.17, pannier_bottom), (-0.4, 0.17, pannier_top)))
    return merge(parts)


def _tyre(hub: Array) -> Solid:
    """A ring about the y axis, with a diamond-shaped cross-section."""
    ring = sphere_grid(14)[3, :, :2]
    unit_circle = ring / np.linalg.norm(ring[0])
    cross_section = [(0.34, 0), (0.31, 0.03), (0.27, 0), (0.31, -0.03), (0.34, 0)]
    rings = [np.insert(radius * unit_circle, 1, y, axis=1) + hub for radius, y in cross_section]
    return grid_surface(np.stack(rings), Material.RUBBER)


def _segment_vector(angle: float, length: float, lateral: float) -> Array:
    """(3,): from one joint to the next, swung forwards by `angle` from hanging straight down."""
    return np.array([length * np.sin(angle), lateral, -length * np.cos(angle)])


def _limb(joints: list[Array], radius: float) -> list[Solid]:
    """A cylinder between each pair of consecutive joints, each thinner than the last."""
    return [cylinder(start, end, radius * LIMB_TAPER**index) for index, (start, end) in enumerate(pairwise(joints))]


def _upper_body(pelvis: Array, lean: float, girth: float, rng: Generator) -> tuple[list[Solid], Array]:
    """The torso, the head and perhaps a rucksack, leaning forwards; and the (3,) position of the neck."""
    spine = np.array([np.sin(lean), 0, np.cos(lean)])
    forward = np.array([np.cos(lean), 0, -np.sin(lean)])
    torso_axes = np.stack([0.12 * girth * forward, (0, 0.18 * girth**0.7, 0), 0.33 * spine])
    torso = grid_surface(sphere_grid(8, 0.5) @ torso_axes + pelvis + 0.25 * spine)
    neck = pelvis + 0.56 * spine
    head = ellipsoid(neck + np.array([0.02, 0, 0.14]), (0.105, 0.085, 0.13))
    parts = [torso, head]
    if rng.random() < 0.25:
        rucksack = ellipsoid(pelvis + 0.3 * spine - 0.2 * forward, (0.11, 0.15, 0.22), squareness=0.5)
        parts.append(rucksack)
    return parts, neck
