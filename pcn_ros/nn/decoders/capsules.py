"""A decoder in which each latent capsule generates one patch of the shape."""

from collections.abc import Iterator

from torch import Tensor, nn

from pcn_ros.nn.decoders.folding import FoldingUpsampler
from pcn_ros.nn.decoders.parts import CoarseDecoder, FoldingMlp
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.ops.routing import PRIMARY_CAPSULE_SIZE, LatentCapsules


class CapsuleDecoder(nn.Module):
    """With one output, that output is the capsules' patches.

    With two, an MLP gives the coarse output, and the patches are upsampled by folding to give the fine one.
    """

    def __init__(self, config: NetworkConfig, code_width: int) -> None:
        super().__init__()
        self.points_before_upsampling = 2 * config.coarse_points
        code_is_primary_capsules = config.encoder == "capsules" and config.voxels == "none"
        primary_width = config.primary_capsules * PRIMARY_CAPSULE_SIZE
        self.primary = nn.Identity() if code_is_primary_capsules else nn.Linear(code_width, primary_width)
        self.latent = LatentCapsules(config.primary_capsules, config.latent_capsules, config.capsule_size)
        self.norm = nn.LayerNorm(config.capsule_size)
        self.patches = FoldingMlp(0, config.capsule_size, config.fold_width)
        self.refine = None
        if len(config.outputs) == 2:
            coarse = CoarseDecoder(code_width, config.code, config.coarse_points)
            upsampler = FoldingUpsampler(code_width, config.fold_width)
            self.refine = nn.ModuleList([coarse, upsampler])

    def forward(self, code: Tensor, partial: Tensor, count: int) -> Iterator[Tensor]:
        if self.refine is None:
            yield self._patch_points(code, count)
            return
        coarse, upsampler = self.refine
        yield coarse(code)
        parents = self._patch_points(code, self.points_before_upsampling)
        yield upsampler(code, parents, count)

    def _patch_points(self, code: Tensor, count: int) -> Tensor:
        """(B, at least `count`, 3) points, the same number from each latent capsule."""
        capsules = self.norm(self.latent(self.primary(code)))
        return self.patches.absolute_points(self.patches(None, capsules, count))
