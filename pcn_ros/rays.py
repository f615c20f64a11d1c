"""Ray casting against triangles. The only importer of Open3D, which is slow to load and needs system libraries."""

from typing import Any

import numpy as np

from pcn_ros.errors import MissingDependencyError, first_line
from pcn_ros.geometry import Array


def _open3d() -> Any:
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise MissingDependencyError(
            f"Open3D does not load ({first_line(error)}): "
            "run `sudo apt install libusb-1.0-0 libgl1 libegl1 libx11-6 libgomp1`"
        ) from None
    return open3d


class RayCaster:
    def __init__(self, vertices: Array, faces: Array, threads: int = 1) -> None:
        """`threads` 0 uses every core."""
        self._scene, self._threads = _open3d().t.geometry.RaycastingScene(nthreads=threads), threads
        self._scene.add_triangles(vertices.astype(np.float32), faces.astype(np.uint32))

    def cast(self, origins: Array, directions: Array) -> tuple[Array, Array, Array, Array]:
        """Return the indices of the rays that hit and, for those, the distance, the face and its normal."""
        found = self._scene.cast_rays(_rays(origins, directions), nthreads=self._threads)
        distance, face, normal = (found[name].numpy() for name in ("t_hit", "primitive_ids", "primitive_normals"))
        hit = np.flatnonzero(distance < np.inf)
        return hit, distance[hit], face[hit], normal.take(hit, axis=0)

    def distances(self, origins: Array, directions: Array) -> Array:
        """How far each of (..., 3) rays goes: infinity for a miss."""
        found = self._scene.cast_rays(_rays(origins, directions), nthreads=self._threads)
        return found["t_hit"].numpy().reshape(np.broadcast_shapes(origins.shape, directions.shape)[:-1])

    def blocked(self, origins: Array, directions: Array, length: float = np.inf) -> Array:
        found = self._scene.test_occlusions(_rays(origins, directions), tfar=length, nthreads=self._threads)
        return found.numpy().reshape(np.broadcast_shapes(origins.shape, directions.shape)[:-1])

    def nearest(self, points: Array) -> tuple[Array, Array]:
        """The nearest point of the surface to each of (N, 3), and its face."""
        queries = _open3d().core.Tensor.from_numpy(np.ascontiguousarray(points, np.float32))
        found = self._scene.compute_closest_points(queries, nthreads=self._threads)
        return found["points"].numpy(), found["primitive_ids"].numpy().astype(np.int64)


def _rays(origins: Array, directions: Array) -> Any:
    rays = np.empty((*np.broadcast_shapes(origins.shape, directions.shape)[:-1], 6), np.float32)
    rays[..., :3], rays[..., 3:] = origins, directions
    return _open3d().core.Tensor.from_numpy(rays.reshape(-1, 6))
