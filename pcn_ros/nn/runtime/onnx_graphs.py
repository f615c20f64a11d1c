"""Each model behind the interface of its ONNX file: named tensors in and out, with metadata and example inputs."""

from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from pcn_ros.geometry import Array, Clusters
from pcn_ros.nn.road import model as road
from pcn_ros.nn.road import segmentation
from pcn_ros.nn.road.pillars import LEVELS, PILLAR_SIZE, Level, PillarGrid, build_pillars
from pcn_ros.nn.road.views import BLOCK_POINTS, Views, blocks_for, make_views
from pcn_ros.nn.suction import model as suction
from pcn_ros.nn.suction.faces import Patches

EXAMPLE_CLUSTER_POINTS = 900


class CompletionGraph(nn.Module):
    input_names = ("points", "context")
    output_names = ("class_id", "chances", "box", "surface")

    def __init__(self, model: road.CompletionModel, output_points: int) -> None:
        super().__init__()
        self.model = model
        self.output_points = output_points
        self.blocks_per_cluster = blocks_for(model.config.input_points)
        self.metadata = {"task": road.TASK, **model.config.model_dump(include={"classes", "min_points", "threshold"})}

    def forward(self, points: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        """`points` is (B, input points, 3): here every cluster has the same number."""
        cluster_index = torch.arange(points.shape[0])[:, None].expand(-1, self.blocks_per_cluster).flatten()
        views = Views(points.reshape(-1, BLOCK_POINTS, 3), cluster_index, context)
        output = self.model(views, self.output_points, complete_all=True)
        return output.class_ids, output.probabilities, output.boxes, output.surfaces.mT

    def example_inputs(self, batch_size: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Clusters that show two sides of a box of a car's size."""
        clusters = [rng.uniform((0, 0, -1.5), (4, 1.7, -0.2), (EXAMPLE_CLUSTER_POINTS, 3)) for _ in range(batch_size)]
        for cluster in clusters:
            flattened_axes = rng.integers(2, size=EXAMPLE_CLUSTER_POINTS)
            cluster[np.arange(EXAMPLE_CLUSTER_POINTS), flattened_axes] = 0
        for cluster in clusters:
            cluster[:, :2] += rng.uniform(3, 20, 2)
        input_points = self.blocks_per_cluster * BLOCK_POINTS
        views = make_views(Clusters.join(clusters), input_points)
        return fixed_size_points(views, input_points), views.context

    def dynamic_shapes(self) -> tuple[Any, ...]:
        """For `torch.export`: the first axis of each input is the batch."""
        return _free_batch_axes(self.input_names)


def fixed_size_points(views: Views, count: int) -> Tensor:
    """(clusters, count, 3) points. Those of a smaller cluster are repeated."""
    clusters = [views.points[views.cluster_index == index].flatten(0, 1) for index in range(len(views))]
    return torch.stack([points[torch.arange(count) % len(points)] for points in clusters])


class SuctionGraph(nn.Module):
    output_names = ("good",)

    def __init__(self, model: suction.SuctionModel) -> None:
        super().__init__()
        config = model.config
        self.model = model
        self.input_names: tuple[str, ...] = ("centres", "normals")
        if config.reads_corners:
            self.input_names += ("corners",)
        if config.oriented:
            self.input_names += ("facing",)
        self.metadata = {
            "task": suction.TASK,
            "rim": config.context,
            **config.model_dump(include={"patch", "threshold", "compliance"}),
        }

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        """The tensors are those of `input_names`. Placeholders stand for the ones that this model does not read."""
        inputs = dict(zip(self.input_names, tensors, strict=True))
        no_corners = inputs["centres"][:, :, None][:, :, :0]
        patches = Patches(
            centres=inputs["centres"],
            corners=inputs.get("corners", no_corners),
            normals=inputs["normals"],
            facing=inputs.get("facing", inputs["normals"]),
        )
        return (self.model(patches).sigmoid(),)

    def example_inputs(self, batch_size: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Patches of gently curved surfaces."""
        batch_shape = (batch_size, self.model.config.patch)
        xy = rng.uniform(-3.5, 3.5, (*batch_shape, 2))
        curvatures = rng.normal(0, 0.05, (batch_size, 1, 2))
        slopes = curvatures * xy
        heights = (slopes * xy).sum(2) / 2
        normals = np.dstack([-slopes, np.ones(batch_shape)])
        normals /= np.linalg.norm(normals, axis=2, keepdims=True)
        arrays: dict[str, Array] = {
            "centres": np.dstack([xy, heights]),
            "corners": rng.normal(0, (0.3, 0.3, 0.01), (*batch_shape, 3, 3)),
            "normals": normals,
            "facing": normals,
        }
        return tuple(torch.from_numpy(arrays[name]).float() for name in self.input_names)

    def dynamic_shapes(self) -> tuple[Any, ...]:
        """For `torch.export`, which sees `*tensors` as one argument: the first axis of each input is the batch."""
        return (_free_batch_axes(self.input_names),)


class SegmentationGraph(nn.Module):
    input_names = (
        "features",
        *(f"neighbours_{depth}" for depth in range(LEVELS)),
        *(f"parents_{depth}" for depth in range(LEVELS - 1)),
    )
    output_names = ("chances", "offset", "size", "axis", "top")

    def __init__(self, model: segmentation.SegmentationModel) -> None:
        super().__init__()
        self.model = model
        self.metadata = {
            "task": segmentation.TASK,
            "classes": segmentation.PILLAR_CLASSES,
            "pillar_size": PILLAR_SIZE,
            "threshold": model.config.threshold,
        }

    def forward(self, features: Tensor, *tables: Tensor) -> tuple[Tensor, ...]:
        # The last level has no parents.
        parents = (*tables[LEVELS:], tables[-1][:0])
        output = self.model(PillarGrid(features, [Level(*pair) for pair in zip(tables[:LEVELS], parents, strict=True)]))
        return output.logits.softmax(1), output.offsets, output.log_sizes.exp(), output.axes, output.tops

    def example_inputs(self, batch_size: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """One scan, of `batch_size` clumps of points."""
        clumps = rng.uniform((-30, -30, 1), (30, 30, 1), (batch_size, 1, 3))
        points = clumps + rng.normal(0, (2, 2, 0.4), (batch_size, EXAMPLE_CLUSTER_POINTS, 3))
        grid = build_pillars(*points.reshape(-1, 3).T).grid
        parents = [level.parents for level in grid.levels[:-1]]
        return grid.features, *(level.neighbours for level in grid.levels), *parents

    def dynamic_shapes(self) -> tuple[Any, ...]:
        """For `torch.export`: the first axis of each input counts the cells of a level."""
        features, *tables = _free_batch_axes(self.input_names)
        return features, tuple(tables)


def first_axis_name(tensor_name: str, graph: "OnnxGraph") -> str:
    if not isinstance(graph, SegmentationGraph):
        return "batch"
    _, _, depth = tensor_name.partition("_")
    return f"cells_{depth or 0}"


def _free_batch_axes(input_names: tuple[str, ...]) -> tuple[Any, ...]:
    return tuple({0: torch.export.Dim.DYNAMIC} for _ in input_names)


OnnxGraph = CompletionGraph | SegmentationGraph | SuctionGraph
