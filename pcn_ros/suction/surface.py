"""A part's mesh, ready for analysis: scaled to cup radii, welded, free of repeated faces, and facing outwards."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, dot, norm
from pcn_ros.rays import RayCaster
from pcn_ros.suction.orientation import inward_faces
from pcn_ros.suction.repair import MeasuredMesh, usable_faces, weld
from pcn_ros.suction.samples import SurfaceSamples
from pcn_ros.suction.slivers import decimate_slivers
from pcn_ros.suction.topology import smooth_regions, twin_half_edges

MAX_AREA_IN_CUPS = 400_000
MAX_LENGTH_IN_CUPS = 5000  # cup diameters
COPLANAR_ANGLE = 3e-5  # rad


@dataclass(frozen=True)
class Surface:
    vertices: Array  # (V, 3), in cup radii from `origin`
    faces: Array  # (F, 3)
    normals: Array  # (F, 3), pointing outwards
    areas: Array  # (F,)
    twins: Array  # (3F,): see `topology.twin_half_edges`
    sources: Array  # (F,): the index that each face had in the input mesh
    rays: RayCaster
    origin: Array  # (3,): the centre of the part's bounding box (m)
    cup_radius: float  # m

    @classmethod
    def of(cls, vertices: Array, faces: Array, cup_radius: float, labelled: bool = False) -> "Surface":
        """From (V, 3) vertices in metres and (F, 3) faces.

        The edges of a `labelled` mesh are never collapsed, because the borders between its labels run along them.
        """
        vertices, faces = weld(vertices, faces)
        origin = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        vertices = (vertices - origin) / cup_radius
        mesh = MeasuredMesh.of(vertices, faces)
        _check_size(mesh, cup_radius)
        mesh = decimate_slivers(mesh, collapse_edges=not labelled)

        sources = np.flatnonzero(usable_faces(mesh))
        if not len(sources):
            raise InputError("none of its faces has any area")
        vertices = mesh.vertices
        faces = mesh.faces[sources]
        normals = mesh.normals[sources]
        areas = mesh.areas[sources]

        rays = RayCaster(vertices, faces, threads=0)
        centres = vertices[faces].mean(axis=1)
        inward = inward_faces(faces, centres, normals, areas, rays)
        faces[inward] = faces[inward, ::-1]
        normals[inward] = -normals[inward]
        return cls(vertices, faces, normals, areas, twin_half_edges(faces), sources, rays, origin, cup_radius)

    def in_metres(self, points: Array) -> Array:
        """(..., 3) points, back in the part's own frame."""
        return points * self.cup_radius + self.origin

    def project(self, points: Array) -> SurfaceSamples:
        """The nearest place on the surface to each of (N, 3) points."""
        projected, face_indices = self.rays.nearest(points)
        return SurfaceSamples(projected.astype(float), self.normals[face_indices])

    @cached_property
    def corners(self) -> Array:
        """(F, 3, 3)."""
        return self.vertices[self.faces]

    @cached_property
    def plane_ids(self) -> Array:
        """(F,): the number of the flat region that each face is in."""
        return smooth_regions(self.normals, self.twins, COPLANAR_ANGLE)

    @cached_property
    def diagonal(self) -> float:
        """The length of the bounding box's diagonal."""
        return float(norm(np.ptp(self.vertices, axis=0)))

    @cached_property
    def centre_of_mass(self) -> Array:
        """(3,), for a uniform solid if the surface is closed or nearly so, and otherwise for a uniform shell."""
        centres = self.corners.mean(axis=1)
        # Each face and the origin form a tetrahedron, whose centroid is 3/4 of the way to the face's centre.
        signed_volumes = dot(centres, self.normals) * self.areas / 3
        volume = signed_volumes.sum()
        open_area = norm(self.areas @ self.normals)  # zero for a closed surface

        has_volume = volume > 1e-9 * self.diagonal**3
        nearly_closed = open_area * self.diagonal < 0.1 * volume
        if has_volume and nearly_closed:
            return 0.75 * signed_volumes @ centres / volume
        return self.areas @ centres / self.areas.sum()


def _check_size(mesh: MeasuredMesh, cup_radius: float) -> None:
    area_in_cups = mesh.areas.sum() / np.pi
    length = np.ptp(mesh.vertices, axis=0).max()
    if not (area_in_cups <= MAX_AREA_IN_CUPS and length / 2 <= MAX_LENGTH_IN_CUPS):
        raise InputError(
            f"it is {length * cup_radius:.4g} m long, with the area of {area_in_cups:,.0f} cups of "
            f"{2000 * cup_radius:g} mm; the limits are {MAX_AREA_IN_CUPS:,} cups of area and {MAX_LENGTH_IN_CUPS:,} of "
            "length. Its unit is probably wrong"
        )
