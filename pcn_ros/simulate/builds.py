"""The kinds of vehicle that the simulator makes, and how common each is. The sizes are a European town's."""

from dataclasses import dataclass

Span = tuple[float, float]


@dataclass(frozen=True)
class Build:
    """Ranges in metres. Bonnet, screen, rear window and boot are lengths along the vehicle."""

    share: float
    length: Span
    width: Span
    height: Span
    bonnet: Span
    screen: Span
    rear_window: Span
    boot: Span = (0.04, 0.14)
    waist: Span = (0.6, 0.68)
    wheel: Span = (0.28, 0.33)
    glazed: float = 1.0  # the chance of windows behind the front doors
    open_bed: bool = False


BUILDS = {
    "car": {
        "micro": Build(1.5, (2.5, 3.1), (1.48, 1.62), (1.48, 1.58), (0.3, 0.5), (0.5, 0.7), (0.1, 0.25)),
        "city": Build(25, (3.3, 3.8), (1.5, 1.66), (1.38, 1.58), (0.55, 0.9), (0.6, 0.8), (0.2, 0.5)),
        "hatchback": Build(32, (3.65, 4.25), (1.58, 1.77), (1.4, 1.55), (0.8, 1.1), (0.65, 0.9), (0.3, 0.75)),
        "saloon": Build(11, (4.0, 4.8), (1.64, 1.83), (1.36, 1.5), (1, 1.35), (0.65, 0.9), (0.6, 1), (0.3, 0.8)),
        "estate": Build(9, (4.05, 4.75), (1.64, 1.82), (1.41, 1.55), (1, 1.3), (0.7, 0.9), (0.3, 0.7)),
        "mpv": Build(8, (3.7, 4.6), (1.62, 1.82), (1.55, 1.82), (0.65, 1), (0.7, 1.1), (0.12, 0.45)),
        "suv": Build(
            7, (3.8, 4.95), (1.68, 1.96), (1.6, 1.95), (1, 1.35), (0.35, 0.8), (0.1, 0.55), wheel=(0.33, 0.4)
        ),
        "sports": Build(
            4, (3.8, 4.6), (1.68, 2), (1.1, 1.36), (1.1, 1.7), (0.6, 0.9), (0.6, 1.2), (0.2, 0.8), (0.62, 0.72)
        ),
        "limousine": Build(2, (4.7, 5.5), (1.78, 2), (1.3, 1.55), (1.3, 1.7), (0.5, 0.8), (0.45, 0.8), (0.7, 1.2)),
        "pickup": Build(
            2, (4.6, 5.7), (1.74, 2.05), (1.6, 1.95), (1.1, 1.4), (0.45, 0.7), (0.08, 0.2), (1.4, 2.2),
            wheel=(0.35, 0.42), open_bed=True,
        ),
    },
    "van": {
        "minibus": Build(
            6, (4.2, 5.3), (1.7, 1.96), (1.78, 2.1), (0.5, 1), (0.55, 0.95), (0.08, 0.3), waist=(0.53, 0.62),
            glazed=0.6,
        ),
        "panel": Build(
            4, (4.8, 6.6), (1.85, 2.08), (2.1, 2.75), (0.55, 0.95), (0.7, 1.2), (0.05, 0.15), waist=(0.46, 0.54),
            wheel=(0.33, 0.37), glazed=0.25,
        ),
    },
    "bus": {
        "bus": Build(
            1, (7.5, 13.5), (2.3, 2.55), (2.8, 3.7), (0.04, 0.1), (0.15, 0.5), (0.06, 0.2), waist=(0.38, 0.52),
            wheel=(0.44, 0.52),
        ),
    },
    "truck": {
        "cab": Build(
            1, (1.7, 2.4), (2, 2.5), (2.2, 3.4), (0.05, 0.4), (0.15, 0.45), (0.04, 0.08), waist=(0.52, 0.62),
            wheel=(0.38, 0.52), glazed=0,
        ),
    },
}  # fmt: skip
