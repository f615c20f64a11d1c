"""Judge each candidate object in its surroundings, with the road model's surroundings network."""

from dataclasses import replace

import numpy as np
import torch
from scipy.special import expit, logit

from pcn_ros.classes import DECLINED, is_person
from pcn_ros.geometry import Array, Clusters, wrap_angle
from pcn_ros.lidar.objects import Estimates
from pcn_ros.lidar.surroundings import Surroundings
from pcn_ros.nn.road.surroundings import Candidates, PersonEvidence, SurroundingsNet
from pcn_ros.nn.runtime.device import to_device

BATCH_SIZE = 128  # candidates, which bounds the memory of their probes
ENOUGH_POINTS = 40
MAX_OBJECTNESS = 0.999


def judge(
    network: SurroundingsNet, surroundings: Surroundings, clusters: Clusters, objectness: Array, estimates: Estimates
) -> Estimates:
    """Correct the candidates' probabilities and boxes, and decline those that are then too unlikely.

    `objectness`, (K,), is the segmenter's for each cluster, or NaN.
    """
    class_count = network.class_count
    probabilities = estimates.probabilities.copy()
    boxes = estimates.boxes.copy()
    candidate_indices = estimates.objects
    for start in range(0, len(candidate_indices), BATCH_SIZE):
        indices = candidate_indices[start : start + BATCH_SIZE]
        candidates = surroundings.describe(
            clusters.take(indices), boxes[indices], probabilities[indices, :class_count], objectness[indices]
        )
        logits, boxes[indices] = _run(network, candidates)
        person_logits = _pool(network.config.people, logits, objectness[indices], clusters.counts[indices])
        logits = np.where(is_person(estimates.class_ids[indices]), person_logits, logits)
        probabilities[indices] = _with_objectness(probabilities[indices], expit(logits))
    boxes[:, 6] = wrap_angle(boxes[:, 6])
    is_unlikely = 1 - probabilities[:, DECLINED] < network.config.threshold
    return replace(estimates, probabilities=probabilities, boxes=boxes).without(is_unlikely, clusters)


@torch.inference_mode()
def _run(network: SurroundingsNet, candidates: Candidates) -> list[Array]:
    outputs = network(Candidates(*to_device(candidates, network.head.weight.device)))
    return [output.numpy() for output in to_device(outputs, torch.device("cpu"))]


def _pool(weights: PersonEvidence, logits: Array, objectness: Array, point_counts: Array) -> Array:
    """(B,) log odds of being a person. With few points, a post or a bush passes for one."""
    segmenter_logits = logit(objectness.clip(1 - MAX_OBJECTNESS, MAX_OBJECTNESS))
    pooled = weights.network * logits + weights.segmenter * segmenter_logits + weights.bias
    sparseness = np.log(np.minimum(point_counts / ENOUGH_POINTS, 1))
    return np.asarray(np.where(np.isnan(objectness), logits, pooled) + weights.points * sparseness)


def _with_objectness(probabilities: Array, objectness: Array) -> Array:
    """Rescale (B, classes) probabilities so that the object classes sum to (B,) `objectness`."""
    object_classes = probabilities[:, DECLINED + 1 :]
    shares = object_classes / object_classes.sum(axis=1, keepdims=True)
    return np.column_stack([1 - objectness, objectness[:, None] * shares])
