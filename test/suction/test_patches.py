"""The patches that a network reads."""

import numpy as np
import pytest
from support.parts import block, surface_of

from pcn_ros.nn.suction.model import SuctionConfig
from pcn_ros.suction.lattice import lattice
from pcn_ros.suction.patches import Patchwork


def patchwork_of(shape, **config):
    surface = surface_of(shape)
    return Patchwork.of(surface, lattice(surface), SuctionConfig(**config))


def test_a_patch_is_in_the_frame_of_its_central_face():
    patches = patchwork_of(block(40, 40, 40)).patches(slice(None))
    assert patches.centres[:, 0].numpy() == pytest.approx(0)
    assert patches.normals[:, 0, 2].numpy() == pytest.approx(1)


def test_the_back_of_a_thin_wall_is_masked():
    patches = patchwork_of(block(20, 20, 0.5)).patches(slice(0, 1))
    on_back = patches.facing[0] @ patches.facing[0, 0] < -0.5
    assert on_back.any()
    assert (patches.centres[0, on_back].numpy() == (0, 0, -8)).all()
    assert not patches.normals[0, on_back].any()


def test_the_triangles_of_samples_near_an_edge_stay_on_the_part():
    faces = patchwork_of(block(20, 20, 20), architecture="meshnet").faces
    corners = faces[:, :1] + faces[:, 2:]
    assert np.abs(corners).max(axis=2) == pytest.approx(2, abs=1e-5)  # the cube's half-width, in cup radii


def test_an_augmentation_mirrors_a_patch_about_its_normal():
    patchwork = patchwork_of(block(40, 40, 4))
    mirror_x = np.array([np.diag([-1, 1])])
    plain = patchwork.patches(slice(0, 1)).centres.numpy()
    mirrored = patchwork.patches(slice(0, 1), mirror_x).centres.numpy()
    assert mirrored == pytest.approx(plain * (-1, 1, 1))
