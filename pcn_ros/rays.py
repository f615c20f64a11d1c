"""Ray casting against triangles. The only importer of Open3D, which is slow to load and needs system libraries."""

from typing import Any, NamedTuple

import numpy as np

from pcn_ros.errors import MissingDependencyError, first_line
from pcn_ros.geometry import Array


class RayHits(NamedTuple):
    """The first hit of each of the H rays that hit the mesh."""

    ray_indices: Array  # (H,)
    distances: Array  # (H,)
    face_indices: Array  # (H,)
    normals: Array  # (H, 3), of the faces


class RayCaster:
    """Ray and closest-point queries on one mesh. Origins and directions are (..., 3), and broadcast together."""

    def __init__(self, vertices: Array, faces: Array, threads: int = 1) -> None:
        """Index a mesh of (V, 3) vertices and (F, 3) faces. `threads=0` uses every core."""
        self._threads = threads
        self._scene = _import_open3d().t.geometry.RaycastingScene(nthreads=threads)
        self._scene.add_triangles(vertices.astype(np.float32), faces.astype(np.uint32))

    def cast(self, origins: Array, directions: Array) -> RayHits:
        """The rays that hit, and where. Ray indices count through the flattened rays."""
        result = self._scene.cast_rays(_ray_tensor(origins, directions), nthreads=self._threads)
        distances = result["t_hit"].numpy()
        face_indices = result["primitive_ids"].numpy()
        normals = result["primitive_normals"].numpy()
        hits = np.flatnonzero(distances < np.inf)
        return RayHits(hits, distances[hits], face_indices[hits], normals.take(hits, axis=0))

    def distances(self, origins: Array, directions: Array) -> Array:
        """The distance to each ray's first hit, (...). It is infinite for a miss."""
        result = self._scene.cast_rays(_ray_tensor(origins, directions), nthreads=self._threads)
        return result["t_hit"].numpy().reshape(_batch_shape(origins, directions))

    def blocked(self, origins: Array, directions: Array, length: float = np.inf) -> Array:
        """A (...) mask of the rays that hit the mesh within `length`."""
        occluded = self._scene.test_occlusions(_ray_tensor(origins, directions), tfar=length, nthreads=self._threads)
        return occluded.numpy().reshape(_batch_shape(origins, directions))

    def nearest(self, points: Array) -> tuple[Array, Array]:
        """For (N, 3) points: the (N, 3) closest points on the mesh, and the (N,) indices of their faces."""
        queries = _import_open3d().core.Tensor.from_numpy(np.ascontiguousarray(points, np.float32))
        result = self._scene.compute_closest_points(queries, nthreads=self._threads)
        return result["points"].numpy(), result["primitive_ids"].numpy().astype(np.int64)


def _import_open3d() -> Any:
    try:
        import open3d
    except (ImportError, OSError) as error:
        raise MissingDependencyError(
            f"Open3D does not load ({first_line(error)}): "
            "run `sudo apt install libusb-1.0-0 libgl1 libegl1 libx11-6 libgomp1`"
        ) from None
    return open3d


def _batch_shape(origins: Array, directions: Array) -> tuple[int, ...]:
    return np.broadcast_shapes(origins.shape, directions.shape)[:-1]


def _ray_tensor(origins: Array, directions: Array) -> Any:
    """The (R, 6) Open3D tensor of the rays."""
    rays = np.empty((*_batch_shape(origins, directions), 6), np.float32)
    rays[..., :3] = origins
    rays[..., 3:] = directions
    return _import_open3d().core.Tensor.from_numpy(rays.reshape(-1, 6))
