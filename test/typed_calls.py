"""Calls of the public classes, for mypy to check and for test_arguments.py to run.

mypy reports an unused `type: ignore`, so each one here proves that it finds that mistake.
"""

from pathlib import Path

import numpy as np

from pcn_ros import Completer, Pipeline, Segmenter


def documented_calls(model_folder: Path) -> None:
    Completer("default", "cpu", 2048)
    completer = Completer(model=model_folder, points=256)
    pipeline = Pipeline(model=model_folder, track=False, ignore_ids=0, sensor_origin=(0, 0, 1.5))
    segmenter = Segmenter(sensor_pose=np.zeros(6), ego_box=[-1, -1, 0, 1, 1, 2], cell_size=0.3)

    # The settings hold plain types, whatever was given.
    model: str = completer.settings.model
    ignore_ids: list[int] = pipeline.settings.ignore_ids
    sensor_pose: list[float] = segmenter.settings.sensor_pose
    assert model == str(model_folder)
    assert ignore_ids == [0]
    assert sensor_pose == [0.0] * 6


def wrong_calls() -> None:
    Completer(point=256)  # type: ignore[call-arg]
    Completer("default", "cpu", "many")  # type: ignore[arg-type]
    Pipeline(trak=False)  # type: ignore[call-arg]
    Pipeline(sensor_origin=1.5)  # type: ignore[arg-type]
    Segmenter(cell_size="small")  # type: ignore[arg-type]
    Segmenter(track=False)  # type: ignore[call-arg]
