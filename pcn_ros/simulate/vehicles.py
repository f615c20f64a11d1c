"""Procedural cars, vans, trucks and buses.

Only the left half of a vehicle is built, with x running backwards from its nose. It is then mirrored and turned to
face +x.
"""

import numpy as np
from numpy.random import Generator

from pcn_ros.simulate.body import VehicleBody
from pcn_ros.simulate.body_styles import BODY_STYLES, BodyStyle, Range
from pcn_ros.simulate.shapes import RoadUserShape
from pcn_ros.simulate.solids import Material, Solid, cuboid, cylinder, merge

TRUCK_FRONT_AXLE = 1.2  # metres behind the nose
TANDEM_AXLE_MIN_LENGTH = 8.5  # a longer truck has two rear axles


def vehicle(label: str, rng: Generator, styles: dict[str, BodyStyle] | None = None) -> RoadUserShape:
    """A random "car", "van", "truck" or "bus", in its class's styles or these. A truck's body is only the cab."""
    style = _random_style(styles or BODY_STYLES[label], rng)
    size_factor = rng.random()
    length = _correlated_size(style.length, size_factor, rng)
    width = _correlated_size(style.width, size_factor, rng)
    height = rng.uniform(*style.height)
    wheel_radius = rng.uniform(*style.wheel_radius)
    front_overhang, rear_overhang = min(0.19 * length, 2.3) * rng.uniform(0.85, 1.15, 2)
    axles = [TRUCK_FRONT_AXLE] if label == "truck" else [front_overhang, length - rear_overhang]

    parts = VehicleBody(style, np.array([length, width, height]), axles, wheel_radius, rng).parts()
    if label == "truck":
        rear_parts, rear_axles = _truck_rear(length, width, height, wheel_radius, rng)
        parts += rear_parts
        axles += rear_axles
    parts += [_wheel(axle, width, wheel_radius) for axle in axles]
    return RoadUserShape.from_solid(label, merge(parts).with_mirror_image().moved(scale=(-1, 1, 1)))


def heavy_truck(rng: Generator) -> RoadUserShape:
    """A cab with a long trailer or body. Wheels, lockers and guards hang under its deck."""
    style = BODY_STYLES["truck"]["cab"]
    cab_length, width, cab_height = rng.uniform((2, 2.4, 2.8), (2.6, 2.6, 3.8))
    wheel_radius = rng.uniform(0.46, 0.54)
    length = rng.uniform(9, 18)
    front = cab_length + rng.uniform(0.15, 1.2)
    deck = rng.uniform(1, 1.35)
    last_axle = length - rng.uniform(1.5, 3)
    axles = [TRUCK_FRONT_AXLE, rng.uniform(4.6, 5.4), *(last_axle - 1.3 * np.arange(rng.integers(1, 4)))]

    parts = VehicleBody(style, np.array([cab_length, width, cab_height]), axles[:1], wheel_radius, rng).parts()
    parts += [_wheel(axle, width, wheel_radius) for axle in axles]
    parts.append(cuboid((cab_length, 0, 0.6), (length - 0.2, 0.45, deck), Material.RUBBER))
    parts.append(cuboid((length - 0.2, 0, 0.45), (length - 0.1, 0.47 * width, 0.6)))
    for x in rng.uniform(cab_length, last_axle - 1, rng.integers(1, 6)):
        bottom = rng.uniform(0.3, 0.75)
        top = rng.uniform(bottom + 0.08, deck)
        parts.append(
            cuboid((x, rng.uniform(0.4, 1.1), bottom), (min(x + rng.uniform(0.5, 3.5), length), width / 2, top))
        )
    parts += _trailer_load(front, length, width, deck, rng)
    return RoadUserShape.from_solid("truck", merge(parts).with_mirror_image().moved(scale=(-1, 1, 1)))


def _trailer_load(front: float, rear: float, width: float, deck: float, rng: Generator) -> list[Solid]:
    """A box or a container, a tank, or a flat bed with goods on it."""
    load_draw = rng.random()
    if load_draw < 0.65:
        return [cuboid((front, 0, deck), (rear, width / 2, rng.uniform(2.7, 4.05)))]
    if load_draw < 0.8:
        axis_height = deck + 0.42 * width
        return [cylinder((front, 0, axis_height), (rear, 0, axis_height), 0.48 * width, Material.PAINT, sides=12)]
    bed = cuboid((front, 0, deck - 0.15), (rear, width / 2, deck + rng.uniform(0, 0.6)))
    ends = np.sort(rng.uniform(front, rear, (rng.integers(1, 5), 2)))
    return [bed, *(cuboid((start, 0, deck), (end, rng.uniform(0.6, 1.2), rng.uniform(2, 3.8))) for start, end in ends)]


def _random_style(styles_by_name: dict[str, BodyStyle], rng: Generator) -> BodyStyle:
    styles = list(styles_by_name.values())
    weights = np.array([style.weight for style in styles])
    return styles[rng.choice(len(styles), p=weights / weights.sum())]


def _correlated_size(limits: Range, size_factor: float, rng: Generator) -> float:
    """A size that mostly follows `size_factor`, from 0 to 1, because long vehicles tend to be wide too."""
    return float(np.interp(0.7 * size_factor + 0.3 * rng.random(), (0.1, 0.9), limits))


def _wheel(axle: float, vehicle_width: float, radius: float) -> Solid:
    inner_hub = (axle, vehicle_width / 2 - 0.75 * radius, radius)
    outer_hub = (axle, vehicle_width / 2 - 0.02, radius)
    return cylinder(inner_hub, outer_hub, radius, Material.RUBBER, sides=12)


def _truck_rear(
    cab_length: float, width: float, cab_height: float, wheel_radius: float, rng: Generator
) -> tuple[list[Solid], list[float]]:
    """The chassis behind the cab, carrying a box, a flat bed or a tank; and the x of each rear axle."""
    front = cab_length + 0.12
    rear = cab_length + rng.uniform(3, 5.5 + 8 * (width - 2))
    deck = 2 * wheel_radius + 0.12
    load_draw = rng.random()
    has_box = load_draw < 0.65
    has_tank = load_draw > 0.9
    load_top = min(cab_height + rng.uniform(0, 0.9), 4) if has_box else deck + rng.uniform(0.4, 1.3)

    chassis = cuboid((cab_length, 0, wheel_radius), (rear - 0.1, 0.45, deck), Material.RUBBER)
    rear_bumper = cuboid((rear - 0.2, 0, wheel_radius), (rear - 0.1, 0.47 * width, wheel_radius + 0.15))
    fuel_tank = cuboid((front, 0.4, 0.8 * wheel_radius), (front + rng.uniform(0.6, 2), width / 2, deck - 0.15))
    if has_tank:
        axis_height = deck + 0.45 * width
        load = cylinder((front, 0, axis_height), (rear, 0, axis_height), 0.48 * width, Material.PAINT, sides=12)
    else:
        load = cuboid((front, 0, deck), (rear, width / 2, load_top))

    last_axle = rear - rng.uniform(0.2, 0.3) * (rear - cab_length)
    axles = [last_axle]
    if rear > TANDEM_AXLE_MIN_LENGTH:
        axles.append(last_axle - 1.3)
    return [chassis, rear_bumper, fuel_tank, load], axles
