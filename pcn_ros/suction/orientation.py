"""Finding the faces that point into the part. Files often have them, so rays decide which side is the outside."""

import numpy as np

from pcn_ros.geometry import Array, dot
from pcn_ros.rays import RayCaster
from pcn_ros.suction.ray_patterns import RAY_OFFSET, both_directions
from pcn_ros.suction.topology import FOLD_ANGLE, component_labels, twin_half_edges

VOTER_COUNT = 2000  # faces that cast rays, spread evenly by area


def inward_faces(faces: Array, centres: Array, normals: Array, areas: Array, rays: RayCaster) -> Array:
    """(F,) mask of the faces to flip.

    A sheet is a set of faces joined by edges. Its faces must agree in winding, and it must face the way in which more
    rays escape. `centres` and `normals` are (F, 3), and `areas` is (F,).
    """
    group_count = 2 * len(faces)
    groups, flipped_groups, folded_faces = _winding_groups(faces, normals)
    sheets = np.minimum(groups, flipped_groups)

    voters = _choose_voters(areas, sheets)
    votes = _outward_votes(centres[voters], normals[voters], rays)
    group_votes = np.bincount(groups[voters], votes, group_count)
    outward = group_votes[groups] - group_votes[flipped_groups]

    # Neighbours cannot all agree in a sheet that is folded flat or has only one side. There, each face decides alone.
    one_sided = groups == flipped_groups
    inconsistent = np.flatnonzero(np.isin(sheets, sheets[folded_faces]) | one_sided)
    own_votes = _outward_votes(centres[inconsistent], normals[inconsistent], rays)
    decisive = own_votes != 0
    outward[inconsistent[decisive]] = own_votes[decisive]

    # No ray decides in a cavity or on a lone sheet. Such a sheet takes the winding that most of its area has in the
    # file, or the opposite one if the rest of the file is inside out.
    file_is_inside_out = areas @ np.sign(outward) < 0
    in_majority = _has_majority_winding(groups, flipped_groups, areas)
    flip_if_undecided = in_majority if file_is_inside_out else ~in_majority
    return np.where(outward == 0, flip_if_undecided, outward < 0)


def _winding_groups(faces: Array, normals: Array) -> tuple[Array, Array, Array]:
    """Group the faces that agree in winding, in a graph that has each face twice: as it is, and flipped.

    Returns the (F,) group of each face as it is, the (F,) group of each face flipped, and the indices of faces that
    are folded flat on a neighbour.
    """
    face_count = len(faces)
    twins = twin_half_edges(faces)
    half_edges = np.flatnonzero(twins > np.arange(faces.size))  # one for each edge with two faces
    own = half_edges // 3
    neighbour = twins[half_edges] // 3

    # Neighbours that agree run along their shared edge in opposite directions.
    start_vertices = faces.ravel()
    disagree = start_vertices[half_edges] == start_vertices[twins[half_edges]]
    agrees_with_own = np.where(disagree, neighbour + face_count, neighbour)
    agrees_with_flipped = np.where(disagree, neighbour, neighbour + face_count)
    groups = component_labels(
        2 * face_count, np.append(own, own + face_count), np.append(agrees_with_own, agrees_with_flipped)
    )

    cosines = dot(normals[own], normals[neighbour])
    folded = np.where(disagree, -cosines, cosines) < np.cos(FOLD_ANGLE)
    return groups[:face_count], groups[face_count:], own[folded]


def _choose_voters(areas: Array, sheets: Array) -> Array:
    """Face indices spread evenly by area, and one from each sheet so that small sheets also get a vote."""
    area_steps = (np.arange(VOTER_COUNT) + 0.5) / VOTER_COUNT * areas.sum()
    by_area = np.searchsorted(np.cumsum(areas), area_steps)
    _, first_of_sheet = np.unique(sheets, return_index=True)
    return np.append(by_area, first_of_sheet)


def _outward_votes(centres: Array, normals: Array, rays: RayCaster) -> Array:
    """(N,): 1 where only the ray along the normal escapes, -1 where only the opposite ray does, otherwise 0."""
    directions = both_directions(normals)
    front_blocked, back_blocked = rays.blocked(centres + RAY_OFFSET * directions, directions).astype(int)
    return back_blocked - front_blocked


def _has_majority_winding(groups: Array, flipped_groups: Array, areas: Array) -> Array:
    """(F,) mask of the faces that are wound like most of their sheet's area. The group number breaks a tie."""
    group_areas = np.bincount(groups, areas, 2 * len(areas))
    agreeing, opposing = group_areas[groups], group_areas[flipped_groups]
    return (agreeing > opposing) | ((agreeing == opposing) & (groups <= flipped_groups))
