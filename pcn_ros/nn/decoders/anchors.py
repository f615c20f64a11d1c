"""Our own decoder. It builds on what was seen, where the others must redraw that from the code.

Anchors are spread over the input, its mirror image and a coarse guess. Each looks at the seen and mirrored points
near it, they confer by attention, and each then moves and unfolds into a patch. A shape need not be symmetric: an
anchor that the mirror put in a wrong place learns to leave it.
"""

from collections.abc import Iterator

import torch
from torch import Tensor, nn

from pcn_ros.nn.decoders.parts import Coarse, Fold
from pcn_ros.nn.layers import SPREAD, mlp, point_max
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.ops.graph import gather, nearest
from pcn_ros.nn.ops.sampling import farthest_indices, take

BLOCKS, HEADS, NEIGHBOURS = 3, 2, 8
# Aligned shapes face +x with y up, so z runs from side to side.
MIRROR = (1.0, 1.0, -1.0)


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.ask = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 3 * width))
        self.answer = nn.Linear(width, width)
        self.think = nn.Sequential(nn.LayerNorm(width), mlp(width, 2 * width), nn.Linear(2 * width, width))

    def forward(self, tokens: Tensor) -> Tensor:
        query, key, value = self.ask(tokens).unflatten(2, (3, HEADS, -1)).permute(2, 0, 3, 1, 4)
        # On a CPU this trains several times faster than scaled_dot_product_attention.
        heard = (query * key.shape[3] ** -0.5 @ key.mT).softmax(3) @ value
        tokens = tokens + self.answer(heard.transpose(1, 2).flatten(2))
        return tokens + self.think(tokens)


class AnchorDecoder(nn.Module):
    def __init__(self, plan: NetworkConfig, code: int) -> None:
        super().__init__()
        width, self.anchors = plan.fold_width, 2 * plan.coarse_points
        self.coarse = Coarse(code, plan.code, plan.coarse_points)
        self.look = nn.Sequential(mlp(5, width // 2), nn.Linear(width // 2, width // 2))
        self.from_local = nn.Linear(width // 2, width, bias=False)
        self.place = nn.Sequential(mlp(6, width), nn.Linear(width, width))
        self.from_code = nn.Linear(code, width)
        self.confer = nn.Sequential(*(Attention(width) for _ in range(BLOCKS)), nn.LayerNorm(width))
        self.move, self.fold = nn.Linear(width, 3), Fold(code, width, width)
        nn.init.zeros_(self.move.weight)
        nn.init.zeros_(self.move.bias)

    def forward(self, code: Tensor, seen: Tensor, count: int) -> Iterator[Tensor]:
        yield (coarse := self.coarse(code))
        sources = [coarse.detach(), seen, seen * seen.new_tensor(MIRROR)]
        kinds = torch.eye(3, device=seen.device)
        tagged = torch.cat(
            [torch.cat([each, kind.expand_as(each)], 2) for each, kind in zip(sources, kinds, strict=True)], 1
        )
        # Starting from a coarse point keeps the order of the input from mattering.
        anchors = take(tagged, farthest_indices(tagged[..., :3], self.anchors))
        centres, evidence = anchors[..., :3], tagged[:, coarse.shape[1] :, [0, 1, 2, 4]]

        around = gather(evidence, nearest(centres, evidence[..., :3], NEIGHBOURS))
        offsets = (around[..., :3] - centres[:, :, None]) * 30
        lengths = offsets.norm(dim=3, keepdim=True)
        edges = torch.cat([offsets / (1 + lengths / 3), lengths.log1p(), around[..., 3:]], 3)
        local = point_max(self.look(edges.flatten(0, 1))).unflatten(0, centres.shape[:2])
        place = self.place(torch.cat([SPREAD * centres, anchors[..., 3:]], 2))
        tokens = self.confer(self.from_local(local) + place + self.from_code(code)[:, None])
        yield self.fold.around(centres + 0.05 * self.move(tokens).float(), self.fold(code, tokens, count))
