"""A part's triangles made fit to work on: welded, free of repeats, and facing outwards."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy.sparse import coo_matrix
from scipy.sparse.csgraph import connected_components

from pcn_ros.errors import InputError
from pcn_ros.geometry import Array, dot, face_normals, group_by, norm
from pcn_ros.rays import RayCaster
from pcn_ros.suction.samples import Spots
from pcn_ros.suction.slivers import collapse_short_edges

MAX_CUPS, MAX_LENGTH = 400_000, 5000
WELD_BITS = 21
# A face's width, and the summed length of those narrower.
SLIVER, MAX_SLIVERS = 0.05, 2.5e4
HAIRLINE, MAX_HAIRLINES = 0.01, 1e6
OPEN, CROWDED = -1, -2
# A ray leaves from this far off the surface, so as not to meet the face that it stands on.
LIFT = 0.01
VOTES = 2000
FOLD, COPLANAR = np.radians(179), 3e-5


@dataclass(frozen=True)
class Surface:
    """Side 3f + i of face f runs from its corner i to its corner i + 1."""

    vertices: Array  # in cup radii, about `origin`
    faces: Array
    normals: Array
    areas: Array
    twins: Array  # for each side, the other face's side of that edge; or OPEN, or CROWDED with more than two faces
    sources: Array  # the row that each face had in the given mesh
    rays: RayCaster
    origin: Array
    radius: float

    @classmethod
    def of(cls, vertices: Array, faces: Array, radius: float, labelled: bool = False) -> "Surface":
        """From a mesh in metres. The edges of a `labelled` one are not collapsed, since its borders run along them."""
        vertices, faces = _weld(vertices, faces)
        origin = (vertices.min(axis=0) + vertices.max(axis=0)) / 2
        vertices = (vertices - origin) / radius
        _check_size(face_normals(vertices[faces])[1].sum(), np.ptp(vertices, axis=0).max(), radius)
        vertices, faces = _fewer_slivers(vertices, faces, collapse=not labelled)
        normals, areas = face_normals(corners := vertices[faces])
        kept = _distinct(faces) & (areas > 1e-9 * side_lengths(corners).max(axis=1) ** 2)
        if not kept.any():
            raise InputError("none of its faces has any area")
        faces, normals, areas = faces[kept], normals[kept], areas[kept]
        rays = RayCaster(vertices, faces, threads=0)
        flipped = _inward(faces, corners[kept].mean(axis=1), normals, areas, rays)
        faces[flipped], normals[flipped] = faces[flipped, ::-1], -normals[flipped]
        return cls(vertices, faces, normals, areas, twin_sides(faces), np.flatnonzero(kept), rays, origin, radius)

    def in_metres(self, points: Array) -> Array:
        return points * self.radius + self.origin

    def nearest(self, spots: Spots) -> Spots:
        """The nearest spots on the surface itself."""
        points, faces = self.rays.nearest(spots.points)
        return Spots(points.astype(float), self.normals[faces])

    @cached_property
    def corners(self) -> Array:
        return self.vertices[self.faces]

    @cached_property
    def planes(self) -> Array:
        """For each face, the number of the flat region that it is in."""
        return smooth_regions(self.normals, self.twins, COPLANAR)

    @cached_property
    def span(self) -> float:
        return float(norm(np.ptp(self.vertices, axis=0)))

    @cached_property
    def centre_of_mass(self) -> Array:
        """Of an even solid if the surface about encloses one, else of an even shell."""
        centres = self.corners.mean(axis=1)
        volumes = dot(centres, self.normals) * self.areas / 3
        opening = norm(self.areas @ self.normals)
        if volumes.sum() > 1e-9 * self.span**3 and opening * self.span < 0.1 * volumes.sum():
            return 0.75 * volumes @ centres / volumes.sum()
        return self.areas @ centres / self.areas.sum()


def side_lengths(corners: Array) -> Array:
    return norm(corners[:, [1, 2, 0]] - corners)


def edge_keys(faces: Array) -> Array:
    """For each side, a number that it shares with the other sides of the same edge."""
    ends = faces[:, [1, 2, 0]]
    return np.minimum(faces, ends) << 32 | np.maximum(faces, ends)


def twin_sides(faces: Array) -> Array:
    _, order, counts = group_by(edge_keys(faces).ravel())
    twins = np.empty(faces.size, np.int64)
    twins[order] = np.repeat(np.where(counts == 1, OPEN, CROWDED), counts)
    firsts = (np.cumsum(counts) - counts)[counts == 2]
    twins[order[firsts]], twins[order[firsts + 1]] = order[firsts + 1], order[firsts]
    return twins


def smooth_regions(normals: Array, twins: Array, angle: float) -> Array:
    """For each face, the number of its region: the faces joined by edges that turn by less than an angle."""
    sides = np.flatnonzero(twins >= 0)
    first, second = sides // 3, twins[sides] // 3
    smooth = dot(normals[first], normals[second]) > np.cos(angle)
    return _components(len(normals), first[smooth], second[smooth])


def _components(count: int, first: Array, second: Array) -> Array:
    """The number of the connected group that each of `count` things is in."""
    links = coo_matrix((np.ones(len(first), bool), (first, second)), (count, count))
    return connected_components(links, directed=False)[1]


def _weld(vertices: Array, faces: Array, cell: float = 1e-300) -> tuple[Array, Array]:
    used = np.zeros(len(vertices), bool)
    used[faces] = True
    vertices, faces = vertices[used], (np.cumsum(used) - 1)[faces]
    low, length = vertices.min(axis=0), np.ptp(vertices, axis=0).max()
    cells = np.rint((vertices - low) / max(length / (2**WELD_BITS - 2), cell)).astype(np.int64)
    _, first, merged = np.unique(cells @ (1 << WELD_BITS * np.arange(3)), return_index=True, return_inverse=True)
    return vertices[first], merged[faces]


def _fewer_slivers(vertices: Array, faces: Array, collapse: bool) -> tuple[Array, Array]:
    """Only for a mesh that has far more than CAD programs usually make."""

    def too_many(width: float, most: float) -> bool:
        lengths, areas = side_lengths(corners := vertices[faces]).max(axis=1), face_normals(corners)[1]
        return bool(lengths[(2 * areas < width * lengths) & (areas > 0)].sum() > most)

    if not too_many(SLIVER, MAX_SLIVERS):
        return vertices, faces
    if collapse:
        pinned = np.zeros(len(vertices), bool)
        pinned[faces.ravel()[twin_sides(faces) < 0]] = True
        faces = collapse_short_edges(vertices, faces, pinned)
    # Refining so many would take minutes, so here fine detail is given up.
    return _weld(vertices, faces, HAIRLINE) if too_many(HAIRLINE, MAX_HAIRLINES) else (vertices, faces)


def _check_size(area: float, length: float, radius: float) -> None:
    if not (area / np.pi <= MAX_CUPS and length / 2 <= MAX_LENGTH):
        raise InputError(
            f"it is {length * radius:.4g} m long, with the area of {area / np.pi:,.0f} cups of {2000 * radius:g} mm; "
            f"the limits are {MAX_CUPS:,} cups of area and {MAX_LENGTH:,} of length. Its unit is probably wrong"
        )


def _distinct(faces: Array) -> Array:
    """One of each set of faces on the same three vertices, as double-sided meshes have."""
    ordered = np.sort(faces, axis=1)
    order = np.lexsort((ordered[:, 0] << 32 | ordered[:, 1], ordered[:, 2]))
    kept = np.ones(len(faces), bool)
    kept[order[1:]] = (ordered[order[1:]] != ordered[order[:-1]]).any(axis=1)
    return kept


def _inward(faces: Array, centres: Array, normals: Array, areas: Array, rays: RayCaster) -> Array:
    """Which faces to turn over: neighbours must agree, and each sheet must face the way that more rays escape."""
    count, twins = len(faces), twin_sides(faces)
    sides = np.flatnonzero(twins > np.arange(faces.size))
    clash = faces.ravel()[sides] == faces.ravel()[twins[sides]]
    # Each face is in the graph twice, as it is and turned over.
    first, second = sides // 3, twins[sides] // 3
    groups = _components(
        2 * count, np.append(first, first + count), np.append(second + count * clash, second + count * ~clash)
    )
    kept, turned = groups[:count], groups[count:]
    sheets = np.minimum(kept, turned)

    def votes_of(rows: Array) -> Array:
        ways = normals[rows] * np.array([1, -1])[:, None, None]
        front, back = rays.blocked(centres[rows] + LIFT * ways, ways).astype(int)
        return back - front

    spread = np.searchsorted(np.cumsum(areas), (np.arange(VOTES) + 0.5) / VOTES * areas.sum())
    voters = np.append(spread, np.unique(sheets, return_index=True)[1])
    votes = np.bincount(kept[voters], votes_of(voters), 2 * count)
    verdict = votes[kept] - votes[turned]
    # In a sheet that is folded flat on itself, or has only one side, neighbours cannot all agree.
    folds = first[dot(normals[first], normals[second]) * np.where(clash, -1, 1) < np.cos(FOLD)]
    tangled = np.flatnonzero(np.isin(sheets, sheets[folds]) | (kept == turned))
    own = votes_of(tangled)
    verdict[tangled[own != 0]] = own[own != 0]
    # Where no ray decides, as in a cavity or on a lone sheet, the file does, unless it is inside out elsewhere.
    inside_out = areas @ np.sign(verdict) < 0
    held = np.bincount(kept, areas, 2 * count)
    as_filed = (held[kept] > held[turned]) | ((held[kept] == held[turned]) & (kept <= turned))
    return np.where(verdict == 0, as_filed == inside_out, verdict < 0)
