"""The vehicle body styles that the simulator makes, and how common each is. Most have a European town's sizes."""

from dataclasses import dataclass

Range = tuple[float, float]  # the lowest and the highest value


@dataclass(frozen=True)
class BodyStyle:
    """The ranges that a vehicle's dimensions are drawn from, in metres unless noted."""

    weight: float  # how common it is, relative to the other styles of its class
    length: Range
    width: Range
    height: Range
    # These four are measured along the vehicle. The roof takes the rest of its length.
    bonnet_length: Range
    windscreen_length: Range
    rear_window_length: Range
    boot_length: Range = (0.04, 0.14)
    beltline: Range = (0.6, 0.68)  # the lower edge of the side windows, as a fraction of the height
    wheel_radius: Range = (0.28, 0.33)
    rear_glazing_probability: float = 1.0  # of having windows behind the front doors
    has_open_bed: bool = False


# By class, then by style.
BODY_STYLES = {
    "car": {
        "micro": BodyStyle(
            weight=1.5,
            length=(2.5, 3.1),
            width=(1.48, 1.62),
            height=(1.48, 1.58),
            bonnet_length=(0.3, 0.5),
            windscreen_length=(0.5, 0.7),
            rear_window_length=(0.1, 0.25),
        ),
        "city": BodyStyle(
            weight=25,
            length=(3.3, 3.8),
            width=(1.5, 1.66),
            height=(1.38, 1.58),
            bonnet_length=(0.55, 0.9),
            windscreen_length=(0.6, 0.8),
            rear_window_length=(0.2, 0.5),
        ),
        "hatchback": BodyStyle(
            weight=32,
            length=(3.65, 4.25),
            width=(1.58, 1.77),
            height=(1.4, 1.55),
            bonnet_length=(0.8, 1.1),
            windscreen_length=(0.65, 0.9),
            rear_window_length=(0.3, 0.75),
        ),
        "saloon": BodyStyle(
            weight=11,
            length=(4.0, 4.8),
            width=(1.64, 1.83),
            height=(1.36, 1.5),
            bonnet_length=(1, 1.35),
            windscreen_length=(0.65, 0.9),
            rear_window_length=(0.6, 1),
            boot_length=(0.3, 0.8),
        ),
        "estate": BodyStyle(
            weight=9,
            length=(4.05, 4.75),
            width=(1.64, 1.82),
            height=(1.41, 1.55),
            bonnet_length=(1, 1.3),
            windscreen_length=(0.7, 0.9),
            rear_window_length=(0.3, 0.7),
        ),
        "mpv": BodyStyle(
            weight=8,
            length=(3.7, 4.6),
            width=(1.62, 1.82),
            height=(1.55, 1.82),
            bonnet_length=(0.65, 1),
            windscreen_length=(0.7, 1.1),
            rear_window_length=(0.12, 0.45),
        ),
        "suv": BodyStyle(
            weight=7,
            length=(3.8, 4.95),
            width=(1.68, 1.96),
            height=(1.6, 1.95),
            bonnet_length=(1, 1.35),
            windscreen_length=(0.35, 0.8),
            rear_window_length=(0.1, 0.55),
            wheel_radius=(0.33, 0.4),
        ),
        "sports": BodyStyle(
            weight=4,
            length=(3.8, 4.6),
            width=(1.68, 2),
            height=(1.1, 1.36),
            bonnet_length=(1.1, 1.7),
            windscreen_length=(0.6, 0.9),
            rear_window_length=(0.6, 1.2),
            boot_length=(0.2, 0.8),
            beltline=(0.62, 0.72),
        ),
        "limousine": BodyStyle(
            weight=2,
            length=(4.7, 5.5),
            width=(1.78, 2),
            height=(1.3, 1.55),
            bonnet_length=(1.3, 1.7),
            windscreen_length=(0.5, 0.8),
            rear_window_length=(0.45, 0.8),
            boot_length=(0.7, 1.2),
        ),
        "pickup": BodyStyle(
            weight=2,
            length=(4.6, 5.7),
            width=(1.74, 2.05),
            height=(1.6, 1.95),
            bonnet_length=(1.1, 1.4),
            windscreen_length=(0.45, 0.7),
            rear_window_length=(0.08, 0.2),
            boot_length=(1.4, 2.2),
            wheel_radius=(0.35, 0.42),
            has_open_bed=True,
        ),
    },
    "van": {
        "minibus": BodyStyle(
            weight=6,
            length=(4.2, 5.3),
            width=(1.7, 1.96),
            height=(1.78, 2.1),
            bonnet_length=(0.5, 1),
            windscreen_length=(0.55, 0.95),
            rear_window_length=(0.08, 0.3),
            beltline=(0.53, 0.62),
            rear_glazing_probability=0.6,
        ),
        "panel": BodyStyle(
            weight=4,
            length=(4.8, 6.6),
            width=(1.85, 2.08),
            height=(2.1, 2.75),
            bonnet_length=(0.55, 0.95),
            windscreen_length=(0.7, 1.2),
            rear_window_length=(0.05, 0.15),
            beltline=(0.46, 0.54),
            wheel_radius=(0.33, 0.37),
            rear_glazing_probability=0.25,
        ),
    },
    "bus": {
        "bus": BodyStyle(
            weight=1,
            length=(7.5, 13.5),
            width=(2.3, 2.55),
            height=(2.8, 3.7),
            bonnet_length=(0.04, 0.1),
            windscreen_length=(0.15, 0.5),
            rear_window_length=(0.06, 0.2),
            beltline=(0.38, 0.52),
            wheel_radius=(0.44, 0.52),
        ),
    },
    "truck": {
        "cab": BodyStyle(
            weight=1,
            length=(1.7, 2.4),
            width=(2, 2.5),
            height=(2.2, 3.4),
            bonnet_length=(0.05, 0.4),
            windscreen_length=(0.15, 0.45),
            rear_window_length=(0.04, 0.08),
            beltline=(0.52, 0.62),
            wheel_radius=(0.38, 0.52),
            rear_glazing_probability=0,
        ),
    },
}

AMERICAN_CAR_STYLES = {
    "sedan": BodyStyle(
        weight=32,
        length=(4.45, 5.05),
        width=(1.75, 1.9),
        height=(1.42, 1.52),
        bonnet_length=(1, 1.35),
        windscreen_length=(0.75, 1.05),
        rear_window_length=(0.7, 1.2),
        boot_length=(0.3, 0.7),
    ),
    "crossover": BodyStyle(
        weight=32,
        length=(4.35, 4.9),
        width=(1.79, 1.95),
        height=(1.6, 1.75),
        bonnet_length=(1, 1.3),
        windscreen_length=(0.65, 0.95),
        rear_window_length=(0.3, 0.75),
        wheel_radius=(0.34, 0.38),
    ),
    "suv": BodyStyle(
        weight=12,
        length=(4.85, 5.7),
        width=(1.92, 2.06),
        height=(1.75, 1.96),
        bonnet_length=(1.2, 1.5),
        windscreen_length=(0.45, 0.8),
        rear_window_length=(0.15, 0.45),
        wheel_radius=(0.37, 0.42),
    ),
    "minivan": BodyStyle(
        weight=8,
        length=(4.9, 5.2),
        width=(1.93, 2.03),
        height=(1.7, 1.8),
        bonnet_length=(0.85, 1.1),
        windscreen_length=(0.85, 1.15),
        rear_window_length=(0.2, 0.5),
    ),
    "pickup": BodyStyle(
        weight=16,
        length=(5.2, 6.3),
        width=(1.87, 2.08),
        height=(1.78, 2.03),
        bonnet_length=(1.25, 1.55),
        windscreen_length=(0.5, 0.75),
        rear_window_length=(0.08, 0.2),
        boot_length=(1.6, 2.3),
        wheel_radius=(0.38, 0.44),
        has_open_bed=True,
    ),
}
