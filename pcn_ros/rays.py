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
    def __init__(self, vertices: Array, faces: Array) -> None:
        self._scene = _open3d().t.geometry.RaycastingScene(nthreads=1)
        self._scene.add_triangles(vertices.astype(np.float32), faces.astype(np.uint32))

    def cast(self, origins: Array, directions: Array) -> tuple[Array, Array, Array, Array]:
        """Return the indices of the rays that hit and, for those, the distance, the face and its normal."""
        rays = np.empty((len(directions), 6), np.float32)
        rays[:, :3], rays[:, 3:] = origins, directions
        found = self._scene.cast_rays(_open3d().core.Tensor.from_numpy(rays), nthreads=1)
        distance, face, normal = (found[name].numpy() for name in ("t_hit", "primitive_ids", "primitive_normals"))
        hit = np.flatnonzero(distance < np.inf)
        return hit, distance[hit], face[hit], normal.take(hit, axis=0)
