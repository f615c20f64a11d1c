"""A completion model as a recorded CUDA graph. Launching its many small kernels would take most of its time."""

import threading

import numpy as np
import torch
from torch import Tensor

from pcn_ros.geometry import Array
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.nn.road.views import BLOCK, CONTEXT, Views
from pcn_ros.nn.runtime.device import mixed_precision


class CudaGraph:
    """One graph for each power of two of clusters. A call is one transfer in, one launch and one transfer out."""

    def __init__(self, model: CompletionModel, points: int, most: int, device: torch.device) -> None:
        self._lock, self._device = threading.Lock(), device
        with torch.cuda.device(device):
            pool = torch.cuda.graph_pool_handle()
            self._graphs = [_Graph(model, points, most >> halvings, device, pool) for halvings in range(5)]

    def __call__(self, views: Views) -> list[Array]:
        with self._lock, torch.cuda.device(self._device):
            return next(graph for graph in reversed(self._graphs) if graph.clusters >= len(views))(views)


class _Graph:
    @torch.inference_mode()
    def __init__(self, model: CompletionModel, points: int, clusters: int, device: torch.device, pool: object) -> None:
        # Unused blocks belong to one spare cluster.
        self.clusters, self._classes = clusters, len(model.config.classes)
        blocks = clusters * -(-model.config.input_points // BLOCK)
        self._sizes = [blocks * BLOCK * 3, blocks, (clusters + 1) * CONTEXT]
        self._staged = torch.zeros(sum(self._sizes), pin_memory=True)
        self._inputs, self._graph = self._staged.to(device), torch.cuda.CUDAGraph()

        def run() -> Tensor:
            xyz, owner, context = self._inputs.split(self._sizes)
            views = Views(xyz.view(-1, BLOCK, 3), owner.long(), context.view(-1, CONTEXT))
            with mixed_precision(device):
                return torch.cat([each.reshape(clusters + 1, -1).float() for each in model(views, points)], 1)

        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            run()
        # A node builds its next worker while another thread still runs the last.
        with torch.cuda.graph(self._graph, pool, stream, capture_error_mode="thread_local"):  # type: ignore[arg-type]
            self._outputs = run()

    @torch.inference_mode()
    def __call__(self, views: Views) -> list[Array]:
        xyz, owner, context = np.split(self._staged.numpy(), np.cumsum(self._sizes[:2]))
        owner[:] = self.clusters
        for staged, values in ((xyz, views.points), (owner, views.owner), (context, views.context)):
            staged[: values.numel()] = values.numpy().ravel()
        self._inputs.copy_(self._staged, non_blocking=True)
        self._graph.replay()
        table = torch.empty((len(views), self._outputs.shape[1]), pin_memory=True).copy_(self._outputs[: len(views)])
        class_ids, probabilities, boxes, shapes = np.split(table.numpy(), np.cumsum([1, self._classes, 7]), axis=1)
        return [class_ids[:, 0], probabilities, boxes, shapes.reshape(len(views), 3, -1)]
