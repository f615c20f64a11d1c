"""Shapes with a known answer, and measures of their analysis. Lengths are in millimetres."""

from itertools import pairwise

import numpy as np
import trimesh
from manifold3d import Manifold

from pcn_ros import SuctionAnalyzer
from pcn_ros.suction.samples import SurfaceSamples
from pcn_ros.suction.surface import Surface

UP = np.array([0, 0, 1])
CUP_RADIUS = 5  # of the default cup
METHODS = ["seal", "verified", "network"]


def block(x, y, z, at=(0, 0, 0)):
    """A box with these sides, centred on `at`."""
    return Manifold.cube((x, y, z), center=True).translate(at)


def rod(diameter, length, at=(0, 0, 0), sides=96):
    """A cylinder along z, centred on `at`."""
    radius = diameter / 2
    return Manifold.cylinder(length, radius, radius, sides, center=True).translate(at)


PLATE = block(60, 40, 4) - rod(6, 10, (15, 0, 0), 24)


def arrays(solid):
    """The (V, 3) vertices and (F, 3) faces."""
    mesh = solid.to_mesh64()
    return np.array(mesh.vert_properties), np.array(mesh.tri_verts, np.int64)


def as_trimesh(solid):
    return trimesh.Trimesh(*arrays(solid), process=False)


def saved(solid, path):
    as_trimesh(solid).export(path)
    return path


def _vertices_and_faces(shape):
    return shape if isinstance(shape, tuple) else arrays(shape)


def surface_of(shape):
    """The repaired surface of a solid or of (vertices, faces), in radii of the default cup and about its centre."""
    return Surface.of(*_vertices_and_faces(shape), CUP_RADIUS)


def analysed(shape, method="seal", **settings):
    """The analysis of a solid or of (vertices, faces). The settings are in metres, as always."""
    return SuctionAnalyzer(method=method, **settings).analyze_mesh(*_vertices_and_faces(shape), "mm")


def good_area(analysis, facing=None):
    """In square millimetres: all of it, or only that of the faces whose normal is `facing`."""
    counted = analysis.good
    if facing is not None:
        normals = trimesh.Trimesh(analysis.vertices, analysis.faces, process=False).face_normals
        counted = counted & (normals @ facing > 0.99)
    return 1e6 * analysis.areas[counted].sum()


def good_vertices(analysis):
    """(N, 3): the vertices of the good faces."""
    return 1e3 * analysis.vertices[np.unique(analysis.faces[analysis.good])]


def grasp_positions(analysis):
    """(G, 3), best first."""
    return 1e3 * np.array([grasp.position for grasp in analysis.grasps]).reshape(-1, 3)


def grasp_approaches(analysis):
    """(G, 3), best first."""
    return np.array([grasp.approach for grasp in analysis.grasps]).reshape(-1, 3)


def distances_from_axis(points, axis=(0, 0)):
    """(N,): how far (N, 3) points are from the vertical line through the x and y of `axis`."""
    return np.linalg.norm(points[:, :2] - axis, axis=1)


def sheet(*profiles):
    """An open mesh: polylines of (x, z), each swept along y for 60 mm. One that runs along +x faces up."""
    vertices = []
    faces = []
    for profile in profiles:
        for (x0, z0), (x1, z1) in pairwise(profile):
            faces += [len(vertices) + np.array(corners) for corners in ([0, 1, 2], [0, 2, 3])]
            vertices += [(x0, -30, z0), (x1, -30, z1), (x1, 30, z1), (x0, 30, z0)]
    return np.array(vertices, float), np.array(faces)


def sample_at(surface, point, normal=UP):
    """One sample for the `surface_of` a shape, from a point in the shape's own frame."""
    points = (np.array([point]) - surface.origin) / CUP_RADIUS
    return SurfaceSamples(points, np.array([normal]) / np.linalg.norm(normal))
