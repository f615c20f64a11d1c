"""Sampling a surface evenly."""

import numpy as np
import pytest
from support.parts import CUP_RADIUS, PLATE, sheet, surface_of

from pcn_ros.suction.lattice import SAMPLE_SPACING, lattice


def test_samples_are_even_and_do_not_depend_on_the_triangulation():
    coarse = lattice(surface_of(PLATE))
    fine = lattice(surface_of(PLATE.refine(7)))
    area_per_sample = (CUP_RADIUS * SAMPLE_SPACING) ** 2
    assert len(coarse) == len(fine) == pytest.approx(PLATE.surface_area() / area_per_sample, rel=0.1)

    both = np.vstack([coarse.points, fine.points]).round(6) + 0  # adding zero turns -0.0 into 0.0
    assert len(np.unique(both, axis=0)) == len(coarse)


def test_overlapping_faces_are_sampled_once():
    whole = [(-30, 0), (30, 0)]
    overlap = [(-10, 0), (10, 0)]
    assert len(lattice(surface_of(sheet(whole, overlap)))) == len(lattice(surface_of(sheet(whole))))
