"""PCN's decoder with the thesis's changes to it, and FoldingNet's decoder."""

from collections.abc import Iterator

from torch import Tensor, nn

from pcn_ros.nn.decoders.parts import CoarseDecoder, FoldingMlp
from pcn_ros.nn.layers import ALIGNED_SCALE
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.ops.graph import interpolate


class FoldingUpsampler(nn.Module):
    """PCN's refinement: a small grid is folded round each parent point."""

    def __init__(self, code_width: int, width: int) -> None:
        super().__init__()
        self.fold = FoldingMlp(code_width, 3, width)

    def forward(self, code: Tensor, parents: Tensor, count: int) -> Tensor:
        """(B, P, 3) parents to (B, at least `count`, 3) points."""
        child_features = self.fold(code, ALIGNED_SCALE * parents, count)
        return self.fold.points_around(parents, child_features)


class InterpolatingUpsampler(FoldingUpsampler):
    """Folding, after which each point moves again by the parents' features, interpolated at its position.

    Features are interpolated, not coordinates: adding those to coordinates would double the shape's size.
    """

    def __init__(self, code_width: int, width: int) -> None:
        super().__init__(code_width, width)
        self.describe = FoldingMlp(code_width, 3, width, use_grid=False)  # gives the parents' features

    def forward(self, code: Tensor, parents: Tensor, count: int) -> Tensor:
        child_features = self.fold(code, ALIGNED_SCALE * parents, count)
        children = self.fold.points_around(parents, child_features)
        parent_features = self.describe(code, ALIGNED_SCALE * parents)[:, :, 0]
        interpolated = interpolate(parent_features, parents, children)
        features = child_features.flatten(1, 2) + interpolated.to(child_features.dtype)
        return self.describe.points_around(children, features[:, :, None])


class FoldingDecoder(nn.Module):
    """A coarse cloud, then none, one or two upsamplings. `levels` has one module for each output."""

    def __init__(self, config: NetworkConfig, code_width: int) -> None:
        super().__init__()
        self.point_counts = config.counts
        upsampler_class = InterpolatingUpsampler if config.decoder == "interpolating" else FoldingUpsampler
        upsamplers = [upsampler_class(code_width, config.fold_width) for _ in config.outputs[1:]]
        coarse = CoarseDecoder(code_width, config.code, config.coarse_points)
        self.levels = nn.ModuleList([coarse, *upsamplers])

    def forward(self, code: Tensor, partial: Tensor, count: int) -> Iterator[Tensor]:
        coarse, *upsamplers = self.levels
        points = coarse(code)
        yield points
        point_counts = [*self.point_counts[:-1], count]
        for upsampler, point_count in zip(upsamplers, point_counts[1:], strict=True):
            points = upsampler(code, points, point_count)
            yield points


class PlaneDecoder(nn.Module):
    """FoldingNet's decoder: one plane, folded twice."""

    def __init__(self, config: NetworkConfig, code_width: int) -> None:
        super().__init__()
        self.first = FoldingMlp(code_width, 0, config.fold_width)
        self.second = FoldingMlp(code_width, 3, config.fold_width, use_grid=False)

    def forward(self, code: Tensor, partial: Tensor, count: int) -> Iterator[Tensor]:
        folded_once = self.first.absolute_points(self.first(code, None, count))
        yield self.second.absolute_points(self.second(code, ALIGNED_SCALE * folded_once))
