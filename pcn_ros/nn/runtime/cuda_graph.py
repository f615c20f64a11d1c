"""A completion model as a CUDA graph. Without one, launching its many small kernels would take most of its time."""

import threading

import numpy as np
import torch
from torch import Tensor

from pcn_ros.geometry import Array
from pcn_ros.nn.road.model import CompletionModel
from pcn_ros.nn.road.views import BLOCK_POINTS, CONTEXT_WIDTH, Views, blocks_for
from pcn_ros.nn.runtime.device import mixed_precision

# A graph has a fixed batch size. There are this many, each for half as many clusters as the one before.
GRAPH_COUNT = 5
BOX_WIDTH = 7


class CudaGraph:
    """Runs a batch on the smallest graph that holds it: one transfer in, one launch and one transfer out."""

    def __init__(self, model: CompletionModel, points: int, max_clusters: int, device: torch.device) -> None:
        self._device = device
        # The graphs share their memory, so only one may run at a time.
        self._lock = threading.Lock()
        with torch.cuda.device(device):
            memory_pool = torch.cuda.graph_pool_handle()
            capacities = [max_clusters >> halvings for halvings in range(GRAPH_COUNT)]
            self._graphs = [_FixedSizeGraph(model, points, capacity, device, memory_pool) for capacity in capacities]

    def __call__(self, views: Views) -> list[Array]:
        """The fields of `CompletionModelOutput`, as float32 arrays. `views` must be on the CPU."""
        with self._lock, torch.cuda.device(self._device):
            smallest = next(graph for graph in reversed(self._graphs) if graph.capacity >= len(views))
            return smallest(views)


class _FixedSizeGraph:
    """The graph for up to `capacity` clusters. It has one spare cluster more, to which the unused blocks belong."""

    @torch.inference_mode()
    def __init__(
        self, model: CompletionModel, points: int, capacity: int, device: torch.device, memory_pool: object
    ) -> None:
        self.capacity = capacity
        self._class_count = len(model.config.classes)
        block_count = capacity * blocks_for(model.config.input_points)
        # One flat buffer holds the points, the cluster indices and the context.
        self._input_sizes = [block_count * BLOCK_POINTS * 3, block_count, (capacity + 1) * CONTEXT_WIDTH]
        self._host_inputs = torch.zeros(sum(self._input_sizes), pin_memory=True)
        self._device_inputs = self._host_inputs.to(device)
        self._graph = torch.cuda.CUDAGraph()

        def run_model() -> Tensor:
            """(capacity + 1, values): all of a cluster's outputs, side by side."""
            xyz, cluster_index, context = self._device_inputs.split(self._input_sizes)
            views = Views(xyz.view(-1, BLOCK_POINTS, 3), cluster_index.long(), context.view(-1, CONTEXT_WIDTH))
            with mixed_precision(device):
                outputs = model(views, points)
                return torch.cat([output.reshape(capacity + 1, -1).float() for output in outputs], 1)

        # Capturing needs a warm-up run on a side stream.
        stream = torch.cuda.Stream()
        stream.wait_stream(torch.cuda.current_stream())
        with torch.cuda.stream(stream):
            run_model()
        # The mode is thread_local because a node builds its next worker while another thread still runs the last.
        with torch.cuda.graph(self._graph, memory_pool, stream, capture_error_mode="thread_local"):  # type: ignore[arg-type]
            self._device_outputs = run_model()

    @torch.inference_mode()
    def __call__(self, views: Views) -> list[Array]:
        self._upload(views)
        self._graph.replay()
        return self._download(len(views))

    def _upload(self, views: Views) -> None:
        xyz, cluster_index, context = np.split(self._host_inputs.numpy(), np.cumsum(self._input_sizes[:2]))
        cluster_index[:] = self.capacity  # the spare cluster
        for buffer, values in ((xyz, views.points), (cluster_index, views.cluster_index), (context, views.context)):
            buffer[: values.numel()] = values.numpy().ravel()
        self._device_inputs.copy_(self._host_inputs, non_blocking=True)

    def _download(self, cluster_count: int) -> list[Array]:
        host_outputs = torch.empty((cluster_count, self._device_outputs.shape[1]), pin_memory=True)
        host_outputs.copy_(self._device_outputs[:cluster_count])
        column_ends = np.cumsum([1, self._class_count, BOX_WIDTH])
        class_ids, probabilities, boxes, surfaces = np.split(host_outputs.numpy(), column_ends, axis=1)
        return [class_ids[:, 0], probabilities, boxes, surfaces.reshape(cluster_count, 3, -1)]
