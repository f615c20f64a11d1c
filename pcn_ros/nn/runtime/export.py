"""Export a completion, segmentation or suction model to ONNX. It is kept only if ONNX Runtime agrees."""

import json
import logging
import warnings
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import onnxruntime
import onnxscript  # noqa: F401  PyTorch's exporter needs it. Importing it here reports a missing extra at once.
import torch

from pcn_ros.errors import ModelError, first_line
from pcn_ros.io.files import atomic_write
from pcn_ros.nn.road import model as road
from pcn_ros.nn.road import segmentation
from pcn_ros.nn.runtime.model_folder import load_model
from pcn_ros.nn.runtime.onnx_graphs import CompletionGraph, OnnxGraph, SegmentationGraph, SuctionGraph, first_axis_name
from pcn_ros.nn.suction import model as suction

METADATA_FORMAT = 1
OPSET = 18
TRACED_BATCH_SIZE = 3
CHECKED_BATCH_SIZES = (1, 7)  # other than the traced one, to show that the batch size is free
TOLERANCE = 2e-3
# The runtimes may break a near tie among neighbours differently, so a few values may be outside the tolerance.
MIN_AGREEING_SHARE = 0.99


def export(name: str, path: Path, points: int = 2048, overwrite: bool = False) -> float:
    """Write the model `name` to `path`. A completion model will generate `points` points for each cluster.

    Return the median difference between the two runtimes, for the output where that is largest.
    """
    graph = _load_graph(name, points)
    with atomic_write(path, overwrite) as temporary_path:
        try:
            program = _trace(graph)
        except Exception as error:
            cause = first_line(error.__cause__ or error)
            raise ModelError(f"model '{name}' has a step that ONNX cannot hold ({cause})") from error
        _set_metadata(program, graph)
        program.save(temporary_path, external_data=False)
        return _compare_runtimes(graph, temporary_path, name)


def _load_graph(name: str, points: int) -> OnnxGraph:
    builders: dict[str, Callable[[dict[str, Any]], Any]] = {
        road.TASK: road.build_road_model,
        segmentation.TASK: segmentation.build_segmentation_model,
        suction.TASK: suction.build_suction_model,
    }
    model = load_model(name, builders)
    if isinstance(model, segmentation.SegmentationModel):
        return SegmentationGraph(model).eval()
    if isinstance(model, suction.SuctionModel):
        return SuctionGraph(model).eval()
    return CompletionGraph(model, points).eval()


def _trace(graph: OnnxGraph) -> torch.onnx.ONNXProgram:
    inputs = graph.example_inputs(TRACED_BATCH_SIZE, np.random.default_rng(0))
    for logger_name in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(logger_name).setLevel(logging.ERROR)
    with warnings.catch_warnings(), torch.no_grad():
        warnings.simplefilter("ignore")
        # An ordinary call first fills the caches of constants, which tracing could not compute.
        graph(*inputs)
        traced = torch.export.export(graph, inputs, dynamic_shapes=graph.dynamic_shapes())
        program = torch.onnx.export(
            traced, input_names=graph.input_names, output_names=graph.output_names, opset_version=OPSET, verbose=False
        )
    assert program is not None
    inputs_and_outputs: list[Any] = [*program.model.graph.inputs, *program.model.graph.outputs]
    program.rename_axes({value.shape[0]: first_axis_name(value.name, graph) for value in inputs_and_outputs})
    return program


def _set_metadata(program: torch.onnx.ONNXProgram, graph: OnnxGraph) -> None:
    program.model.metadata_props["pcn_ros"] = json.dumps({"format": METADATA_FORMAT, **graph.metadata})
    # Each node's own metadata is a stack trace, which holds the paths of this installation.
    for node in program.model.graph.all_nodes():
        node.metadata_props.clear()


@torch.inference_mode()
def _compare_runtimes(graph: OnnxGraph, path: Path, name: str) -> float:
    """Return the largest median difference of an output, or raise if an output differs too much."""
    session = onnxruntime.InferenceSession(path.read_bytes(), providers=["CPUExecutionProvider"])
    largest_median = 0.0
    for batch_size in CHECKED_BATCH_SIZES:
        inputs = graph.example_inputs(batch_size, np.random.default_rng(batch_size))
        feeds = {input_name: tensor.numpy() for input_name, tensor in zip(graph.input_names, inputs, strict=True)}
        onnx_outputs = session.run(None, feeds)
        torch_outputs = graph(*inputs)
        for output_name, actual, expected in zip(graph.output_names, onnx_outputs, torch_outputs, strict=True):
            difference = np.abs(actual - expected.numpy())
            agreeing_share = (difference < TOLERANCE).mean()
            if not agreeing_share >= MIN_AGREEING_SHARE:
                raise ModelError(f"model '{name}': ONNX Runtime's '{output_name}' is up to {difference.max():.2g} off")
            largest_median = max(largest_median, float(np.median(difference)))
    return largest_median
