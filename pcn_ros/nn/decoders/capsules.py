"""A decoder in which each latent capsule draws one patch of the shape."""

from collections.abc import Iterator

from torch import Tensor, nn

from pcn_ros.nn.decoders.folding import Tiled
from pcn_ros.nn.decoders.parts import Coarse, Fold
from pcn_ros.nn.network_config import NetworkConfig
from pcn_ros.nn.ops.routing import PRIMARY_SIZE, LatentCapsules


class CapsuleDecoder(nn.Module):
    """With one output, the patches are it. With two, an MLP gives the coarse one and the patches are folded again."""

    def __init__(self, plan: NetworkConfig, code: int) -> None:
        super().__init__()
        self.patch_points, width = 2 * plan.coarse_points, plan.primary_capsules * PRIMARY_SIZE
        given = plan.encoder == "capsules" and plan.voxels == "none"
        self.primary = nn.Identity() if given else nn.Linear(code, width)
        self.latent = LatentCapsules(plan.primary_capsules, plan.latent_capsules, plan.capsule_size)
        self.norm, self.patches = nn.LayerNorm(plan.capsule_size), Fold(0, plan.capsule_size, plan.fold_width)
        self.refine = (
            nn.ModuleList([Coarse(code, plan.code, plan.coarse_points), Tiled(code, plan.fold_width)])
            if len(plan.outputs) == 2
            else None
        )

    def forward(self, code: Tensor, seen: Tensor, count: int) -> Iterator[Tensor]:
        if self.refine is None:
            yield self._draw(code, count)
        else:
            yield self.refine[0](code)
            yield self.refine[1](code, self._draw(code, self.patch_points), count)

    def _draw(self, code: Tensor, count: int) -> Tensor:
        capsules = self.norm(self.latent(self.primary(code)))
        return self.patches.anywhere(self.patches(None, capsules, count))
