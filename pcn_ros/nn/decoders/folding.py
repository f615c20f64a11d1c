"""PCN's decoder with the thesis's changes to it, and FoldingNet's."""

from collections.abc import Iterator

from torch import Tensor, nn

from pcn_ros.nn.decoders.parts import Coarse, Fold
from pcn_ros.nn.layers import SPREAD
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.ops.graph import interpolate


class Tiled(nn.Module):
    def __init__(self, code: int, width: int) -> None:
        super().__init__()
        self.fold = Fold(code, 3, width)

    def forward(self, code: Tensor, parents: Tensor, count: int) -> Tensor:
        return self.fold.around(parents, self.fold(code, SPREAD * parents, count))


class Interpolated(Tiled):
    """Folded points, moved again by the parents' features where they landed.

    Features are interpolated, not coordinates: adding those to coordinates would double the shape's size.
    """

    def __init__(self, code: int, width: int) -> None:
        super().__init__(code, width)
        self.describe = Fold(code, 3, width, on_grid=False)

    def forward(self, code: Tensor, parents: Tensor, count: int) -> Tensor:
        features = self.fold(code, SPREAD * parents, count)
        folded = self.fold.around(parents, features)
        nearby = interpolate(self.describe(code, SPREAD * parents)[:, :, 0], parents, folded)
        return self.describe.around(folded, (features.flatten(1, 2) + nearby.to(features.dtype))[:, :, None])


class FoldingDecoder(nn.Module):
    """A coarse cloud, then none, one or two foldings. `levels` has one module for each output."""

    def __init__(self, plan: NetworkConfig, code: int) -> None:
        super().__init__()
        self.counts, kind = plan.counts, Interpolated if plan.decoder == "interpolating" else Tiled
        folds = [kind(code, plan.fold_width) for _ in plan.outputs[1:]]
        self.levels = nn.ModuleList([Coarse(code, plan.code, plan.coarse_points), *folds])

    def forward(self, code: Tensor, seen: Tensor, count: int) -> Iterator[Tensor]:
        yield (points := self.levels[0](code))
        for level, size in zip(self.levels[1:], [*self.counts[:-1], count][1:], strict=True):
            yield (points := level(code, points, size))


class PlaneDecoder(nn.Module):
    """One plane, folded twice."""

    def __init__(self, plan: NetworkConfig, code: int) -> None:
        super().__init__()
        self.first, self.second = Fold(code, 0, plan.fold_width), Fold(code, 3, plan.fold_width, on_grid=False)

    def forward(self, code: Tensor, seen: Tensor, count: int) -> Iterator[Tensor]:
        once = self.first.anywhere(self.first(code, None, count))
        yield self.second.anywhere(self.second(code, SPREAD * once))
