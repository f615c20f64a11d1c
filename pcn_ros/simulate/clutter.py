"""Everything in a street that is not a road user.

Boundaries and buildings start at the origin, with their length along +x and their depth along +y. Freestanding
objects stand at the origin. Many reach a little below z = 0, so that no gap opens on uneven ground.
"""

from collections.abc import Callable

import numpy as np
from numpy.random import Generator

from pcn_ros.simulate.people import bicycle
from pcn_ros.simulate.solids import (
    BLOCK_LOW_Y_FACES,
    Material,
    Solid,
    Vector,
    cuboid,
    cylinder,
    ellipsoid,
    grid_surface,
    merge,
    sphere_grid,
)

# The cross-section of a hedge whose depth and height are 1.
HEDGE_SECTION = np.array([[0, 0.1, 0], [0, 0, 0.45], [0, 0.05, 0.9], [0, 0.5, 1], [0, 0.95, 0.9], [0, 1, 0]])


def wall(length: float, rng: Generator) -> Solid:
    """A garden wall, perhaps with piers, perhaps turning a corner."""
    height = rng.uniform(0.4, 2.4)
    depth = rng.uniform(0.12, 0.5)
    parts = [cuboid((0, 0, -0.3), (length, depth, height))]
    if rng.random() < 0.4:
        pier_spacing = rng.uniform(1.5, 4)
        for x in np.arange(0, length, pier_spacing):
            parts.append(cuboid((x, -0.08, 0), (x + 0.4, depth + 0.08, height + 0.25)))
    if rng.random() < 0.5:
        side_wall_length = rng.uniform(0.5, 6)
        parts.append(cuboid((0, 0, -0.3), (depth, side_wall_length, height)))
    return merge(parts)


def fence(length: float, rng: Generator) -> Solid:
    """Close pickets or distant posts, joined by one to three rails."""
    height = rng.uniform(0.7, 2)
    has_pickets = rng.random() < 0.5
    post_spacing = rng.uniform(0.2, 0.35) if has_pickets else rng.uniform(1, 2.5)
    post_x = np.arange(0, length, post_spacing)

    # One quad, repeated by broadcasting: a fence can have dozens.
    post = grid_surface(np.array([[[0, 0, 0], [0, 0, height]], [[0.1, 0.05, 0], [0.1, 0.05, height]]]))
    vertices = post.vertices + np.outer(post_x, (1, 0, 0))[:, None]
    faces = post.faces + len(post.vertices) * np.arange(len(post_x))[:, None, None]
    posts = Solid.of_material(vertices.reshape(-1, 3), faces.reshape(-1, 3), Material.MATTE)

    rail_width = rng.uniform(0.03, 0.3)
    rail_tops = np.linspace(height, 0.3, rng.integers(1, 4))
    rails = [cuboid((0, 0, top - rail_width), (length, 0.05, top)) for top in rail_tops]
    return merge([posts, *rails])


def hedge(length: float, rng: Generator) -> Solid:
    height = rng.uniform(0.5, 2.6)
    depth = rng.uniform(0.5, 1.6)
    section = HEDGE_SECTION * (1, depth, height)
    section_x = np.linspace(0, length, int(length / 0.5) + 4)
    grid = section + np.outer(section_x, (1, 0, 0))[:, None]
    # Close both ends: flatten the outermost sections, and move their neighbours close to them.
    grid[[0, -1], :, 1] = depth / 2
    grid[[1, -2], :, 0] = [[0.1], [length - 0.1]]
    roughness = rng.uniform(0.02, 0.2)
    return grid_surface(grid + rng.normal(0, roughness, grid.shape), Material.LEAVES)


def embankment(length: float, rng: Generator) -> Solid:
    """A mound of earth or grass, which a segmenter may fail to remove as ground."""
    u, v = np.meshgrid(np.linspace(0, 1, 9), np.linspace(0, 1, 7))
    height = rng.uniform(0.3, 2)
    bumps = rng.uniform(0.8, 1.2, u.shape)
    z = height * np.sqrt(np.abs(np.sin(np.pi * u))) * np.sin(np.pi * v) * bumps
    depth = rng.uniform(2, 9)
    material = Material.LEAVES if rng.random() < 0.5 else Material.MATTE
    return grid_surface(np.dstack([u * length, v * depth, z]), material)


def building(length: float, rng: Generator) -> Solid:
    """A facade with openings, a body set back behind it, and porches, steps and balconies in front."""
    is_single_storey = rng.random() < 0.2
    height = rng.uniform(2.2, 3.2) if is_single_storey else rng.uniform(4, 12)
    depth = rng.uniform(4, 12)
    facade = _facade(length, height, rng)

    # The body's front shows through the openings, as their panes and doors.
    recess = rng.uniform(0.15, 1.5)
    body = cuboid((0, recess, -0.5), (length, depth, height))
    if rng.random() < 0.5:
        body.material[BLOCK_LOW_Y_FACES] = Material.GLASS
    end_walls = [cuboid((x - 0.1, 0, -0.5), (x + 0.1, recess, height)) for x in (0.1, length - 0.1)]

    porch_count = rng.integers(0, 4)
    porches = [_porch_or_balcony(x, rng) for x in rng.uniform(0, length, porch_count)]
    return merge([facade, body, *end_walls, *porches])


def _facade(length: float, height: float, rng: Generator) -> Solid:
    """A wall in the plane y = 0, divided into bays. Every second bay may have a window or a door."""
    bays = max(int(length / rng.uniform(1, 2)), 2)
    sill_height = rng.uniform(0.3, 1.1)
    x, z = np.meshgrid(np.linspace(0, length, bays + 1), [-0.5, sill_height, 2.15, height], indexing="ij")
    surface = grid_surface(np.dstack([x, np.zeros_like(x), z]))

    has_opening = rng.random(bays // 2) < 0.7
    is_door = has_opening & (rng.random(bays // 2) < 0.25)
    # A bay has three quads: below the sill, at window height, and above.
    is_open = np.zeros((bays, 3), bool)
    is_open[1::2, 0] = is_door
    is_open[1::2, 1] = has_opening
    return surface.select_faces(~np.repeat(is_open.ravel(), 2))


def _porch_or_balcony(x: float, rng: Generator) -> Solid:
    bottom = rng.choice([0, 0, rng.uniform(1, 3)])
    depth = rng.uniform(0.15, 1.5)
    width = rng.uniform(0.3, 3)
    height = rng.uniform(0.3, 3)
    return cuboid((x, -depth, bottom), (x + width, 0, bottom + height))


def foliage(centre: Vector, radii: Vector, rng: Generator) -> Solid:
    """Loose leaves, a lumpy core, or both, filling an ellipsoid."""
    leaf_count = int(rng.integers(30, 160))
    leaf_centres = rng.normal(size=(leaf_count, 1, 3))
    leaf_centres *= rng.uniform(0.4, 1.1, (leaf_count, 1, 1)) / np.linalg.norm(leaf_centres, axis=2, keepdims=True)
    leaf_size = rng.uniform(0.06, 0.16) * np.mean(radii) ** 0.7
    triangles = leaf_centres * radii + centre + rng.normal(0, leaf_size, (leaf_count, 3, 3))
    leaves = Solid.of_material(triangles.reshape(-1, 3), np.arange(3 * leaf_count).reshape(-1, 3), Material.LEAVES)

    core_scale = rng.uniform(0.6, 1)
    roughness = rng.uniform(0.03, 0.16)
    sphere = sphere_grid(10)
    lumpy_sphere = sphere * rng.normal(core_scale, roughness, (*sphere.shape[:2], 1))
    core = grid_surface(lumpy_sphere * radii + centre, Material.LEAVES)

    style_draw = rng.random()
    if style_draw < 0.3:
        return leaves
    if style_draw < 0.5:
        return core
    return merge([core, leaves])


def bush(rng: Generator) -> Solid:
    radii = rng.uniform(0.25, 1.3) * rng.uniform(0.6, 1.5, 3)
    centre_height = rng.uniform(0.3, 0.9) * radii[2]
    return foliage((0, 0, centre_height), radii, rng)


def weeds(rng: Generator) -> Solid:
    radius_x, radius_y = rng.uniform(0.3, 2, 2)
    radius_z = rng.uniform(0.15, 0.6)
    return foliage((0, 0, 0.1), (radius_x, radius_y, radius_z), rng)


def tree(rng: Generator) -> Solid:
    trunk_height = rng.uniform(1.2, 4)
    crown_radii = rng.uniform(0.7, 3) * rng.uniform(0.8, 1.3, 3)
    fork = np.array([*rng.normal(0, 0.15, 2), trunk_height + 0.3])
    trunk = cylinder((0, 0, -0.2), fork, radius=rng.uniform(0.04, 0.35))
    crown = foliage(fork + np.array([0, 0, 0.85 * crown_radii[2]]), crown_radii, rng)
    branch_tips = [fork + crown_radii * (*rng.normal(0, 0.5, 2), 0.8) for _ in range(3)]
    branches = [cylinder(fork, tip, 0.06, sides=3) for tip in branch_tips]
    return merge([trunk, crown, *branches])


def pole(rng: Generator) -> Solid:
    """A row of bollards, a lamp post, a sign or a signal."""
    if rng.random() < 0.3:
        return _bollards(rng)
    height = rng.uniform(1.6, 6)
    parts = [cylinder((0, 0, -0.2), (0, 0, height), radius=rng.uniform(0.03, 0.14))]
    for _ in range(rng.integers(0, 3)):
        half_width = rng.uniform(0.12, 0.45)
        top = rng.uniform(0.6, 1) * min(height, 3.5)
        bottom = top - rng.uniform(0.2, 0.9)
        thickness = rng.choice([0.05, 0.3])  # a sign or a signal
        parts.append(cuboid((0, -half_width, bottom), (thickness, half_width, top)))
    return merge(parts)


def _bollards(rng: Generator) -> Solid:
    height = rng.uniform(0.6, 1.6)
    bollard = cylinder((0, 0, -0.2), (0, 0, height), radius=rng.uniform(0.03, 0.16))
    count = rng.integers(1, 7)
    spacing = rng.uniform(1.2, 3)
    return merge(bollard.moved((x, 0, 0)) for x in np.arange(count) * spacing)


def notice_board(rng: Generator) -> Solid:
    """A panel on two legs. A large one gets a roof and sides, which make it a bus shelter."""
    half_width = rng.uniform(0.3, 2)
    bottom = rng.uniform(0.1, 2.4)
    top = bottom + rng.uniform(0.5, 2)
    panel = cuboid((0, 0, bottom), (0.08, half_width, top))
    leg = cuboid((0, half_width - 0.08, 0), (0.08, half_width, top))
    left_half = [panel, leg]
    if top > 2.1 and half_width > 1:
        roof = cuboid((0, 0, top), (1.4, half_width, top + 0.1))
        side_panel = cuboid((0, half_width - 0.05, bottom), (1.2, half_width, top))
        left_half += [roof, side_panel]
    return merge(left_half).with_mirror_image()


def bins(rng: Generator) -> Solid:
    """Bins, cabinets, planters or a skip, alone or in a row."""
    size = rng.uniform((0.3, 0.3, 0.4), (1.5, 1.1, 2))
    count = rng.choice([1, 1, 1, 2, 3, 4])
    is_skip = rng.random() < 0.1
    if is_skip:
        size = rng.uniform((1.5, 1, 0.8), (6, 2.6, 2.7))
        count = 1

    is_square = rng.random() < 0.7
    container = cuboid((0, 0, 0), size) if is_square else cylinder((0, 0, 0), (0, 0, size[2]), size[1] / 2, sides=10)
    has_rounded_edges = rng.random() < 0.25
    if has_rounded_edges:
        container = ellipsoid(size / 2, size / 2, squareness=rng.uniform(0.5, 1))
    is_raised = rng.random() < 0.2
    if is_raised:
        container = container.moved((0, 0, rng.uniform(0.2, 1.5)))

    row = []
    for index in range(count):
        position = (index * (size[0] + 0.12), rng.normal(0, 0.06), 0)
        row.append(container.moved(position, yaw=rng.normal(0, 0.1)))
    return merge(row)


def furniture(rng: Generator) -> Solid:
    """Random blocks and ellipsoids on legs, which stand in for benches, tables, chairs and heaps of rubbish."""
    parts = []
    for _ in range(rng.integers(2, 8)):
        centre = rng.uniform((-1, -0.5, 0.2), (1, 0.5, 1.1))
        half_size = rng.uniform(0.02, 0.6, 3) ** 1.5 + 0.02
        if rng.random() < 0.7:
            parts.append(cuboid(centre - half_size, centre + half_size))
        else:
            parts.append(ellipsoid(centre, half_size + 0.1))
        foot = centre * (1, 1, 0)
        parts.append(cylinder(foot, centre, 0.03, sides=3))
    return merge(parts)


def parked_bicycles(rng: Generator) -> Solid:
    count = rng.integers(1, 5)
    return merge(bicycle(rng).moved((0, 0.6 * index, 0), yaw=rng.normal(0, 0.2)) for index in range(count))


# The function that builds each type of clutter, and how common that type is.
BOUNDARIES: dict[Callable[[float, Generator], Solid], float] = {wall: 3, fence: 3, hedge: 4, embankment: 1}
FREESTANDING: dict[Callable[[Generator], Solid], float] = {
    bush: 8,
    weeds: 3,
    tree: 5,
    pole: 5,
    notice_board: 1.5,
    bins: 4,
    furniture: 1.5,
    parked_bicycles: 0.6,
}
