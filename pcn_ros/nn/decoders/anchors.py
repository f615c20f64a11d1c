"""Our own decoder. It builds on the measured points, where the other decoders must reconstruct them from the code.

Anchors are sampled from the input, its mirror image and a coarse cloud. Each anchor pools features from the measured
and mirrored points near it. The anchors then exchange information by self-attention, and each moves and is folded into
a patch. A shape need not be symmetric: the network learns to move an anchor that the mirror put in a wrong place.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from pcn_ros.nn.decoders.parts import CoarseDecoder, FoldingMlp
from pcn_ros.nn.layers import ALIGNED_SCALE, mlp, point_max
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.ops.graph import approximate_knn, gather_neighbours
from pcn_ros.nn.ops.sampling import farthest_indices, take_points
from pcn_ros.nn.stored_names import keep_stored_names

ATTENTION_BLOCKS = 3
ATTENTION_HEADS = 2
NEIGHBOURS = 8  # of each anchor
NEIGHBOUR_OFFSET_SCALE = 30  # brings the offsets of near points to about 1
ANCHOR_MOVE_UNIT = 0.05  # in diagonals of the shape
# Aligned shapes face +x with y up, so z runs from side to side.
MIRROR = (1.0, 1.0, -1.0)
# A candidate for an anchor is x y z, then a one-hot tag of its source: coarse, measured or mirrored.
CANDIDATE_WIDTH = 6
IS_MEASURED_COLUMN = 4
EDGE_FEATURE_WIDTH = 5  # a neighbour's offset, its distance, and whether it was measured


class AttentionBlock(nn.Module):
    """A pre-norm transformer block on (B, T, width) tokens."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.query_key_value = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.output_projection = nn.Linear(width, width)
        self.feed_forward = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width), nn.Linear(2 * width, width))
        keep_stored_names(self)

    def forward(self, tokens: Tensor) -> Tensor:
        projected = self.query_key_value(tokens).unflatten(2, (3, ATTENTION_HEADS, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # each (B, heads, T, width / heads)
        scaled_query = query * key.shape[3] ** -0.5
        # On a CPU this trains several times faster than scaled_dot_product_attention.
        attended = (scaled_query @ key.mT).softmax(3) @ value
        tokens = tokens + self.output_projection(attended.transpose(1, 2).flatten(2))
        return tokens + self.feed_forward(tokens)


class AnchorDecoder(nn.Module):
    def __init__(self, config: NetworkConfig, code_width: int) -> None:
        super().__init__()
        width = config.fold_width
        self.anchor_count = 2 * config.coarse_points
        self.coarse = CoarseDecoder(code_width, config.code, config.coarse_points)
        self.edge_mlp = nn.Sequential(mlp(EDGE_FEATURE_WIDTH, width // 2), nn.Linear(width // 2, width // 2))
        # An anchor's token is the sum of three terms: from its neighbours, its position and the code.
        self.from_local = nn.Linear(width // 2, width, bias=False)
        self.place = nn.Sequential(mlp(CANDIDATE_WIDTH, width), nn.Linear(width, width))
        self.from_code = nn.Linear(code_width, width)
        blocks = [AttentionBlock(width) for _ in range(ATTENTION_BLOCKS)]
        self.attention_blocks = nn.Sequential(*blocks, nn.LayerNorm(width))
        self.move = nn.Linear(width, 3)
        self.fold = FoldingMlp(code_width, width, width)
        nn.init.zeros_(self.move.weight)
        nn.init.zeros_(self.move.bias)
        keep_stored_names(self)

    def forward(self, code: Tensor, partial: Tensor, count: int) -> Iterator[Tensor]:
        coarse = self.coarse(code)
        yield coarse

        candidates = _tagged_candidates(coarse.detach(), partial)
        # Sampling starts from a coarse point, so the order of the input does not matter.
        anchors = take_points(candidates, farthest_indices(candidates[..., :3], self.anchor_count))
        centres = anchors[..., :3]
        measured_and_mirrored = candidates[:, coarse.shape[1] :, [0, 1, 2, IS_MEASURED_COLUMN]]

        local_features = self._local_features(centres, measured_and_mirrored)
        position_term = self.place(torch.cat([ALIGNED_SCALE * centres, anchors[..., 3:]], 2))
        tokens = self.from_local(local_features) + position_term + self.from_code(code)[:, None]
        tokens = self.attention_blocks(tokens)

        moved_centres = centres + ANCHOR_MOVE_UNIT * self.move(tokens).float()
        yield self.fold.points_around(moved_centres, self.fold(code, tokens, count))

    def _local_features(self, centres: Tensor, points: Tensor) -> Tensor:
        """(B, A, width / 2) for (B, A, 3) anchors, from the nearest of (B, M, 4) points: x y z, and 1 if measured."""
        neighbours = gather_neighbours(points, approximate_knn(centres, points[..., :3], NEIGHBOURS))
        offsets = (neighbours[..., :3] - centres[:, :, None]) * NEIGHBOUR_OFFSET_SCALE
        distances = offsets.norm(dim=3, keepdim=True)
        bounded_offsets = offsets / (1 + distances / 3)
        edge_features = torch.cat([bounded_offsets, distances.log1p(), neighbours[..., 3:]], 3)
        return point_max(self.edge_mlp(edge_features.flatten(0, 1))).unflatten(0, centres.shape[:2])


def _tagged_candidates(coarse: Tensor, partial: Tensor) -> Tensor:
    """(B, P + 2 N, CANDIDATE_WIDTH): the (B, P, 3) coarse points, the (B, N, 3) measured ones, and their mirror."""
    sources = [coarse, partial, partial * partial.new_tensor(MIRROR)]
    tags = torch.eye(3, device=partial.device)
    tagged = [torch.cat([points, tag.expand_as(points)], 2) for points, tag in zip(sources, tags, strict=True)]
    return torch.cat(tagged, 1)
