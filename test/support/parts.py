"""Shapes with a known answer, in millimetres."""

import numpy as np
import trimesh
from manifold3d import Manifold

from pcn_ros import SuctionAnalyzer


def block(x, y, z, at=(0, 0, 0)):
    return Manifold.cube((x, y, z), True).translate(at)


def rod(diameter, length, at=(0, 0, 0), sides=96):
    return Manifold.cylinder(length, diameter / 2, diameter / 2, sides, True).translate(at)


def arrays(solid):
    mesh = solid.to_mesh64()
    return np.array(mesh.vert_properties), np.array(mesh.tri_verts, np.int64)


def as_trimesh(solid):
    return trimesh.Trimesh(*arrays(solid), process=False)


def saved(solid, path):
    as_trimesh(solid).export(path)
    return path


def analysed(shape, method="seal", **settings):
    vertices, faces = shape if isinstance(shape, tuple) else arrays(shape)
    return SuctionAnalyzer(method=method, **settings).analyze_mesh(vertices, faces, "mm")


def good_area(part, facing=None):
    """In square millimetres: all of it, or what looks one way."""
    wanted = part.good
    if facing is not None:
        wanted = wanted & (trimesh.Trimesh(part.vertices, part.faces, process=False).face_normals @ facing > 0.99)
    return 1e6 * part.areas[wanted].sum()


def good_corners(part):
    return 1e3 * part.vertices[np.unique(part.faces[part.good])]


def tips(part):
    return 1e3 * np.array([grasp.position for grasp in part.grasps]).reshape(-1, 3)


def approaches(part):
    return np.array([grasp.approach for grasp in part.grasps]).reshape(-1, 3)


PLATE = block(60, 40, 4) - rod(6, 10, (15, 0, 0), 24)
