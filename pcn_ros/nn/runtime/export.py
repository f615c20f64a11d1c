"""A completion or suction model as one ONNX graph, which is kept only if ONNX Runtime agrees with PyTorch."""

import json
import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import onnxscript  # noqa: F401  PyTorch's exporter needs it, and would miss it only later.
import torch
from torch import Tensor, nn

from pcn_ros.errors import ModelError, first_line
from pcn_ros.geometry import Clusters
from pcn_ros.io.files import writing
from pcn_ros.nn.road import model as completion
from pcn_ros.nn.road.views import BLOCK, Views, view
from pcn_ros.nn.runtime.model_folder import load_model
from pcn_ros.nn.suction import model as suction
from pcn_ros.nn.suction.faces import Patches

FORMAT, OPSET = 1, 18
TRACED_BATCH, CHECKED_BATCHES = 3, (1, 7)
# A near tie among neighbours may fall the other way, so a few values may differ by more.
TOLERANCE, AGREEING_SHARE = 2e-3, 0.99


class CompletionGraph(nn.Module):
    inputs, outputs = ("points", "context"), ("class_id", "chances", "box", "surface")

    def __init__(self, model: completion.CompletionModel, points: int) -> None:
        super().__init__()
        self.model, self.points = model, points
        self.size = -(-model.config.input_points // BLOCK) * BLOCK
        self.facts = {
            "task": completion.TASK,
            **model.config.model_dump(include={"classes", "min_points", "threshold"}),
        }

    def forward(self, points: Tensor, context: Tensor) -> tuple[Tensor, ...]:
        owner = torch.arange(points.shape[0])[:, None].expand(-1, self.size // BLOCK).flatten()
        *rest, surfaces = self.model(Views(points.reshape(-1, BLOCK, 3), owner, context), self.points, every=True)
        return *rest, surfaces.mT

    def example(self, batch: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Two sides of boxes of a car's size."""
        sides = [rng.uniform((0, 0, -1.5), (4, 1.7, -0.2), (900, 3)) for _ in range(batch)]
        for side in sides:
            side[np.arange(900), rng.integers(2, size=900)] = 0
        views = view(Clusters.join([side + np.append(rng.uniform(3, 20, 2), 0) for side in sides]), self.size)
        return filled_points(views, self.size), views.context


def filled_points(views: Views, count: int) -> Tensor:
    """(clusters, count, 3), with a small cluster's points repeated."""
    points = [views.points[views.owner == row].flatten(0, 1) for row in range(len(views))]
    return torch.stack([each[torch.arange(count) % len(each)] for each in points])


class SuctionGraph(nn.Module):
    outputs = ("good",)

    def __init__(self, model: suction.SuctionModel) -> None:
        super().__init__()
        self.model, config = model, model.config
        self.inputs = ("centres", "normals", *["corners"] * config.reads_corners, *["facing"] * config.oriented)
        self.facts: dict[str, Any] = {"task": suction.TASK, "rim": config.context}
        self.facts |= config.model_dump(include={"patch", "threshold", "compliance"})

    def forward(self, *tensors: Tensor) -> tuple[Tensor, ...]:
        given = dict(zip(self.inputs, tensors, strict=True))
        unread = {"corners": given["centres"][:, :, None][:, :, :0], "facing": given["normals"]}
        return (self.model(Patches(**{**unread, **given})).sigmoid(),)

    def example(self, batch: int, rng: np.random.Generator) -> tuple[Tensor, ...]:
        """Patches of gently curved surfaces."""
        flat = rng.uniform(-3.5, 3.5, (batch, self.model.config.patch, 2))
        slope = rng.normal(0, 0.05, (batch, 1, 2)) * flat
        normals = np.dstack([-slope, np.ones(flat.shape[:2])])
        normals /= np.linalg.norm(normals, axis=2, keepdims=True)
        made = {"centres": np.dstack([flat, (slope * flat).sum(2) / 2]), "normals": normals, "facing": normals}
        made["corners"] = rng.normal(0, (0.3, 0.3, 0.01), (*flat.shape[:2], 3, 3))
        return tuple(torch.from_numpy(made[name]).float() for name in self.inputs)


Graph = CompletionGraph | SuctionGraph


def export(name: str, path: Path, points: int = 2048, overwrite: bool = False) -> float:
    """Return the median difference between the two runtimes' outputs, for the output where that is largest."""
    builders: dict[str, Callable[[dict[str, Any]], completion.CompletionModel | suction.SuctionModel]]
    builders = {completion.TASK: completion.build_road_model, suction.TASK: suction.build}
    model = load_model(name, builders)
    graph = SuctionGraph(model) if isinstance(model, suction.SuctionModel) else CompletionGraph(model, points)
    with writing(path, overwrite) as scratch:
        try:
            program = _trace(graph.eval())
        except Exception as error:
            cause = first_line(error.__cause__ or error)
            raise ModelError(f"model '{name}' has a step that ONNX cannot hold ({cause})") from error
        program.model.metadata_props["pcn_ros"] = json.dumps({"format": FORMAT, **graph.facts})
        for node in program.model.graph.all_nodes():
            # Each holds a stack trace, with the paths of this installation.
            node.metadata_props.clear()
        program.save(scratch, external_data=False)
        return _check(graph, scratch, name)


def _trace(graph: Graph) -> torch.onnx.ONNXProgram:
    example, batch = graph.example(TRACED_BATCH, np.random.default_rng(0)), torch.export.Dim.DYNAMIC
    sizes = [{0: batch} for _ in example]
    for name in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(name).setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # This fills the caches of constants that tracing could not compute.
        graph(*example)
        traced = torch.export.export(
            graph, example, dynamic_shapes=(tuple(sizes),) if isinstance(graph, SuctionGraph) else tuple(sizes)
        )
        program = torch.onnx.export(
            traced, input_names=graph.inputs, output_names=graph.outputs, opset_version=OPSET, verbose=False
        )
    assert program is not None
    ends: list[Any] = [*program.model.graph.inputs, *program.model.graph.outputs]
    program.rename_axes({each.shape[0]: "batch" for each in ends})
    return program


@torch.inference_mode()
def _check(graph: Graph, path: Path, name: str) -> float:
    session, largest = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"]), 0.0
    for batch in CHECKED_BATCHES:
        example = graph.example(batch, np.random.default_rng(batch))
        theirs = session.run(None, {key: each.numpy() for key, each in zip(graph.inputs, example, strict=True)})
        for output, found, wanted in zip(graph.outputs, theirs, graph(*example), strict=True):
            difference = np.abs(found - wanted.numpy())
            if not (difference < TOLERANCE).mean() >= AGREEING_SHARE:
                raise ModelError(f"model '{name}': ONNX Runtime's '{output}' is up to {difference.max():.2g} off")
            largest = max(largest, float(np.median(difference)))
    return largest
